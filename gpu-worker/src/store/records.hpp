// Accepted messages, as the log and the inboxes hold them.
#pragma once

#include <memory>
#include <vector>

#include "context.hpp"
#include "contract/views.hpp"

namespace edgeseal {

inline constexpr std::uint64_t kReplyWithinMs = Settings::kDayMs;

// A record, encoded once for the log and every delivery, beside the little that routing needs of it.
struct Logged {
  Logged(const RecordView& record, std::string_view encoded, std::string_view topic);
  // For when the encoding has been copied there.
  void move_to(const char* place);

  std::string_view encoded;
  std::string_view topic;  // within `encoded`
  std::uint64_t expires_at_ms;
  std::size_t payload_bytes;
  bool retain;
  bool reported;                  // a DeliveryReport follows it
  std::uint64_t reply_by_ms = 0;  // set when it expects a reply
  std::string id;                 // only for those two
};

// It keeps the encoding alive, and with it any batch that the record lies in.
using LoggedPtr = std::shared_ptr<const Logged>;

// These make a record that lies in no batch, for whoever may keep it long.
LoggedPtr copy_of(const Logged& record);
LoggedPtr copy_of(const pb::Record& record);

// An encoded LogBatch, and its records.
class Records {
 public:
  Records() = default;
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;

  // Empty if the sealed LogBatch is missing or damaged.
  static std::shared_ptr<Records> open(Context& context, crypto::Place place, std::string_view sealed);

  // These move the earlier records, so nothing may be shared until the last.
  void add(const RecordView& record);
  void add(const Logged& record);

  [[nodiscard]] std::string_view encoded() const { return encoded_; }
  [[nodiscard]] const std::vector<Logged>& all() const { return records_; }

 private:
  // Returns the place for a record of that size.
  std::uint8_t* extend(std::size_t bytes);

  std::string encoded_;
  std::vector<Logged> records_;
};

inline LoggedPtr share(const std::shared_ptr<Records>& records, std::size_t index) {
  return {records, &records->all()[index]};
}

struct LogEntry {
  LogPosition previous;
  LogPosition id;
  std::shared_ptr<Records> records;
};

}  // namespace edgeseal
