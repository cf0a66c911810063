#include "ingest/ingest.hpp"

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

pb::Reason Ingest::take(const SessionPtr& session, std::string_view plaintext, std::uint64_t arrived_at_ms) {
  if (session->dropping_data) return pb::REASON_UNSPECIFIED;
  Client& client = *session->client;
  if (!read(client, plaintext)) return pb::REASON_MALFORMED;
  Obstacle obstacle = Obstacle::none;
  if (session->held_messages == 0) {
    obstacle = obstacle_to(client, Priority::ordinary);
    if (obstacle == Obstacle::none) return settle(*session, arrived_at_ms);
  }
  const bool clears = retains() && record_.content().payload().empty() &&
                      retained_.effect_of(record_) != RetainedWriter::Effect::overruled;
  holds.add(session, {std::string(plaintext), arrived_at_ms, clears ? record_.content().topic() : ""},
            obstacle);
  return pb::REASON_UNSPECIFIED;
}

void Ingest::resume() {
  holds.resume([this](Session& session, const Held& held, Priority priority) {
    read(*session.client, held.plaintext);
    const Obstacle obstacle = obstacle_to(*session.client, priority);
    if (obstacle != Obstacle::none) return obstacle;
    if (priority == Priority::forced) session.client->owed_bytes += std::ssize(held.plaintext);
    if (const pb::Reason violation = settle(session, held.arrived_at_ms)) {
      context_.metrics.refused(violation);
      session.end(violation);
    }
    return Obstacle::none;
  });
}

// Makes the record and finds any reason to refuse it, but stores nothing. False if the client broke the
// protocol.
bool Ingest::read(Client& client, std::string_view plaintext) {
  if (!parse(publish_, plaintext) || publish_.stream().size() != contract::kStreamBytes ||
      publish_.number() > kLargestNumber || publish_.held_before() >= publish_.number()) {
    return false;
  }
  refusal_ = check(client);
  if (refusal_ != pb::REASON_UNSPECIFIED) return true;
  const std::uint64_t now_ms = context_.now.wall_ms;
  record_.set_sender(client.record.name());
  record_.set_stream(publish_.stream());
  record_.set_number(publish_.number());
  record_.set_received_at_ms(now_ms);
  record_.set_age_ms(std::min(publish_.age_ms(), kLongestMs));
  record_.set_expires_at_ms(
      publish_.ttl_ms() == 0 ? 0 : now_ms + std::min(publish_.ttl_ms() - publish_.age_ms(), kLongestMs));
  record_.clear_api_token();
  if (client.record.name() == contract::kConsoleClient) record_.set_api_token(publish_.api_token());
  return true;
}

pb::Reason Ingest::check(Client& client) {
  pb::Content& content = *record_.mutable_content();
  if (publish_.content().empty()) return pb::REASON_WITHDRAWN;
  if (!parse(sent_, publish_.content())) return pb::REASON_MALFORMED;
  const int extra_messages = sent_.headers_size() / kHeadersPerMessage;
  client.allowance -= extra_messages;
  if (metadata_bytes(sent_) > Settings::kMetadataBytes) return pb::REASON_TOO_LARGE;
  take_known_fields(content, sent_);
  if (content.retain() && (content.expects_reply() || !publish_.reply_permit().empty()))
    return pb::REASON_MALFORMED;

  const Settings& settings = context_.settings;
  if (content.topic().size() > settings.topic_bytes || content.payload().size() > settings.payload_bytes)
    return pb::REASON_TOO_LARGE;
  if (!valid_topic(content.topic())) return pb::REASON_BAD_TOPIC;
  if (publish_.ttl_ms() != 0 && publish_.age_ms() >= publish_.ttl_ms()) return pb::REASON_EXPIRED;
  const bool allowed = !publish_.reply_permit().empty() || client.grants(roles_).may_publish(content.topic());
  return allowed ? pb::REASON_UNSPECIFIED : pb::REASON_FORBIDDEN;
}

Obstacle Ingest::obstacle_to(Client& client, Priority priority) {
  using Effect = RetainedWriter::Effect;
  const Budget& budget = context_.budget;
  const std::uint32_t partition = transaction_.partition();
  const Budget::Use use = priority == Priority::ordinary ? Budget::Use::message : Budget::Use::overdraft;
  const bool affordable = budget.allows(partition, use);
  if (affordable && priority == Priority::ordinary) client.owed_bytes = 0;
  if (affordable && !retains()) return Obstacle::none;
  // A resend costs nothing but its receipt.
  const std::uint64_t last_number =
      streams.last_number(client.record.id(), read_number<std::uint64_t>(publish_.stream(), 0));
  if (publish_.number() <= last_number) return Obstacle::none;

  if (retains() && !retained_.ready()) return Obstacle::retained_table;
  effect_ = retains() ? retained_.effect_of(record_) : Effect::keeps_size;
  if (effect_ == Effect::frees) return Obstacle::none;
  if (effect_ == Effect::grows && !budget.allows_more_retained(partition, use)) {
    if (!client.retained_held_since_ms) client.retained_held_since_ms = context_.now.steady_ms;
    if (priority == Priority::ordinary && !holds.waited_too_long(client)) return Obstacle::retained_memory;
    effect_ = Effect::over_quota;
  } else if (effect_ == Effect::grows && priority == Priority::ordinary) {
    client.retained_held_since_ms.reset();
  }
  // A refusal takes no memory, unless it opens a stream or shows a gap in one.
  const bool is_free =
      effect_ == Effect::over_quota && last_number > 0 && publish_.number() == last_number + 1;
  if (!affordable && !is_free && priority != Priority::forced) return Obstacle::memory;
  if (effect_ == Effect::over_quota) refusal_ = pb::REASON_RETAINED_FULL;
  return Obstacle::none;
}

// Streams advance only here, for messages whose tags have been checked, and in each session's own order.
pb::Reason Ingest::settle(Session& session, std::uint64_t arrived_at_ms) {
  Client& client = *session.client;
  const std::uint64_t number = publish_.number();
  const std::uint64_t lowest = number - publish_.held_before();
  StreamState& state = streams.use(client.record.id(), read_number<std::uint64_t>(publish_.stream(), 0));
  const bool new_stream = state.number() == 0;
  const Placement placement = place(state, number, lowest);
  if (new_stream || placement.skipped > 0)
    client.allowance -= static_cast<double>(context_.settings.rate) / kStreamsPerSecond;
  if (placement.kind == Placement::Kind::out_of_order) return pb::REASON_OUT_OF_ORDER;
  if (placement.skipped > 0)
    events_.skipped(client.record.name(), publish_.stream(), lowest - placement.skipped, lowest - 1);

  pb::Reason refusal = pb::REASON_UNSPECIFIED;
  if (placement.kind == Placement::Kind::duplicate) {
    context_.metrics.duplicates.Increment();
    refusal = refusal_of(state, number);
  } else {
    refusal = accept(client);
    if (refusal != pb::REASON_UNSPECIFIED) {
      if (state.refusals_size() == kRefusalsKept)
        state.mutable_refusals()->DeleteSubrange(0, kRefusalsKept / 2);
      add_refusal(*state.mutable_refusals(), number, refusal);
      events_.refused(client.record.name(), refusal);
    }
  }
  pb::Receipt& receipt = receipt_for(session, publish_.stream());
  receipt.set_through(number);
  if (refusal != pb::REASON_UNSPECIFIED) add_refusal(*receipt.mutable_refusals(), number, refusal);
  if (receipted_.empty() || receipted_.back().first != arrived_at_ms)
    receipted_.emplace_back(arrived_at_ms, 0);
  ++receipted_.back().second;
  return pb::REASON_UNSPECIFIED;
}

pb::Reason Ingest::accept(Client& client) {
  if (refusal_ != pb::REASON_UNSPECIFIED) return refusal_;
  if (!publish_.reply_permit().empty()) {
    if (const pb::Reason refusal =
            permits_.spend(publish_.reply_permit(), client.record.id(), record_.content().topic()))
      return refusal;
  }
  if (retains() && effect_ == RetainedWriter::Effect::overruled) {
    retained_.overrule(record_);
    record_.mutable_content()->set_retain(false);
  }
  auto logged = std::make_shared<const Logged>(record_);
  context_.metrics.messages_in.Increment();
  context_.metrics.payload_bytes_in.Increment(static_cast<double>(logged->payload_bytes));
  if (logged->retain) {
    if (logged->payload_bytes == 0)
      client.owed_bytes -= static_cast<std::int64_t>(retained_.bytes_of(logged->topic));
    retained_.log_and_store(record_, logged);
  } else {
    transaction_.append(std::move(logged));
  }
  return pb::REASON_UNSPECIFIED;
}

void Ingest::count_receipts(Durable /*durable*/) {
  const std::uint64_t now_ms = context_.now.wall_ms;
  for (const auto& [arrived_at_ms, messages] : receipted_)
    context_.metrics.receipted(now_ms - std::min(now_ms, arrived_at_ms), messages);
  receipted_.clear();
}

}  // namespace edgeseal
