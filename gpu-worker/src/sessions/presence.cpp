#include "sessions/presence.hpp"

#include "store/values.hpp"

namespace edgeseal {
namespace {

constexpr std::uint64_t kGraceMs = 5000;

}  // namespace

void Presence::load(store::Caller& caller, const Directory& directory, std::function<void()> then) {
  const auto restore = [this, &directory](const std::string& name, const pb::Presence& presence) {
    const ClientPtr client = directory.find(name);
    if (!client || !client->may_own(presence.client_id()))
      return transaction_.erase(transaction_.keys().presence, name);
    if (!presence.online()) return;
    online_.emplace(name, presence.client_id());
    expect_back(name);
  };
  scan_values<pb::Presence>(context_, caller, transaction_.keys().presence, restore, std::move(then));
}

void Presence::arrived(const Client& client) {
  const std::string& name = client.record.name();
  due_back_at_ms_.erase(name);
  const auto [entry, added] = online_.try_emplace(name);
  if (added) events_.presence(name, true);
  if (entry->second != client.record.id()) store(name, entry->second = client.record.id(), true);
}

void Presence::left(const Client& client, bool expected_back) {
  const std::string& name = client.record.name();
  const auto entry = online_.find(name);
  if (entry == online_.end() || entry->second != client.record.id()) return;
  if (!expected_back) return go_offline(name);
  expect_back(name);
}

void Presence::expect_back(const std::string& name) {
  due_back_at_ms_[name] = context_.now.steady_ms + kGraceMs;
}

void Presence::tick() {
  std::vector<std::string> overdue;
  for (const auto& [name, due_ms] : due_back_at_ms_) {
    if (due_ms <= context_.now.steady_ms) overdue.push_back(name);
  }
  for (const std::string& name : overdue) go_offline(name);
}

void Presence::go_offline(const std::string& name) {
  store(name, online_.at(name), false);
  events_.presence(name, false);
  due_back_at_ms_.erase(name);
  online_.erase(name);
}

void Presence::store(const std::string& name, const std::string& client_id, bool online) {
  pb::Presence presence;
  presence.set_client_id(client_id);
  presence.set_online(online);
  presence.set_since_ms(context_.now.wall_ms);
  transaction_.put(transaction_.keys().presence, name, presence);
}

}  // namespace edgeseal
