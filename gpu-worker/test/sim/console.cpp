#include "console.hpp"

#include "store/format.hpp"
#include "store/keys.hpp"

namespace edgeseal::sim {
namespace {

constexpr std::string_view kSinkField = "sink:simulated";
constexpr std::uint64_t kSinkEveryMs = 300;
constexpr std::uint64_t kRevokeAgainMs = 500;

}  // namespace

Console::Console(Timeline& timeline, Ledger& ledger, Cluster& cluster, const crypto::Key& master_key)
    : timeline_(timeline), ledger_(ledger), cluster_(cluster), vault_(master_key) {
  cluster.node_of(contract::keys::kFormat).run(create_format(vault_, cluster.partitions));
}

Client::Identity Console::add_client(const std::string& name, const std::string& role) {
  Client::Identity identity{name, cluster_.partition_of(name), crypto::random_key(), es_suite_at(0)};
  pb::ClientRecord record;
  record.set_id(crypto::random_bytes(16));
  record.set_name(name);
  record.set_state(pb::CLIENT_STATE_ACTIVE);
  record.set_role(role);
  record.set_suite(identity.suite->id);
  record.set_secret(std::string(identity.secret.view()));
  record.set_fixed_secret(true);
  swap(record, "");
  return identity;
}

void Console::put_role(const std::string& name, const std::string& filter) {
  pb::Role role;
  role.add_publish(filter);
  put_shared(contract::keys::kRoles, name, role);
  announce_roles();
}

void Console::put_group(const pb::Group& group, bool announced) {
  put_shared(contract::keys::kGroups, group.name(), group);
  if (announced) announce_roles();
}

void Console::put_page_title(const std::string& role, const std::string& title) {
  pb::PageSettings settings;
  settings.set_title(title);
  put_shared(contract::keys::kPages, "role/" + role, settings);
  announce_roles();
}

void Console::put_shared(std::string_view key, const std::string& field, const Message& value) {
  cluster_.node_of(key).model.put(key, field, vault_.seal({key, field}, value.SerializeAsString()));
}

void Console::announce_roles() {
  pb::Change change;
  change.set_roles(true);
  for (std::uint32_t partition = 0; partition < cluster_.partitions; ++partition)
    cluster_.node_of(partition).append(keys_of(partition).changes, change.SerializeAsString());
}

std::optional<pb::ClientRecord> Console::record_of(const std::string& name) {
  const std::string& key = keys_of(cluster_.partition_of(name)).clients;
  const auto plaintext = vault_.open({key, name}, cluster_.node_of(key).model.get(key, name));
  pb::ClientRecord record;
  if (!plaintext || !parse(record, *plaintext)) return std::nullopt;
  return record;
}

void Console::approve(const std::string& name) {
  const std::string& key = keys_of(cluster_.partition_of(name)).clients;
  pb::ClientRecord record = record_of(name).value_or(pb::ClientRecord{});
  require(record.state() == pb::CLIENT_STATE_PENDING, name, " does not await approval");
  record.set_state(pb::CLIENT_STATE_ACTIVE);
  record.mutable_secret()->swap(*record.mutable_pending_secret());
  swap(record, cluster_.node_of(key).model.get(key, name));
}

void Console::swap(const pb::ClientRecord& record, const std::string& before) {
  const std::uint32_t partition = cluster_.partition_of(record.name());
  pb::Change change;
  change.add_clients(record.name());
  const std::string after =
      vault_.seal({keys_of(partition).clients, record.name()}, record.SerializeAsString());
  cluster_.node_of(partition).run(
      store::SwapClient{partition, record.name(), before, after, change.SerializeAsString()});
}

void Console::audit(std::string_view outbox, const std::string& topic) {
  pb::AuditBatch batch;
  pb::Content& entry = *batch.add_entries();
  entry.set_topic(topic);
  entry.set_payload("{}");
  cluster_.node_of(outbox).model.put(outbox, topic, vault_.seal({outbox, topic}, batch.SerializeAsString()));
  const std::optional<std::uint32_t> partition = partition_of_key(outbox);
  if (!partition) return;
  pb::Change change;
  change.set_audit(true);
  cluster_.node_of(outbox).append(keys_of(*partition).changes, change.SerializeAsString());
}

void Console::revoke(const std::string& name) {
  ++revoking_;
  try_to_revoke(name);
}

void Console::try_to_revoke(const std::string& name) {
  const Lifetime unconfirmed;
  timeline_.after(kRevokeAgainMs, unconfirmed, [this, name] { try_to_revoke(name); });
  const std::uint32_t partition = cluster_.partition_of(name);
  Node& node = cluster_.node_of(partition);
  const std::string before = node.model.get(keys_of(partition).clients, name);
  const auto plaintext = vault_.open({keys_of(partition).clients, name}, before);
  pb::ClientRecord record;
  if (!node.up() || !plaintext || !parse(record, *plaintext)) return;

  if (record.state() != pb::CLIENT_STATE_REVOKED) {
    pb::DeadSecret& dead = *record.add_dead_secrets();
    dead.set_secret(record.secret());
    dead.set_reason(pb::REASON_REVOKED);
    dead.set_died_at_ms(timeline_.wall_ms());
    record.clear_secret();
    record.set_state(pb::CLIENT_STATE_REVOKED);
  }
  swap(record, before);
  node.when_durable([this, name, unconfirmed] {
    unconfirmed.end();
    --revoking_;
    ledger_.revoked(name);
    timeline_.trace(name, " is revoked");
  });
}

void Console::start_sink() {
  for (std::uint32_t partition = 0; partition < cluster_.partitions; ++partition) run_sink(partition);
}

// Its cursor is its hold, so a failover takes both back together.
void Console::run_sink(std::uint32_t partition) {
  timeline_.after(kSinkEveryMs, [this, partition] { run_sink(partition); });
  const PartitionKeys& keys = keys_of(partition);
  Node& node = cluster_.node_of(partition);
  const std::string sealed = node.model.get(keys.holds, kSinkField);
  const auto plaintext = vault_.open({keys.holds, kSinkField}, sealed);
  pb::LogPosition hold;
  if (!node.up() || (!sealed.empty() && (sink_paused || !plaintext || !parse(hold, *plaintext)))) return;

  const auto survey = std::get<store::Survey::Answer>(node.run(store::Survey{partition}));
  require(survey.trimmed.sequence <= hold.sequence(), "log ", partition, " was trimmed through entry ",
          survey.trimmed.sequence, ", and a blocking sink had read only ", hold.sequence());
  const auto last = std::get<store::LastIds::Answer>(node.run(store::LastIds{{keys.log}}));
  node.model.put(keys.holds, kSinkField,
                 vault_.seal({keys.holds, kSinkField}, last.ids[0].encoded().SerializeAsString()));
}

}  // namespace edgeseal::sim
