// Sends a new subscription the retained messages, in order of topic and before its inbox. They are read from
// the table as the subscriber has credit, so a subscription costs the same whatever it matches.
#pragma once

#include <deque>

#include "delivery/reports.hpp"
#include "retained/table.hpp"

namespace edgeseal {

// Retained deliveries have positions below this, and an inbox's are from here on.
inline constexpr std::uint64_t kFirstInboxPosition = std::uint64_t{1} << 40;

// Positions follow the clock, so that they still rise after Redis is restored from a backup.
inline std::uint64_t position_after(std::uint64_t last, std::uint64_t wall_ms) {
  return std::max({last + 1, wall_ms * 1000, kFirstInboxPosition});
}

class RetainedFeed {
 public:
  // The cursor is the subscription's, and moves with each acknowledgement.
  explicit RetainedFeed(pb::RetainedCursor& cursor);

  // The next message to send. Nothing if the feed is exhausted, or once `searchable` topics have been looked
  // at.
  const Latest* next(RetainedTable& table, std::string_view filter, const pb::ClientRecord& client,
                     std::uint64_t wall_ms, std::size_t& searchable);
  [[nodiscard]] std::uint64_t next_position() const { return last_position_ + 1; }
  // `fate` is what its acknowledgement will mean.
  void mark_sent(const Logged& record, Fate fate);
  // Returns whether the cursor moved.
  bool acknowledge(std::uint64_t position, Reports& reports);
  // What has been sent will be sent again, at positions after `handled`.
  void rewind(std::uint64_t handled);

  [[nodiscard]] bool exhausted() const { return exhausted_; }
  [[nodiscard]] bool done() const { return exhausted_ && sent_.empty(); }
  [[nodiscard]] std::size_t in_flight() const { return sent_.size(); }
  [[nodiscard]] std::uint64_t in_flight_bytes() const { return sent_bytes_; }

 private:
  struct Sent {
    std::uint64_t position;
    std::string topic;
    std::size_t bytes;
    std::string report;
    Fate fate;
  };

  pb::RetainedCursor& cursor_;
  std::string searched_to_;
  std::uint64_t last_position_;
  std::deque<Sent> sent_;
  std::uint64_t sent_bytes_ = 0;
  bool exhausted_ = false;
};

}  // namespace edgeseal
