#include "outbox.hpp"

namespace edgeseal::sim {
namespace {

// A frame is closed once it has this much, which leaves space for a message of the largest size.
constexpr std::size_t kFullFrameBytes = std::size_t{64} * 1024;

}  // namespace

const Sent& Outbox::enqueue(const Draft& draft) {
  if (stream_ == nullptr) stream_ = &ledger_.open_stream(client_, partition_);
  content_.set_topic(draft.topic);
  content_.set_retain(draft.retain);
  content_.mutable_content_type()->assign(draft.metadata_bytes, 't');
  content_.set_captured_at_ms(draft.captured_at_ms);
  std::string& payload = *content_.mutable_payload();
  payload.clear();
  append_number(payload, timeline_.random.next());
  payload.resize(draft.payload_bytes, '.');
  Sent& message = ledger_.enqueued(*stream_, content_, draft.ttl_ms != 0, draft.due_refusal);
  waiting_.push_back({&message, content_.SerializeAsString(), draft.ttl_ms});
  return message;
}

std::vector<std::string> Outbox::next_frame(const pb::Limits& limits, std::size_t tag_bytes) {
  std::vector<std::string> messages;
  std::size_t frame_bytes = 0;
  while (in_flight_ < waiting_.size() && in_flight_ < limits.in_flight_messages() &&
         frame_bytes < kFullFrameBytes) {
    Waiting& next = waiting_[in_flight_];
    const Sent& message = *next.message;
    // A later stream has had no receipt yet, so its lowest number is 1.
    const std::uint64_t lowest = oldest().stream == message.stream ? oldest().number : 1;
    publish_.set_stream(message.stream->id);
    const std::uint64_t number = message.number + (next.misnumbered ? 1 : 0);
    publish_.set_number(number);
    publish_.set_held_before(number - lowest);
    publish_.set_content(next.content);
    publish_.set_ttl_ms(next.ttl_ms);
    publish_.set_age_ms(timeline_.now_ms() - message.enqueued_at_ms);
    std::string encoded = publish_.SerializeAsString();
    next.sealed_bytes = encoded.size() + tag_bytes;
    if (in_flight_bytes_ + next.sealed_bytes > limits.in_flight_bytes()) break;
    next.sent_at_ms = timeline_.now_ms();
    ++in_flight_;
    in_flight_bytes_ += next.sealed_bytes;
    frame_bytes += next.sealed_bytes;
    messages.push_back(std::move(encoded));
  }
  return messages;
}

void Outbox::take(const pb::Receipt& receipt) {
  for (std::uint64_t number = 0; number < receipt.through(); waiting_.pop_front(), --in_flight_) {
    require(in_flight_ > 0 && oldest().stream->id == receipt.stream() && oldest().number <= receipt.through(),
            client_, " got a receipt out of turn, through number ", receipt.through());
    const Waiting& first = waiting_.front();
    number = first.message->number;
    pb::Reason reason = pb::REASON_UNSPECIFIED;
    for (const pb::Refusal& refusal : receipt.refusals()) {
      if (refusal.first() <= number && number <= refusal.last()) reason = refusal.reason();
    }
    ledger_.receipted(*first.message, first.sent_at_ms, reason);
    in_flight_bytes_ -= first.sealed_bytes;
  }
}

}  // namespace edgeseal::sim
