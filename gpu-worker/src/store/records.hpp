// Accepted messages, as the log and the inboxes hold them.
#pragma once

#include <memory>
#include <vector>

#include "context.hpp"

namespace edgeseal {

// A record, encoded once for the log and every delivery, beside the little that routing needs of it.
struct Logged {
  explicit Logged(const pb::Record& record);

  std::string encoded;
  std::string topic;
  std::uint64_t expires_at_ms;
  std::size_t payload_bytes;
  bool retain;
  bool reported;                  // a DeliveryReport follows it
  std::uint64_t reply_by_ms = 0;  // set when it expects a reply
  std::string id;                 // only for those two
};

using LoggedPtr = std::shared_ptr<const Logged>;

struct LogEntry {
  LogPosition previous;
  LogPosition id;
  std::vector<LoggedPtr> records;
};

// Nothing if the sealed LogBatch is missing or damaged.
std::vector<LoggedPtr> open_records(Context& context, crypto::Place place, std::string_view sealed);
std::string encode_records(const std::vector<LoggedPtr>& records);

}  // namespace edgeseal
