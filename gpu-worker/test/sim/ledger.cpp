#include "ledger.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "store/keys.hpp"

namespace edgeseal::sim {

std::ostream& operator<<(std::ostream& out, const Sent& message) {
  return out << message.stream->sender << '/' << to_hex(message.stream->id) << '/' << message.number << " ("
             << message.topic->name << ", logged at " << message.logged_at_ms << " ms)";
}

Stream& Ledger::open_stream(const std::string& sender, std::uint32_t partition) {
  std::string id;
  append_number(id, timeline_.random.next());
  streams_.push_back({id, streams_.size(), sender, partition});
  return *(streams_by_id_[id] = &streams_.back());
}

Sent& Ledger::enqueued(Stream& stream, const pb::Content& content, bool expires, pb::Reason due_refusal) {
  auto topic = topics_.find(content.topic());
  if (topic == topics_.end())
    topic = topics_.emplace(content.topic(), Topic{content.topic(), topics_.size()}).first;
  stream.messages.push_back({&stream, stream.messages.size() + 1, &topic->second,
                             TextHash{}(content.payload()), timeline_.now_ms(), due_refusal, expires,
                             content.retain(), content.retain() && content.payload().empty()});
  return stream.messages.back();
}

Sent& Ledger::identify(const pb::Record& record) {
  const auto stream = streams_by_id_.find(record.stream());
  require(stream != streams_by_id_.end() && record.number() - 1 < stream->second->messages.size(),
          "a message appeared that no one sent, on ", record.content().topic());
  Sent& message = stream->second->messages[record.number() - 1];
  require(record.sender() == message.stream->sender && record.content().topic() == message.topic->name &&
              TextHash{}(record.content().payload()) == message.payload_hash,
          message, " was altered");
  return message;
}

void Ledger::logged(std::uint32_t partition, const store::Commit::Entry& entry) {
  Log& log = logs_[partition];
  require(entry.id.sequence == ++log.last_sequence, "log ", partition, " jumps to ", entry.id.text());
  const auto plaintext = vault_.open({keys_of(partition).log, entry.id.text()}, entry.value);
  require(plaintext && parse(batch_, *plaintext), "entry ", entry.id.text(), " does not open");
  for (const pb::Record& record : batch_.records()) {
    if (record.sender() == contract::kWorkerClient) {
      take_event(record.content(), partition);
      continue;
    }
    Sent& message = identify(record);
    require(message.due_refusal == pb::REASON_UNSPECIFIED, message,
            " was logged, and should have been refused");
    require(message.enqueued_at_ms <= revoked_at_ms(record.sender()), message,
            " was sent after its sender's revocation, and logged");
    check_place_in_log(message, partition);
    message.logged = true;
    message.logged_at_ms = timeline_.now_ms();
    log.messages.push_back({entry.id.sequence, &message, record.content().retain()});
    ++messages_logged_;
  }
}

void Ledger::check_place_in_log(Sent& message, std::uint32_t partition) {
  Stream& stream = *message.stream;
  require(stream.partition == partition, message, " is in another partition's log");
  if (message.enqueued_at_ms >= excuses[partition].logged_again) {
    require(!message.logged, message, " is in the log twice");
    require(message.number > stream.last_logged, message, " was logged after number ", stream.last_logged);
    require(message.refusal == pb::REASON_UNSPECIFIED, message, " was refused, and then logged");
  }
  message.logged_out_of_turn |= message.number <= stream.highest_ever_logged;
  stream.last_logged = std::max(stream.last_logged, message.number);
  stream.highest_ever_logged = std::max(stream.highest_ever_logged, message.number);
}

void Ledger::take_event(const pb::Content& event, std::uint32_t partition) {
  if (event.payload() == "{}") {
    ++events_[event.topic()];
    return;
  }
  const auto details = nlohmann::json::parse(event.payload());
  events_[event.topic()] += details.value("count", std::uint64_t{1});
  if (!details.contains("stream")) return;
  const auto named = [&](const Stream& stream) { return details["stream"] == to_hex(stream.id); };
  const auto stream = std::find_if(streams_.begin(), streams_.end(), named);
  require(stream != streams_.end(), "a gap names an unknown stream: ", event.payload());
  for (auto number = details["first"].get<std::uint64_t>(); number <= details["last"]; ++number) {
    Sent& message = stream->messages.at(number - 1);
    require(!message.logged || message.enqueued_at_ms < excuses[partition].logged_again, message,
            " is in the log, and was reported as a gap");
    message.gap_reported = true;
  }
}

void Ledger::rolled_back(std::uint32_t partition, std::uint64_t last_sequence) {
  Log& log = logs_[partition];
  log.last_sequence = last_sequence;
  for (; !log.messages.empty() && log.messages.back().sequence > last_sequence; log.messages.pop_back()) {
    Sent& message = *log.messages.back().message;
    message.logged = false;
    message.lost_at_ms = timeline_.now_ms();
    Stream& stream = *message.stream;
    while (stream.last_logged > 0 && !stream.messages[stream.last_logged - 1].logged) --stream.last_logged;
  }
  Excuses& excused = excuses[partition];
  excused.delivered_again = excused.never_delivered = excused.reported_lost = timeline_.now_ms() + 1;
  excused.subscriptions_lost = any_rollback = true;
}

void Ledger::receipted(Sent& message, std::uint64_t sent_at_ms, pb::Reason refusal) {
  message.receipted = true;
  message.refusal = refusal;
  if (refusal == pb::REASON_UNSPECIFIED)
    return require(message.logged || message.lost_at_ms >= sent_at_ms, message,
                   " was receipted before it was durable");
  const bool deserved =
      refusal == message.due_refusal || (refusal == pb::REASON_EXPIRED && message.expires) ||
      (refusal == pb::REASON_RETAINED_FULL && message.retain && (!message.clears || refuses_clears));
  require(deserved, message, " was refused as ", reason_name(refusal));
  require(!message.logged || message.enqueued_at_ms < excuses[message.stream->partition].logged_again,
          message, " is in the log, and was refused");
}

void Ledger::check_gaps_were_reported() const {
  for (const Stream& stream : streams_) {
    // The worker learns of a gap only from the stream's next message.
    for (std::uint64_t number = 1; number < stream.last_logged; ++number) {
      const Sent& message = stream.messages[number - 1];
      require(message.logged || message.lost_at_ms == 0 || message.gap_reported ||
                  message.refusal != pb::REASON_UNSPECIFIED || !message.receipted,
              message, " was lost by the store, and no gap was reported");
    }
  }
}

std::uint64_t Ledger::revoked_at_ms(const std::string& client) const {
  const auto found = revoked_at_ms_.find(client);
  return found == revoked_at_ms_.end() ? kNever : found->second;
}

std::map<std::size_t, std::vector<const Sent*>> Ledger::last_retained() const {
  std::map<std::size_t, std::vector<const Sent*>> by_topic;
  for (const Log& log : logs_) {
    for (const Logged& logged : log.messages) {
      if (!logged.retained) continue;
      std::vector<const Sent*>& last = by_topic[logged.message->topic->index];
      if (!last.empty() && last.back()->stream->partition == logged.message->stream->partition)
        last.pop_back();
      last.push_back(logged.message);
    }
  }
  return by_topic;
}

std::uint64_t Ledger::events(const std::string& topic) const {
  const auto found = events_.find(topic);
  return found == events_.end() ? 0 : found->second;
}

}  // namespace edgeseal::sim
