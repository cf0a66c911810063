#include "ingest/streams.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "store/values.hpp"

namespace edgeseal {
namespace {

constexpr std::uint64_t kRememberMs = 30 * Settings::kDayMs;

std::string field_of(std::string client_id, std::uint64_t stream) {
  append_number(client_id, stream);
  return client_id;
}

}  // namespace

Placement place(StreamState& state, std::uint64_t number, std::uint64_t lowest) {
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

pb::Reason refusal_of(const StreamState& state, std::uint64_t number) {
  const auto found =
      std::partition_point(state.refusals().begin(), state.refusals().end(),
                           [&](const pb::Refusal& refusal) { return refusal.last() < number; });
  return found != state.refusals().end() && found->first() <= number ? found->reason()
                                                                     : pb::REASON_UNSPECIFIED;
}

void Streams::load(store::Caller& caller, const Directory& directory, std::function<void()> then) {
  std::unordered_set<std::string> ids;
  for (const auto& [name, client] : directory.all()) {
    if (!client->revoked()) ids.insert(client->record.id());
  }
  const auto restore = [this, ids = std::move(ids)](const std::string& field, const StreamState& state) {
    const std::string client_id = field.substr(0, field.size() - contract::kStreamBytes);
    // A quarantined record has no id, so any stream may be that client's.
    if (!ids.contains(client_id) && !ids.contains(""))
      return transaction_.erase(transaction_.keys().streams, field);
    OfClient& client = clients_[client_id];
    client.streams[read_number<std::uint64_t>(field, client_id.size())].state = state;
    client.last_used_ms = std::max(client.last_used_ms, state.used_at_ms());
  };
  scan_values<StreamState>(context_, caller, transaction_.keys().streams, restore,
                           [this, then = std::move(then)] {
                             forget_old();
                             then();
                           });
}

std::uint64_t Streams::last_number(std::string_view client_id, std::uint64_t stream) const {
  const auto client = clients_.find(client_id);
  if (client == clients_.end()) return 0;
  const auto found = client->second.streams.find(stream);
  return found == client->second.streams.end() ? 0 : found->second.state.number();
}

StreamState& Streams::use(const std::string& client_id, std::uint64_t stream) {
  auto& [streams, last_used_ms] = clients_[client_id];
  if (streams.size() >= context_.settings.streams && !streams.contains(stream)) {
    const auto oldest = std::min_element(streams.begin(), streams.end(), [](const auto& a, const auto& b) {
      return a.second.state.used_at_ms() < b.second.state.used_at_ms();
    });
    erase(client_id, oldest->first);
    streams.erase(oldest);
  }
  Stream& entry = streams[stream];
  if (std::exchange(entry.changed, true)) return entry.state;
  changed_.emplace_back(client_id, stream);
  // Later than the client's other streams, even if the clock has been set back.
  const bool was_last = entry.state.used_at_ms() == last_used_ms;
  last_used_ms = std::max(context_.now.wall_ms, last_used_ms + (was_last ? 0 : 1));
  entry.state.set_used_at_ms(last_used_ms);
  return entry.state;
}

void Streams::flush() {
  for (const auto& [client_id, stream] : changed_) {
    const auto client = clients_.find(client_id);
    if (client == clients_.end()) continue;
    const auto entry = client->second.streams.find(stream);
    if (entry == client->second.streams.end()) continue;
    entry->second.changed = false;
    transaction_.put(transaction_.keys().streams, field_of(client_id, stream), entry->second.state);
  }
  changed_.clear();
}

void Streams::forget(const std::string& client_id) {
  const auto client = clients_.extract(client_id);
  if (!client) return;
  for (const auto& entry : client.mapped().streams) erase(client_id, entry.first);
}

void Streams::forget_old() {
  for (auto& client : clients_) {
    std::erase_if(client.second.streams, [&](const auto& entry) {
      const bool old = entry.second.state.used_at_ms() + kRememberMs < context_.cautious_wall_ms;
      if (old) erase(client.first, entry.first);
      return old;
    });
  }
}

void Streams::erase(const std::string& client_id, std::uint64_t stream) {
  transaction_.erase(transaction_.keys().streams, field_of(client_id, stream));
}

}  // namespace edgeseal
