#include "ingest/ingest.hpp"

#include "contract/topics.hpp"

namespace edgeseal {
namespace {

// Numbers and times stay exact as JavaScript numbers.
constexpr std::uint64_t kLargestNumber = (std::uint64_t{1} << 53) - 1;
constexpr std::uint64_t kLongestMs = std::uint64_t{1} << 50;
// Only a client that ignores its receipts reaches this.
constexpr int kRefusalsKept = 2 * Settings::kMostInFlight;
// These cost the worker far more than their bytes, so they count against the client's rate.
constexpr double kStreamsPerSecond = 1000;
constexpr std::size_t kHeadersPerMessage = 8;

pb::Receipt& receipt_for(Session& session, std::string_view stream) {
  auto& receipts = *session.say().mutable_receipts();
  if (receipts.empty() || receipts.rbegin()->stream() != stream)
    receipts.Add()->set_stream(stream.data(), stream.size());
  return *receipts.rbegin();
}

std::size_t metadata_bytes(const ContentView& content) {
  std::size_t bytes = content.content_type.size();
  for (const ContentView::Header& header : content.headers) {
    // An empty header would otherwise be free.
    bytes += std::max<std::size_t>(header.name.size() + header.value.size(), 1);
  }
  return bytes;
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
  const bool clears = retains() && record_.content.payload.empty() &&
                      retained_.effect_of(retained_record_) != RetainedWriter::Effect::overruled;
  holds.add(session,
            {std::string(plaintext), arrived_at_ms, std::string(clears ? record_.content.topic : "")},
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
  if (!publish_.read(plaintext) || publish_.stream.size() != contract::kStreamBytes ||
      publish_.number > kLargestNumber || publish_.held_before >= publish_.number) {
    return false;
  }
  refusal_ = check(client);
  if (refusal_ != pb::REASON_UNSPECIFIED) return true;
  const std::uint64_t now_ms = context_.now.wall_ms;
  record_.sender = client.record.name();
  record_.stream = publish_.stream;
  record_.number = publish_.number;
  record_.received_at_ms = now_ms;
  record_.age_ms = std::min(publish_.age_ms, kLongestMs);
  record_.expires_at_ms =
      publish_.ttl_ms == 0 ? 0 : now_ms + std::min(publish_.ttl_ms - publish_.age_ms, kLongestMs);
  record_.api_token = record_.sender == contract::kConsoleClient ? publish_.api_token : "";
  if (retains()) retained_record_ = record_.decoded();
  return true;
}

pb::Reason Ingest::check(Client& client) {
  // The record is encoded afresh from this view, so readers get only what the worker has understood and
  // checked.
  ContentView& content = record_.content;
  if (publish_.content.empty()) return pb::REASON_WITHDRAWN;
  if (!content.read(publish_.content)) return pb::REASON_MALFORMED;
  const std::size_t extra_messages = content.headers.size() / kHeadersPerMessage;
  client.allowance -= static_cast<double>(extra_messages);
  if (metadata_bytes(content) > Settings::kMetadataBytes) return pb::REASON_TOO_LARGE;
  if (content.retain && (content.expects_reply || !publish_.reply_permit.empty()))
    return pb::REASON_MALFORMED;

  const Settings& settings = context_.settings;
  if (content.topic.size() > settings.topic_bytes || content.payload.size() > settings.payload_bytes)
    return pb::REASON_TOO_LARGE;
  if (!valid_topic(content.topic)) return pb::REASON_BAD_TOPIC;
  if (publish_.ttl_ms != 0 && publish_.age_ms >= publish_.ttl_ms) return pb::REASON_EXPIRED;
  const bool allowed = !publish_.reply_permit.empty() || client.grants(roles_).may_publish(content.topic);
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
      streams.last_number(client.record.id(), read_number<std::uint64_t>(publish_.stream, 0));
  if (publish_.number <= last_number) return Obstacle::none;

  if (retains() && !retained_.ready()) return Obstacle::retained_table;
  effect_ = retains() ? retained_.effect_of(retained_record_) : Effect::keeps_size;
  if (effect_ == Effect::frees) return Obstacle::none;
  if (effect_ == Effect::grows && !budget.allows_more_retained(partition, use)) {
    if (!client.retained_held_since_ms) client.retained_held_since_ms = context_.now.steady_ms;
    if (priority == Priority::ordinary && !holds.waited_too_long(client)) return Obstacle::retained_memory;
    effect_ = Effect::over_quota;
  } else if (effect_ == Effect::grows && priority == Priority::ordinary) {
    client.retained_held_since_ms.reset();
  }
  // A refusal takes no memory, unless it opens a stream or shows a gap in one.
  const bool is_free = effect_ == Effect::over_quota && last_number > 0 && publish_.number == last_number + 1;
  if (!affordable && !is_free && priority != Priority::forced) return Obstacle::memory;
  if (effect_ == Effect::over_quota) refusal_ = pb::REASON_RETAINED_FULL;
  return Obstacle::none;
}

// Streams advance only here, for messages whose tags have been checked, and in each session's own order.
pb::Reason Ingest::settle(Session& session, std::uint64_t arrived_at_ms) {
  Client& client = *session.client;
  const std::uint64_t number = publish_.number;
  const std::uint64_t lowest = number - publish_.held_before;
  pb::Mark& state = streams.use(client.record, read_number<std::uint64_t>(publish_.stream, 0));
  const bool new_stream = state.number() == 0;
  const Placement placement = place(state, number, lowest);
  if (new_stream || placement.skipped > 0)
    client.allowance -= static_cast<double>(context_.settings.rate) / kStreamsPerSecond;
  if (placement.kind == Placement::Kind::out_of_order) return pb::REASON_OUT_OF_ORDER;
  if (placement.skipped > 0)
    events_.skipped(client.record.name(), publish_.stream, lowest - placement.skipped, lowest - 1);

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
      streams.store_last_used();
      events_.refused(client.record.name(), refusal);
    }
  }
  pb::Receipt& receipt = receipt_for(session, publish_.stream);
  receipt.set_through(number);
  if (refusal != pb::REASON_UNSPECIFIED) add_refusal(*receipt.mutable_refusals(), number, refusal);
  if (receipted_.empty() || receipted_.back().first != arrived_at_ms)
    receipted_.emplace_back(arrived_at_ms, 0);
  ++receipted_.back().second;
  return pb::REASON_UNSPECIFIED;
}

pb::Reason Ingest::accept(Client& client) {
  if (refusal_ != pb::REASON_UNSPECIFIED) return refusal_;
  if (!publish_.reply_permit.empty()) {
    if (const pb::Reason refusal =
            permits_.spend(std::string(publish_.reply_permit), client.record.id(), record_.content.topic))
      return refusal;
  }
  if (retains() && effect_ == RetainedWriter::Effect::overruled) {
    retained_.overrule(retained_record_);
    record_.content.retain = false;
  }
  const ContentView& content = record_.content;
  ++accepted_.messages;
  accepted_.payload_bytes += content.payload.size();
  if (content.retain) {
    if (content.payload.empty())
      client.owed_bytes -= static_cast<std::int64_t>(retained_.bytes_of(content.topic));
    retained_.log_and_store(retained_record_);
  } else {
    transaction_.append(record_);
  }
  return pb::REASON_UNSPECIFIED;
}

void Ingest::count_receipts(Durable /*durable*/) {
  const std::uint64_t now_ms = context_.now.wall_ms;
  for (const auto& [arrived_at_ms, messages] : receipted_)
    context_.metrics.receipted(now_ms - std::min(now_ms, arrived_at_ms), messages);
  receipted_.clear();
  if (accepted_.messages > 0) context_.metrics.accepted(std::exchange(accepted_, {}));
}

}  // namespace edgeseal
