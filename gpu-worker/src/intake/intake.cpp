#include "intake/intake.hpp"

#include "contract/topics.hpp"

namespace edgeseal {
namespace {

// Numbers and times stay exact as JavaScript numbers.
constexpr std::uint64_t kLargestNumber = (std::uint64_t{1} << 53) - 1;
constexpr std::uint64_t kLongestMs = std::uint64_t{1} << 50;
// Twice the largest window. Only a client that never raises its lowest number gets here.
constexpr int kRefusalsKept = 16384;
// These cost the worker far more than their bytes, so they count against the client's rate.
constexpr double kStreamsPerSecond = 1000;
constexpr int kHeadersPerMessage = 8;

pb::Receipt& receipt_for(Session& session, const std::string& stream) {
  auto& receipts = *session.say().mutable_receipts();
  if (receipts.empty() || receipts.rbegin()->stream() != stream) receipts.Add()->set_stream(stream);
  return *receipts.rbegin();
}

std::size_t metadata_bytes(const pb::Content& content) {
  std::size_t bytes = content.content_type().size();
  for (const pb::Header& header : content.headers()) {
    // An empty header would otherwise be free.
    bytes += std::max<std::size_t>(header.name().size() + header.value().size(), 1);
  }
  return bytes;
}

// Readers get only what the worker has understood and checked, never bytes that they might read differently.
void take_known_fields(pb::Content& content, pb::Content& sent) {
  content.mutable_topic()->swap(*sent.mutable_topic());
  content.mutable_payload()->swap(*sent.mutable_payload());
  content.mutable_content_type()->swap(*sent.mutable_content_type());
  content.clear_headers();
  for (const pb::Header& header : sent.headers()) {
    pb::Header& copy = *content.add_headers();
    copy.set_name(header.name());
    copy.set_value(header.value());
  }
  content.set_captured_at_ms(sent.captured_at_ms());
  content.set_retain(sent.retain());
  content.set_expects_reply(sent.expects_reply());
}

}  // namespace

pb::Reason Intake::take(Session& session, std::string_view plaintext) {
  pb::Publish& publish = scratch.publish;
  if (!parse(publish, plaintext) || publish.stream().size() != contract::kStreamBytes ||
      publish.number() > kLargestNumber || publish.held_before() >= publish.number()) {
    return pb::REASON_MALFORMED;
  }
  Client& client = *session.client;
  const std::uint64_t number = publish.number();
  const std::uint64_t lowest = number - publish.held_before();
  pb::Mark& mark = marks.use(client.record.id(), read_number<std::uint64_t>(publish.stream(), 0));
  const bool new_stream = mark.number() == 0;
  const Placement placement = place(mark, number, lowest);
  if (new_stream || placement.skipped > 0)
    client.allowance -= static_cast<double>(context.settings.rate) / kStreamsPerSecond;
  if (placement.kind == Placement::Kind::out_of_order) return pb::REASON_OUT_OF_ORDER;
  if (placement.skipped > 0)
    events.skipped(client.record.name(), publish.stream(), lowest - placement.skipped, lowest - 1);

  pb::Reason refusal = pb::REASON_UNSPECIFIED;
  if (placement.kind == Placement::Kind::duplicate) {
    context.metrics.duplicates.Increment();
    refusal = refusal_of(mark, number);
  } else {
    refusal = accept(client);
    if (refusal != pb::REASON_UNSPECIFIED) {
      if (mark.refusals_size() == kRefusalsKept)
        mark.mutable_refusals()->DeleteSubrange(0, kRefusalsKept / 2);
      add_refusal(*mark.mutable_refusals(), number, refusal);
      events.refused(client.record.name(), refusal);
    }
  }
  pb::Receipt& receipt = receipt_for(session, publish.stream());
  receipt.set_through(number);
  if (refusal != pb::REASON_UNSPECIFIED) add_refusal(*receipt.mutable_refusals(), number, refusal);
  return pb::REASON_UNSPECIFIED;
}

pb::Reason Intake::check(Client& client) {
  const pb::Publish& publish = scratch.publish;
  pb::Content& content = *scratch.record.mutable_content();
  if (publish.content().empty()) return pb::REASON_WITHDRAWN;
  if (!parse(scratch.sent, publish.content())) return pb::REASON_MALFORMED;
  const int extra_messages = scratch.sent.headers_size() / kHeadersPerMessage;
  client.allowance -= extra_messages;
  if (metadata_bytes(scratch.sent) > Settings::kMetadataBytes) return pb::REASON_TOO_LARGE;
  take_known_fields(content, scratch.sent);
  if (content.retain() && (content.expects_reply() || !publish.reply_permit().empty()))
    return pb::REASON_MALFORMED;

  const Settings& settings = context.settings;
  if (content.topic().size() > settings.topic_bytes || content.payload().size() > settings.payload_bytes)
    return pb::REASON_TOO_LARGE;
  if (!valid_topic(content.topic())) return pb::REASON_BAD_TOPIC;
  if (publish.ttl_ms() != 0 && publish.age_ms() >= publish.ttl_ms()) return pb::REASON_EXPIRED;
  if (!publish.reply_permit().empty())
    return permits.spend(publish.reply_permit(), client.record.id(), content.topic());
  return client.grants(roles).may_publish(content.topic()) ? pb::REASON_UNSPECIFIED : pb::REASON_FORBIDDEN;
}

pb::Reason Intake::accept(Client& client) {
  if (const pb::Reason refusal = check(client)) return refusal;
  const pb::Publish& publish = scratch.publish;
  const std::uint64_t now_ms = context.now.wall_ms;
  pb::Record& record = scratch.record;
  record.set_sender(client.record.name());
  record.set_stream(publish.stream());
  record.set_number(publish.number());
  record.set_received_at_ms(now_ms);
  record.set_age_ms(std::min(publish.age_ms(), kLongestMs));
  record.set_expires_at_ms(
      publish.ttl_ms() == 0 ? 0 : now_ms + std::min(publish.ttl_ms() - publish.age_ms(), kLongestMs));
  record.clear_api_token();
  if (client.record.name() == contract::kConsoleClient) record.set_api_token(publish.api_token());

  if (record.content().retain() && retained.has_newer_than(record))
    record.mutable_content()->set_retain(false);
  if (record.content().retain() && !retained.has_room_for(record)) return pb::REASON_RETAINED_FULL;

  const auto logged = std::make_shared<const Logged>(record);
  const redis::StreamId entry = log.append(logged);
  if (logged->retain) retained.store(transaction, record, logged, entry);
  context.metrics.messages_in.Increment();
  context.metrics.payload_bytes_in.Increment(static_cast<double>(logged->payload_bytes));
  return pb::REASON_UNSPECIFIED;
}

}  // namespace edgeseal
