#include "intake/marks.hpp"

#include <algorithm>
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

Placement place(pb::Mark& mark, std::uint64_t number, std::uint64_t lowest) {
  if (number <= mark.number()) return {Placement::Kind::duplicate};
  const std::uint64_t expected = std::max(mark.number() + 1, lowest);
  if (number != expected) return {Placement::Kind::out_of_order};
  const std::uint64_t skipped = expected - mark.number() - 1;
  mark.set_number(number);

  int heard = 0;
  while (heard < mark.refusals_size() && mark.refusals(heard).last() < lowest) ++heard;
  if (heard > 0) mark.mutable_refusals()->DeleteSubrange(0, heard);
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

pb::Reason refusal_of(const pb::Mark& mark, std::uint64_t number) {
  const auto found =
      std::partition_point(mark.refusals().begin(), mark.refusals().end(),
                           [&](const pb::Refusal& refusal) { return refusal.last() < number; });
  return found != mark.refusals().end() && found->first() <= number ? found->reason()
                                                                    : pb::REASON_UNSPECIFIED;
}

void Marks::load(redis::Client& redis, const std::function<bool(std::string_view)>& exists) {
  const std::string& key = transaction_.keys().marks;
  scan_values<pb::Mark>(context_, redis, key, [&](std::string_view field, const pb::Mark& mark) {
    const std::string_view client_id = field.substr(0, field.size() - contract::kStreamBytes);
    if (!exists(client_id)) return transaction_.erase(key, field);
    clients_[std::string(client_id)][read_number<std::uint64_t>(field, client_id.size())].mark = mark;
  });
}

pb::Mark& Marks::use(const std::string& client_id, std::uint64_t stream) {
  Streams& streams = clients_[client_id];
  if (streams.size() >= context_.settings.streams && !streams.contains(stream)) {
    const auto oldest = std::min_element(streams.begin(), streams.end(), [](const auto& a, const auto& b) {
      return a.second.mark.used_at_ms() < b.second.mark.used_at_ms();
    });
    erase(client_id, oldest->first);
    streams.erase(oldest);
  }
  Stream& entry = streams[stream];
  if (!std::exchange(entry.changed, true)) changed_.emplace_back(client_id, stream);
  entry.mark.set_used_at_ms(context_.now.wall_ms);
  return entry.mark;
}

void Marks::flush() {
  for (const auto& [client_id, stream] : changed_) {
    const auto client = clients_.find(client_id);
    if (client == clients_.end()) continue;
    const auto entry = client->second.find(stream);
    if (entry == client->second.end()) continue;
    entry->second.changed = false;
    transaction_.put(transaction_.keys().marks, field_of(client_id, stream), entry->second.mark);
  }
  changed_.clear();
}

void Marks::forget(const std::string& client_id) {
  const auto client = clients_.extract(client_id);
  if (!client) return;
  for (const auto& entry : client.mapped()) erase(client_id, entry.first);
}

void Marks::forget_old() {
  for (auto& client : clients_) {
    std::erase_if(client.second, [&](const auto& entry) {
      const bool old = entry.second.mark.used_at_ms() + kRememberMs < context_.now.wall_ms;
      if (old) erase(client.first, entry.first);
      return old;
    });
  }
}

void Marks::erase(const std::string& client_id, std::uint64_t stream) {
  transaction_.erase(transaction_.keys().marks, field_of(client_id, stream));
}

}  // namespace edgeseal
