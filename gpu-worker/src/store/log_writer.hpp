// Gathers a partition's accepted messages into entries of its log.
#pragma once

#include <memory>
#include <vector>

#include "context.hpp"
#include "redis/client.hpp"
#include "store/transaction.hpp"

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
  redis::StreamId previous;
  redis::StreamId id;
  std::vector<LoggedPtr> records;
};

// Nothing if the sealed LogBatch is missing or damaged.
std::vector<LoggedPtr> open_records(Context& context, crypto::Place place, std::string_view sealed);
std::string encode_records(const std::vector<LoggedPtr>& records);

// The id of a log's newest entry.
redis::StreamId read_log_end(redis::Client& redis, const PartitionKeys& keys);

class LogWriter {
 public:
  LogWriter(Context& context, Transaction& transaction) : context_(context), transaction_(transaction) {}

  void load(redis::Client& redis);
  // Returns the entry that will hold it.
  redis::StreamId append(LoggedPtr record);
  // Moves the new entries into the transaction, and returns them.
  std::vector<LogEntry> flush();

  [[nodiscard]] redis::StreamId head() const { return head_; }

 private:
  Context& context_;
  Transaction& transaction_;
  redis::StreamId head_;
  std::vector<LogEntry> entries_;
  std::size_t last_entry_bytes_ = 0;
};

}  // namespace edgeseal
