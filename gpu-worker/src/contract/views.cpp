#include "contract/views.hpp"

#include <stdexcept>

#include "contract/fields.hpp"

namespace edgeseal {
namespace {

using fields::bytes_tag;
using fields::is_text;
using fields::number_tag;

bool read_header(ContentView::Header& header, std::string_view encoded) {
  return fields::read(encoded, [&](std::uint32_t tag, std::uint64_t /*value*/, std::string_view bytes) {
    if (tag == bytes_tag(pb::Header::kNameFieldNumber)) return is_text(header.name = bytes);
    if (tag == bytes_tag(pb::Header::kValueFieldNumber)) return is_text(header.value = bytes);
    return true;
  });
}

void lay_out(const ContentView& content, auto& out, auto wrote_topic) {
  using Field = pb::Content;
  out.bytes(Field::kTopicFieldNumber, content.topic);
  wrote_topic();
  out.bytes(Field::kPayloadFieldNumber, content.payload);
  out.bytes(Field::kContentTypeFieldNumber, content.content_type);
  for (const ContentView::Header& header : content.headers) {
    out.message(Field::kHeadersFieldNumber, [&](auto& inner) {
      inner.bytes(pb::Header::kNameFieldNumber, header.name);
      inner.bytes(pb::Header::kValueFieldNumber, header.value);
    });
  }
  out.number(Field::kCapturedAtMsFieldNumber, static_cast<std::uint64_t>(content.captured_at_ms));
  out.number(Field::kRetainFieldNumber, content.retain ? 1 : 0);
  out.number(Field::kExpectsReplyFieldNumber, content.expects_reply ? 1 : 0);
}

void lay_out(const RecordView& record, auto& out, auto wrote_topic) {
  using Field = pb::Record;
  out.bytes(Field::kSenderFieldNumber, record.sender);
  out.bytes(Field::kStreamFieldNumber, record.stream);
  out.number(Field::kNumberFieldNumber, record.number);
  out.number(Field::kReceivedAtMsFieldNumber, record.received_at_ms);
  out.message(Field::kContentFieldNumber, [&](auto& inner) { lay_out(record.content, inner, wrote_topic); });
  out.number(Field::kExpiresAtMsFieldNumber, record.expires_at_ms);
  out.number(Field::kAgeMsFieldNumber, record.age_ms);
  out.bytes(Field::kApiTokenFieldNumber, record.api_token);
}

void lay_out(const DeliveryView& delivery, auto& out) {
  using Field = pb::Delivery;
  out.number(Field::kHandleFieldNumber, delivery.handle);
  out.number(Field::kPositionFieldNumber, delivery.position);
  out.bytes(Field::kRecordFieldNumber, delivery.record);
  out.bytes(Field::kReplyPermitFieldNumber, delivery.reply_permit);
  out.number(Field::kRetainedFieldNumber, delivery.retained ? 1 : 0);
  out.number(Field::kOversizedBytesFieldNumber, delivery.oversized_bytes);
}

}  // namespace

bool PublishView::read(std::string_view encoded) {
  using Field = pb::Publish;
  *this = {};
  return fields::read(encoded, [this](std::uint32_t tag, std::uint64_t value, std::string_view bytes) {
    if (tag == bytes_tag(Field::kStreamFieldNumber)) stream = bytes;
    if (tag == number_tag(Field::kNumberFieldNumber)) number = value;
    if (tag == number_tag(Field::kHeldBeforeFieldNumber)) held_before = static_cast<std::uint32_t>(value);
    if (tag == bytes_tag(Field::kContentFieldNumber)) content = bytes;
    if (tag == number_tag(Field::kTtlMsFieldNumber)) ttl_ms = value;
    if (tag == number_tag(Field::kAgeMsFieldNumber)) age_ms = value;
    if (tag == bytes_tag(Field::kReplyPermitFieldNumber)) reply_permit = bytes;
    return tag != bytes_tag(Field::kApiTokenFieldNumber) || is_text(api_token = bytes);
  });
}

bool ContentView::read(std::string_view encoded) {
  using Field = pb::Content;
  topic = payload = content_type = {};
  headers.clear();
  captured_at_ms = 0;
  retain = expects_reply = false;
  return fields::read(encoded, [this](std::uint32_t tag, std::uint64_t value, std::string_view bytes) {
    if (tag == bytes_tag(Field::kTopicFieldNumber)) return is_text(topic = bytes);
    if (tag == bytes_tag(Field::kContentTypeFieldNumber)) return is_text(content_type = bytes);
    if (tag == bytes_tag(Field::kHeadersFieldNumber)) return read_header(headers.emplace_back(), bytes);
    if (tag == bytes_tag(Field::kPayloadFieldNumber)) payload = bytes;
    if (tag == number_tag(Field::kCapturedAtMsFieldNumber)) captured_at_ms = static_cast<std::int64_t>(value);
    if (tag == number_tag(Field::kRetainFieldNumber)) retain = value != 0;
    if (tag == number_tag(Field::kExpectsReplyFieldNumber)) expects_reply = value != 0;
    return true;
  });
}

bool RecordView::read(std::string_view encoded) {
  using Field = pb::Record;
  sender = stream = api_token = {};
  number = received_at_ms = expires_at_ms = age_ms = 0;
  std::string_view encoded_content;
  const auto take = [&](std::uint32_t tag, std::uint64_t value, std::string_view bytes) {
    if (tag == bytes_tag(Field::kSenderFieldNumber)) sender = bytes;
    if (tag == bytes_tag(Field::kStreamFieldNumber)) stream = bytes;
    if (tag == number_tag(Field::kNumberFieldNumber)) number = value;
    if (tag == number_tag(Field::kReceivedAtMsFieldNumber)) received_at_ms = value;
    if (tag == bytes_tag(Field::kContentFieldNumber)) encoded_content = bytes;
    if (tag == number_tag(Field::kExpiresAtMsFieldNumber)) expires_at_ms = value;
    if (tag == number_tag(Field::kAgeMsFieldNumber)) age_ms = value;
    if (tag == bytes_tag(Field::kApiTokenFieldNumber)) api_token = bytes;
    return true;
  };
  return fields::read(encoded, take) && content.read(encoded_content);
}

std::size_t RecordView::size() const {
  return fields::Sizer::of([this](auto& out) { lay_out(*this, out, [] {}); });
}

std::string_view RecordView::write(std::uint8_t* out) const {
  fields::Writer writer{out};
  const std::uint8_t* topic_end = out;
  lay_out(*this, writer, [&] { topic_end = writer.next; });
  return text_of(topic_end - content.topic.size(), content.topic.size());
}

pb::Record RecordView::decoded() const {
  std::string encoded(size(), '\0');
  write(writable(encoded));
  pb::Record record;
  if (!parse(record, encoded)) throw std::logic_error("a record that was checked cannot be decoded");
  return record;
}

std::string RecordView::id() const {
  return std::string(sender) + '/' + to_hex(stream) + '/' + std::to_string(number);
}

std::size_t DeliveryView::size() const {
  return fields::Sizer::of([this](auto& out) { lay_out(*this, out); });
}

void DeliveryView::write(std::uint8_t* out) const {
  fields::Writer writer{out};
  lay_out(*this, writer);
}

}  // namespace edgeseal
