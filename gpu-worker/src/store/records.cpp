#include "store/records.hpp"

#include <algorithm>

#include "contract/constants.hpp"
#include "store/values.hpp"

namespace edgeseal {
namespace {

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
  if (!open_or_skip(context, batch, place, sealed)) return records;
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

}  // namespace edgeseal
