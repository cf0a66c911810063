#include "sessions/directory.hpp"

#include "store/values.hpp"

namespace edgeseal {

pb::Reason Client::judge(std::string_view secret, std::uint64_t now_ms) const {
  if (revoked()) return pb::REASON_REVOKED;
  if (crypto::equal_in_constant_time(secret, record.secret())) {
    const bool expired =
        record.state() == pb::CLIENT_STATE_INVITED && now_ms >= record.invite_expires_at_ms();
    return expired ? pb::REASON_INVITE_EXPIRED : pb::REASON_UNSPECIFIED;
  }
  for (const pb::DeadSecret& dead : record.dead_secrets()) {
    if (crypto::equal_in_constant_time(secret, dead.secret()) && dead.reason() != pb::REASON_UNSPECIFIED) {
      return dead.reason();
    }
  }
  return pb::REASON_SECRET_REPLACED;
}

bool Client::must_rotate() const {
  return record.state() == pb::CLIENT_STATE_INVITED ||
         (record.rotation_requested() && !record.fixed_secret());
}

const Grants& Client::grants(const Roles& roles) {
  return grants_ ? *grants_ : grants_.emplace(roles.grants_for(record));
}

void Directory::load(redis::Client& redis) {
  std::vector<ClientPtr> changed;
  redis.scan_hash(keys_.clients,
                  [&](std::string_view name, std::string_view sealed) { update(name, sealed, changed); });
}

std::vector<ClientPtr> Directory::reload(redis::Client& redis, const std::vector<std::string>& names) {
  std::vector<ClientPtr> changed;
  if (names.empty()) return changed;
  redis::Command read("HMGET", keys_.clients);
  for (const std::string& name : names) read.add(name);
  const redis::Reply records = redis.run(std::move(read));
  for (std::size_t i = 0; i < names.size(); ++i) update(names[i], records[i].text(), changed);
  return changed;
}

void Directory::update(std::string_view name, std::string_view sealed, std::vector<ClientPtr>& changed) {
  ClientPtr client = find(name);
  if (client && client->sealed == sealed) return;
  pb::ClientRecord record;
  const bool present = open_value(context_, record, {keys_.clients, name}, sealed);
  if (client && (!present || record.id() != client->record.id())) {
    client->record.set_state(pb::CLIENT_STATE_REVOKED);
    clients_.erase(std::string(name));
    changed.push_back(std::move(client));
    client = nullptr;
  }
  if (!present) return;
  if (!client) client = clients_[std::string(name)] = std::make_shared<Client>();
  client->record = std::move(record);
  client->sealed = sealed;
  client->forget_grants();
  changed.push_back(std::move(client));
}

ClientPtr Directory::find(std::string_view name) const {
  const auto found = clients_.find(name);
  return found == clients_.end() ? nullptr : found->second;
}

redis::Command Directory::rotate(const Client& client, const crypto::Key& next_secret) {
  const std::uint64_t now_ms = context_.now.wall_ms;
  pb::ClientRecord record = client.record;
  pb::DeadSecret& dead = *record.add_dead_secrets();
  dead.set_secret(record.secret());
  dead.set_reason(record.state() == pb::CLIENT_STATE_INVITED ? pb::REASON_INVITE_USED
                                                             : pb::REASON_SECRET_REPLACED);
  dead.set_died_at_ms(now_ms);
  while (record.dead_secrets_size() > static_cast<int>(contract::kDeadSecrets) ||
         record.dead_secrets(0).died_at_ms() + contract::kDeadSecretMs < now_ms) {
    record.mutable_dead_secrets()->DeleteSubrange(0, 1);
  }
  record.set_secret(std::string(next_secret.view()));
  record.set_state(pb::CLIENT_STATE_ACTIVE);
  record.set_version(record.version() + 1);
  record.set_rotated_at_ms(now_ms);
  record.clear_invite_expires_at_ms();
  record.clear_rotation_requested();

  pb::Change change;
  change.add_clients(record.name());
  return redis::Command::script(contract::scripts::kSwapClients, keys_.clients, 2)
      .add(keys_.clients, keys_.changes, change.SerializeAsString(), record.name(), client.sealed,
           context_.vault.seal({keys_.clients, record.name()}, record.SerializeAsString()));
}

}  // namespace edgeseal
