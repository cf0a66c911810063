#include "store/records.hpp"

#include <algorithm>

#include "contract/constants.hpp"
#include "contract/fields.hpp"
#include "store/values.hpp"

namespace edgeseal {

Logged::Logged(const RecordView& record, std::string_view encoded, std::string_view topic)
    : encoded(encoded),
      topic(topic.empty() ? encoded.substr(0, 0) : topic),
      expires_at_ms(record.expires_at_ms),
      payload_bytes(record.content.payload.size()),
      retain(record.content.retain),
      reported(record.sender == contract::kConsoleClient) {
  if (record.content.expects_reply) {
    reply_by_ms = record.received_at_ms + kReplyWithinMs;
    if (expires_at_ms != 0) reply_by_ms = std::min(reply_by_ms, expires_at_ms);
  }
  if (reported || reply_by_ms != 0) id = record.id();
}

void Logged::move_to(const char* place) {
  topic = {place + (topic.data() - encoded.data()), topic.size()};
  encoded = {place, encoded.size()};
}

LoggedPtr copy_of(const Logged& record) {
  const auto copy = std::make_shared<std::pair<std::string, Logged>>(record.encoded, record);
  copy->second.move_to(copy->first.data());
  return {copy, &copy->second};
}

LoggedPtr copy_of(const pb::Record& record) {
  const std::string encoded = record.SerializeAsString();
  RecordView view;
  if (!view.read(encoded)) throw std::logic_error("a record that was encoded cannot be read");
  return copy_of(Logged(view, encoded, view.content.topic));
}

std::shared_ptr<Records> Records::open(Context& context, crypto::Place place, std::string_view sealed) {
  auto records = std::make_shared<Records>();
  RecordView view;
  const auto take = [&](std::uint32_t tag, std::uint64_t /*value*/, std::string_view encoded) {
    if (tag != fields::bytes_tag(pb::LogBatch::kRecordsFieldNumber)) return true;
    if (!view.read(encoded)) return false;
    records->records_.emplace_back(view, encoded, view.content.topic);
    return true;
  };
  if (auto plaintext = context.vault.open(place, sealed)) {
    records->encoded_ = std::move(*plaintext);
    if (fields::read(records->encoded_, take)) return records;
  }
  if (!sealed.empty()) report_skipped(context, place);
  return std::make_shared<Records>();
}

std::uint8_t* Records::extend(std::size_t bytes) {
  constexpr int kField = pb::LogBatch::kRecordsFieldNumber;
  constexpr std::size_t kLeastBytes = 512;
  fields::Sizer head;
  head.add(kField, bytes);
  const std::size_t before = encoded_.size();
  const std::size_t after = before + head.size + bytes;
  if (after > encoded_.capacity()) {
    std::string larger;
    larger.reserve(std::max({kLeastBytes, after, 2 * before}));
    larger.append(encoded_);
    for (Logged& record : records_) record.move_to(larger.data() + (record.encoded.data() - encoded_.data()));
    encoded_.swap(larger);
  }
  encoded_.resize(after);
  fields::Writer writer{writable(encoded_) + before};
  writer.put(fields::bytes_tag(kField), bytes);
  return writer.next;
}

void Records::add(const RecordView& record) {
  const std::size_t bytes = record.size();
  std::uint8_t* const place = extend(bytes);
  records_.emplace_back(record, text_of(place, bytes), record.write(place));
}

void Records::add(const Logged& record) {
  std::uint8_t* const place = extend(record.encoded.size());
  std::ranges::copy(record.encoded, place);
  records_.emplace_back(record).move_to(text_of(place, 0).data());
}

}  // namespace edgeseal
