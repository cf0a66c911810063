#include "ingest/streams.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "store/values.hpp"

namespace edgeseal {
namespace {

constexpr std::uint64_t kRememberMs = 30 * Settings::kDayMs;
// These bound the part of the log that a load must read.
constexpr std::uint64_t kCheckpointMs = 30'000;
constexpr std::uint64_t kCheckpointBytes = 4 * Settings::kMiB;

std::string field_of(std::string client_id, std::uint64_t stream) {
  append_number(client_id, stream);
  return client_id;
}

}  // namespace

Placement place(pb::Mark& state, std::uint64_t number, std::uint64_t lowest) {
  if (number <= state.number()) return {Placement::Kind::duplicate};
  const std::uint64_t expected = std::max(state.number() + 1, lowest);
  if (number != expected) return {Placement::Kind::out_of_order};
  const std::uint64_t skipped = expected - state.number() - 1;
  state.set_number(number);

  int heard = 0;
  while (heard < state.refusals_size() && state.refusals(heard).last() < lowest) ++heard;
  if (heard > 0) state.mutable_refusals()->DeleteSubrange(0, heard);
  return {Placement::Kind::next, skipped};
}

void add_refusal(Refusals& refusals, std::uint64_t number, pb::Reason reason) {
  const auto last = refusals.rbegin();
  if (!refusals.empty() && last->reason() == reason && last->last() + 1 == number)
    return last->set_last(number);
  pb::Refusal& refusal = *refusals.Add();
  refusal.set_first(number);
  refusal.set_last(number);
  refusal.set_reason(reason);
}

pb::Reason refusal_of(const pb::Mark& state, std::uint64_t number) {
  const auto found =
      std::partition_point(state.refusals().begin(), state.refusals().end(),
                           [&](const pb::Refusal& refusal) { return refusal.last() < number; });
  return found != state.refusals().end() && found->first() <= number ? found->reason()
                                                                     : pb::REASON_UNSPECIFIED;
}

void Streams::load(store::Caller& caller, const Directory& directory, std::string_view marked,
                   std::function<void()> then) {
  // If it does not open, the whole log is read.
  if (pb::LogPosition stored;
      open_value(context_, stored, {transaction_.keys().state, kMarkedField}, marked) != Found::absent)
    marked_ = LogPosition::of(stored);

  std::unordered_set<std::string> ids;
  for (const auto& [name, client] : directory.all()) {
    if (!client->revoked()) ids.insert(client->record.id());
  }
  const auto restore = [this, ids = std::move(ids)](const std::string& field, const pb::Mark& state) {
    const std::string client_id = field.substr(0, field.size() - contract::kStreamBytes);
    // A quarantined record has no id, so any stream may be that client's.
    if (!ids.contains(client_id) && !ids.contains(""))
      return transaction_.erase(transaction_.keys().marks, field);
    OfClient& client = clients_[client_id];
    client.streams[read_number<std::uint64_t>(field, client_id.size())].state = state;
    client.last_used_ms = std::max(client.last_used_ms, state.used_at_ms());
  };
  scan_values<pb::Mark>(context_, caller, transaction_.keys().marks, restore,
                        [this, &caller, then = std::move(then)] {
                          recover(caller, [this, then] {
                            forget_old();
                            then();
                          });
                        });
}

void Streams::recover(store::Caller& caller, std::function<void()> then) {
  if (!marked_) return then();
  checkpoint_due_ = true;
  // Not through the directory, which does not know the id of a client whose record is quarantined.
  const auto by_sender = std::make_shared<std::unordered_multimap<std::string, Field>>();
  for (const auto& [client_id, client] : clients_) {
    for (const auto& [id, stream] : client.streams)
      by_sender->emplace(field_of(stream.state.sender(), id), field_of(client_id, id));
  }
  const auto replay = [this, by_sender](const store::Commit::Entry& entry) {
    pb::LogBatch batch;
    open_or_skip(context_, batch, {transaction_.keys().log, entry.id.text()}, entry.value);
    for (const pb::Record& record : batch.records()) {
      for (auto [each, end] = by_sender->equal_range(record.sender() + record.stream()); each != end;
           ++each) {
        Stream& stream = *find(each->second);
        pb::Mark& state = stream.state;
        if (entry.id.sequence <= state.log_sequence() || record.number() <= state.number()) continue;
        state.set_number(record.number());
        state.set_used_at_ms(std::max(state.used_at_ms(), record.received_at_ms()));
        if (!std::exchange(stream.changed, true)) changed_.push_back(each->second);
      }
    }
  };
  caller.scan_log(transaction_.partition(), *marked_, replay, [this, then = std::move(then)] {
    for (auto& [client_id, client] : clients_) {
      for (const auto& [id, stream] : client.streams)
        client.last_used_ms = std::max(client.last_used_ms, stream.state.used_at_ms());
    }
    then();
  });
}

Streams::Stream* Streams::find(std::string_view field) {
  const std::size_t id_bytes = field.size() - contract::kStreamBytes;
  const auto client = clients_.find(field.substr(0, id_bytes));
  if (client == clients_.end()) return nullptr;
  const auto found = client->second.streams.find(read_number<std::uint64_t>(field, id_bytes));
  return found == client->second.streams.end() ? nullptr : &found->second;
}

std::uint64_t Streams::last_number(std::string_view client_id, std::uint64_t stream) const {
  const auto client = clients_.find(client_id);
  if (client == clients_.end()) return 0;
  const auto found = client->second.streams.find(stream);
  return found == client->second.streams.end() ? 0 : found->second.state.number();
}

pb::Mark& Streams::use(const pb::ClientRecord& record, std::uint64_t id) {
  auto& [field, client, stream] = last_used_;
  if (stream == nullptr || !field.starts_with(record.id()) ||
      read_number<std::uint64_t>(field, field.size() - contract::kStreamBytes) != id) {
    client = &clients_[record.id()];
    if (client->streams.size() >= context_.settings.streams && !client->streams.contains(id)) {
      const auto oldest = std::ranges::min_element(
          client->streams, {}, [](const auto& entry) { return entry.second.state.used_at_ms(); });
      erase(record.id(), oldest->first);
      client->streams.erase(oldest);
    }
    stream = &client->streams[id];
    append_number(field = record.id(), id);
  }
  pb::Mark& state = stream->state;
  if (!std::exchange(stream->changed, true)) changed_.push_back(field);
  // A load looks in the log only for the streams that it knows of.
  if (state.sender().empty()) {
    state.set_sender(record.name());
    store_last_used();
  }
  // Later than the client's other streams, even if the clock has been set back.
  const bool was_last = state.used_at_ms() == client->last_used_ms;
  client->last_used_ms = std::max(context_.now.wall_ms, client->last_used_ms + (was_last ? 0 : 1));
  state.set_used_at_ms(client->last_used_ms);
  return state;
}

void Streams::store_last_used() {
  if (!std::exchange(last_used_.stream->urgent, true)) urgent_.push_back(last_used_.field);
}

void Streams::flush() {
  unmarked_bytes_ += transaction_.log_bytes();
  for (const Field& field : std::exchange(urgent_, {})) {
    if (Stream* const stream = find(field)) store(field, *stream);
  }
  const std::string_view state_key = transaction_.keys().state;
  if (std::exchange(checkpoint_due_, false) || unmarked_bytes_ >= most_unmarked_bytes()) {
    for (const Field& field : std::exchange(changed_, {})) {
      Stream* const stream = find(field);
      if (stream != nullptr && std::exchange(stream->changed, false)) store(field, *stream);
    }
    if (std::exchange(marked_, std::nullopt)) transaction_.erase(state_key, kMarkedField);
    unmarked_bytes_ = 0;
  } else if (!marked_ && !changed_.empty()) {
    marked_ = transaction_.durable_head();
    marked_at_ms_ = context_.now.steady_ms;
    transaction_.put(state_key, kMarkedField, marked_->encoded());
  }
}

void Streams::store(const Field& field, Stream& stream) {
  stream.urgent = false;
  stream.state.set_log_sequence(transaction_.head().sequence);
  transaction_.put(transaction_.keys().marks, field, stream.state);
}

// A log cannot be trimmed past the checkpoint, so that must stay well within the log's share.
std::uint64_t Streams::most_unmarked_bytes() const {
  const std::uint64_t all_logs =
      std::min(context_.settings.log_bytes, context_.budget.node_of(transaction_.partition()).log_limit());
  return std::min(kCheckpointBytes, all_logs / context_.partitions / 8);
}

void Streams::tick() {
  // Each partition waits a different time, so that a fleet's streams are not all stored in one step.
  const std::uint64_t longest_ms = std::min(kCheckpointMs, context_.settings.log_age_ms / 2);
  const std::uint64_t wait_ms = longest_ms - longest_ms / 2 * transaction_.partition() / context_.partitions;
  checkpoint_due_ |= marked_ && context_.now.steady_ms - marked_at_ms_ >= wait_ms;
}

void Streams::forget(const std::string& client_id) {
  const auto client = clients_.extract(client_id);
  if (!client) return;
  for (const auto& entry : client.mapped().streams) erase(client_id, entry.first);
}

void Streams::forget_old() {
  for (auto& client : clients_) {
    std::erase_if(client.second.streams, [&](const auto& entry) {
      const std::uint64_t used_at_ms = entry.second.state.used_at_ms();
      // A client's latest stream stays, so that it may sleep for any time and then go on with it.
      const bool old =
          used_at_ms < client.second.last_used_ms && used_at_ms + kRememberMs < context_.cautious_wall_ms;
      if (old) erase(client.first, entry.first);
      return old;
    });
  }
}

void Streams::erase(const std::string& client_id, std::uint64_t stream) {
  last_used_.stream = nullptr;
  transaction_.erase(transaction_.keys().marks, field_of(client_id, stream));
}

}  // namespace edgeseal
