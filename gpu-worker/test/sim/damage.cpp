#include "damage.hpp"

#include <algorithm>

namespace edgeseal::sim {
namespace {

// A client's record, its presence, a retained message, a hold and a log's head excuse nothing.
void excuse(World& world, const PartitionKeys& keys, std::string_view key, std::string_view field,
            std::uint64_t until_ms) {
  Excuses& excuses = world.ledger.excuses[keys.partition];
  const auto extend = [until_ms](std::uint64_t& excused_ms) { excused_ms = std::max(excused_ms, until_ms); };
  if (key == keys.marks) extend(excuses.logged_again);
  if (key == keys.cursors || field == kRoutedField) extend(excuses.delivered_again);
  if (key == keys.parcels) extend(excuses.reported_lost);
  // Nothing then says whose deliveries they were, so only the operator is told.
  if (key == keys.labels) {
    extend(excuses.never_delivered);
    extend(excuses.delivered_again);
  }
  if (key == keys.subscriptions) {
    extend(excuses.never_delivered);
    extend(excuses.delivered_again);
    extend(excuses.reported_lost);
    excuses.subscriptions_lost = true;
  }
  if (key == keys.parcels || key == keys.labels || key == keys.subscriptions || field == kRoutedField)
    extend(world.ledger.retained_in_doubt_until_ms);
}

}  // namespace

Action damage(Node& node, std::string_view key, const std::string& field) {
  const std::string sound = node.model.get(key, field);
  std::string damaged = sound;
  damaged.back() = static_cast<char>(damaged.back() ^ 1);
  node.model.put(key, field, damaged);
  return [&node, key, field, sound, damaged] {
    if (node.model.get(key, field) == damaged) node.model.put(key, field, sound);
  };
}

Action damage_a_value(World& world, std::uint64_t felt_until_ms) {
  Random& random = world.timeline.random;
  const PartitionKeys& keys = keys_of(random.below(world.shape.partitions));
  Node& node = world.cluster.node_of(keys.partition);
  const std::array hashes{&keys.clients,  &keys.clients, &keys.marks,  &keys.presence,
                          &keys.retained, &keys.holds,   &keys.state,  &keys.state,
                          &keys.cursors,  &keys.parcels, &keys.labels, &keys.subscriptions};
  const std::string& key = *random.pick(hashes);
  std::vector<std::string> fields;
  for (const auto& [field, value] : node.model.hash(key)) {
    if (key != keys.state || field == kHeadField || field == kRoutedField || field == kMarkedField)
      fields.push_back(field);
  }
  if (fields.empty()) return [] {};
  const std::string& field = random.pick(fields);
  if (!world.console.opens(node, key, field)) return [] {};
  world.timeline.trace("fault: ", key, ' ', key == keys.state || key == keys.clients ? field : to_hex(field),
                       " is damaged");
  excuse(world, keys, key, field, felt_until_ms);
  return damage(node, key, field);
}

}  // namespace edgeseal::sim
