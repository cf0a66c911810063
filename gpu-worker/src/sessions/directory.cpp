#include "sessions/directory.hpp"

#include <algorithm>

#include "sessions/enrolment_audit.hpp"
#include "store/values.hpp"

namespace edgeseal {
namespace {

bool is_name(std::string_view text) {
  const auto allowed = [](char c) { return c > ' ' && c <= '~' && c != '/' && c != '+' && c != '#'; };
  return !text.empty() && text.size() <= contract::kNameBytes &&
         std::all_of(text.begin(), text.end(), allowed);
}

}  // namespace

pb::Reason Client::judge(std::string_view secret, std::uint64_t now_ms) const {
  if (revoked() || expired(now_ms)) return pb::REASON_REVOKED;
  if (crypto::equal_in_constant_time(secret, record.secret())) {
    if (record.state() == pb::CLIENT_STATE_PENDING) return pb::REASON_AWAITING_APPROVAL;
    const bool too_late =
        record.state() == pb::CLIENT_STATE_INVITED && now_ms >= record.invite_expires_at_ms();
    return too_late ? pb::REASON_INVITE_EXPIRED : pb::REASON_UNSPECIFIED;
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

void Directory::load(std::function<void()> then) {
  caller_.scan(
      keys_.clients, [this](const std::string& name, const std::string& sealed) { update(name, sealed); },
      [this, then = std::move(then)] {
        loaded_ = true;
        changed_.clear();
        // Only now, since a role is stored before any record that names it.
        roles_ticket_ = roles_.refresh();
        then();
      });
}

void Directory::reload(const pb::Change& change) {
  hinted_.insert(change.clients().begin(), change.clients().end());
  if (change.roles()) roles_ticket_ = roles_.refresh_changed();
  if (!reading_) read_hinted();
}

void Directory::read_again(const std::string& name) {
  hinted_.insert(name);
  if (!reading_) read_hinted();
}

void Directory::read_hinted() {
  constexpr std::size_t kNamesPerRead = 1000;
  std::vector<std::string> names;
  while (!hinted_.empty() && names.size() < kNamesPerRead)
    names.push_back(std::move(hinted_.extract(hinted_.begin()).value()));
  reading_ = !names.empty();
  if (!reading_) return;
  caller_.ask(store::Get{keys_.clients, names}, [this, names](store::Get::Answer& answer) {
    for (std::size_t i = 0; i < names.size(); ++i) update(names[i], answer.values[i]);
    // A record may be newer than its hint, and name a role whose own hint is still to come.
    const auto lacks_role = [&](const ClientPtr& client) { return !roles_.has(client->record.role()); };
    if (std::any_of(changed_.begin(), changed_.end(), lacks_role)) roles_ticket_ = roles_.refresh();
    read_hinted();
  });
}

void Directory::update(const std::string& name, const std::string& sealed) {
  ClientPtr client = find(name);
  if (client && client->sealed == sealed) return;
  pb::ClientRecord record;
  const Found found = open_value(context_, record, {keys_.clients, name}, sealed);
  if (client && found != Found::unreadable) {
    // The record was unreadable when the partition was loaded, so all that is stored under its name was kept,
    // whoever it belonged to. Failing loads the partition again, now with the client's id.
    if (loaded_ && client->record.id().empty()) return caller_.fail("a quarantined record was put right");
    if (record.id() != client->record.id()) {
      client->record.set_state(pb::CLIENT_STATE_REVOKED);
      client->quarantined = false;
      clients_.erase(name);
      changed_.push_back(std::exchange(client, nullptr));
    }
  }
  if (found == Found::absent) return;
  if (!client) {
    client = clients_[name] = std::make_shared<Client>();
    client->record.set_name(name);
  }
  // Only in memory: no worker writes a pending record back.
  if (record.state() == pb::CLIENT_STATE_PENDING) record.set_secret(record.pending_secret());
  if (found == Found::readable) client->record = std::move(record);
  // A field that no client could be named is no topic level either.
  if (found == Found::unreadable && !client->quarantined && is_name(name)) events_.quarantined(name);
  client->quarantined = found == Found::unreadable;
  client->sealed = sealed;
  client->forget_grants();
  changed_.push_back(std::move(client));
}

ClientPtr Directory::find(std::string_view name) const {
  const auto found = clients_.find(name);
  return found == clients_.end() ? nullptr : found->second;
}

void Directory::rotate(const ClientPtr& client, const crypto::Key& next_secret,
                       std::function<void(bool)> then) {
  const std::uint64_t now_ms = context_.now.wall_ms;
  pb::ClientRecord record = client->record;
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

  const bool enrols = client->record.state() == pb::CLIENT_STATE_INVITED;
  pb::Change change;
  change.add_clients(record.name());
  change.set_audit(enrols);
  const std::string sealed = context_.vault.seal({keys_.clients, record.name()}, record.SerializeAsString());
  store::SwapClient swap{keys_.partition, record.name(), client->sealed, sealed, change.SerializeAsString()};
  if (enrols) std::tie(swap.audit_field, swap.audit) = seal_enrolment(context_, keys_.audit, record.name());
  caller_.ask(std::move(swap), [this, client, before = client->sealed, sealed,
                                then = std::move(then)](store::SwapClient::Answer& answer) {
    // A later change, such as a revocation, may have been read already.
    if (answer.swapped && client->sealed == before && !client->revoked())
      update(client->record.name(), sealed);
    // Not every writer leaves a hint, and with the old bytes every later swap would fail too.
    if (!answer.swapped) read_again(client->record.name());
    then(answer.swapped);
  });
}

void Directory::create(const pb::ClientRecord& record, std::function<void()> then) {
  pb::Change change;
  change.add_clients(record.name());
  change.set_audit(true);
  store::SwapClient swap{keys_.partition, record.name(), "",
                         context_.vault.seal({keys_.clients, record.name()}, record.SerializeAsString()),
                         change.SerializeAsString()};
  std::tie(swap.audit_field, swap.audit) = seal_group_enrolment(context_, keys_.audit, record);
  context_.budget.node_of(keys_.partition).committed_bytes += swap.after.size() + swap.audit.size();
  caller_.ask(std::move(swap),
              [this, name = record.name(), then = std::move(then)](store::SwapClient::Answer&) {
                read_again(name);
                then();
              });
}

}  // namespace edgeseal
