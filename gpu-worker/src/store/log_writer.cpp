#include "store/log_writer.hpp"

#include <algorithm>
#include <utility>

#include "store/values.hpp"

namespace edgeseal {
namespace {

// A reader opens a whole entry to get at any record of it.
constexpr std::size_t kEntryBytes = 128 * Settings::kKiB;
constexpr std::uint64_t kReplyWithinMs = Settings::kDayMs;

}  // namespace

Logged::Logged(const pb::Record& record)
    : encoded(record.SerializeAsString()),
      topic(record.content().topic()),
      expires_at_ms(record.expires_at_ms()),
      payload_bytes(record.content().payload().size()),
      retain(record.content().retain()),
      reported(record.sender() == contract::kConsoleClient) {
  if (record.content().expects_reply()) {
    reply_by_ms = record.received_at_ms() + kReplyWithinMs;
    if (expires_at_ms != 0) reply_by_ms = std::min(reply_by_ms, expires_at_ms);
  }
  if (reported || reply_by_ms != 0) id = message_id(record);
}

std::vector<LoggedPtr> open_records(Context& context, crypto::Place place, std::string_view sealed) {
  std::vector<LoggedPtr> records;
  pb::LogBatch batch;
  if (!open_value(context, batch, place, sealed)) return records;
  for (const pb::Record& record : batch.records()) records.push_back(std::make_shared<Logged>(record));
  return records;
}

std::string encode_records(const std::vector<LoggedPtr>& records) {
  constexpr std::size_t kFieldHeaderBytes = 4;
  std::size_t bytes = 0;
  for (const LoggedPtr& record : records) bytes += kFieldHeaderBytes + record->encoded.size();
  std::string batch;
  batch.reserve(bytes);
  for (const LoggedPtr& record : records)
    append_field(batch, pb::LogBatch::kRecordsFieldNumber, record->encoded);
  return batch;
}

redis::StreamId read_log_end(redis::Client& redis, const PartitionKeys& keys) {
  const redis::Reply newest = redis.run(redis::Command("XREVRANGE", keys.log, "+", "-", "COUNT", "1"));
  return newest.size() == 0 ? redis::StreamId{} : redis::StreamId::parse(newest[0][0].text());
}

void LogWriter::load(redis::Client& redis) {
  const PartitionKeys& keys = transaction_.keys();
  // The stored head outlives the entries, which may all have been trimmed.
  pb::LogPosition head;
  open_value(context_, head, {keys.state, kHeadField},
             redis.run(redis::Command("HGET", keys.state, kHeadField)).text());
  head_ = std::max(stream_id(head), read_log_end(redis, keys));
}

redis::StreamId LogWriter::append(LoggedPtr record) {
  if (entries_.empty() || last_entry_bytes_ >= kEntryBytes) {
    const redis::StreamId next{std::max(head_.time_ms, context_.now.wall_ms), head_.sequence + 1};
    entries_.push_back({std::exchange(head_, next), next, {}});
    last_entry_bytes_ = 0;
  }
  last_entry_bytes_ += record->encoded.size();
  entries_.back().records.push_back(std::move(record));
  return head_;
}

std::vector<LogEntry> LogWriter::flush() {
  if (entries_.empty()) return {};
  const PartitionKeys& keys = transaction_.keys();
  std::size_t bytes = 0;
  for (const LogEntry& entry : entries_) {
    const std::string id = entry.id.text();
    const std::string sealed = context_.vault.seal({keys.log, id}, encode_records(entry.records));
    transaction_.write("XADD", keys.log, id, contract::keys::kEntryField, sealed);
    bytes += sealed.size();
  }
  transaction_.write("HINCRBY", keys.state, kLogBytesField, bytes);
  transaction_.put(keys.state, kHeadField, log_position(head_));
  return std::exchange(entries_, {});
}

}  // namespace edgeseal
