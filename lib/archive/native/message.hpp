// A log's record, taken apart as far as the archive needs, and put together again.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace edgeseal::archive {

struct EntryId {
  std::uint64_t time_ms = 0;
  std::uint64_t sequence = 0;
  auto operator<=>(const EntryId&) const = default;
};

struct Message {
  EntryId entry;
  std::uint64_t index = 0;  // within the entry
  std::uint64_t number = 0;
  std::uint64_t received_ms = 0;
  std::uint64_t expires_ms = 0;
  std::uint64_t age_ms = 0;
  std::uint64_t captured = 0;  // the bits of a signed number of milliseconds
  std::string_view sender;
  std::string_view stream;
  std::string_view topic;
  std::string_view payload;
  // The fields that have no column, still encoded. So those of a later version are kept too.
  std::string_view other_content;
  std::string_view other_record;

  // Kept within the years 1 to 9999, as the REST API shows it.
  [[nodiscard]] std::int64_t captured_ms() const;
  [[nodiscard]] bool has_wrong_clock() const;
  [[nodiscard]] bool clears_retained() const;
};

struct Messages {
  std::vector<Message> items;
  // What their views point into, besides the caller's buffers.
  std::deque<std::string> storage;
};

// Adds the records of a LogBatch.
void read_entry(Messages& messages, EntryId entry, std::string_view batch);
// Appends a Record.
void write_record(std::string& out, const Message& message);

}  // namespace edgeseal::archive
