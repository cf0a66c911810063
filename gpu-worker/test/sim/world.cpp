#include "world.hpp"

namespace edgeseal::sim {

World::World(std::uint64_t seed, Shape shape, bool tracing)
    : shape(std::move(shape)), timeline(seed, tracing) {
  for (Node& node : cluster.nodes) node.model.set_limit(this->shape.node_bytes);
  while (gateways.size() < this->shape.gateways) gateways.emplace_back(timeline, cluster).start();
  while (workers.size() < this->shape.workers)
    workers.emplace_back(timeline, cluster, this->shape.settings, master_key, workers.size()).start();
}

Client& World::add_client(const std::string& name, const std::string& role) {
  Client& client = clients.emplace_back(timeline, ledger, gateways, console.add_client(name, role));
  timeline.trace(name, " is in partition ", client.identity.partition);
  client.start();
  return client;
}

Client& World::add_client_in(std::uint32_t partition, const std::string& prefix, const std::string& role) {
  std::size_t suffix = 0;
  while (cluster.partition_of(join(prefix, '-', suffix)) != partition) ++suffix;
  return add_client(join(prefix, '-', suffix), role);
}

void World::run_until(std::string_view what, std::uint64_t within_ms, const std::function<bool()>& happened) {
  const std::uint64_t deadline_ms = timeline.now_ms() + within_ms;
  while (!happened()) {
    require(timeline.now_ms() < deadline_ms, "not within ", within_ms, " ms: ", what);
    run_for(10);
  }
}

std::string World::outstanding() {
  if (console.revoking()) return "a revocation is not confirmed";
  for (const Worker& worker : workers) {
    if (worker.running() && !worker.ready()) return join("worker ", worker.index, " is not ready");
  }
  for (Client& client : clients) {
    if (std::string waiting = client.outstanding(); !waiting.empty()) return waiting;
  }
  return "";
}

void World::drain(std::uint64_t within_ms) {
  const std::uint64_t deadline_ms = timeline.now_ms() + within_ms;
  for (std::string waiting; !(waiting = outstanding()).empty(); run_for(200))
    require(timeline.now_ms() < deadline_ms, "no progress: after ", within_ms, " ms without faults, ",
            waiting);
}

void World::finish() {
  drain();
  // A newcomer can connect, and is given every retained message.
  add_client("inspector").subscribe("#", false, 1000);
  // The ledger does not know how many retained messages are due, so wait until deliveries stop.
  for (std::uint64_t before = kNever, now = 0; before != now;) {
    drain();
    run_for(2000);
    before = std::exchange(now, 0);
    for (const Client& client : clients) now += client.deliveries();
  }
  drain();
  for (Client& client : clients) client.check_retained();
  ledger.check_gaps_were_reported();
  run_until("the store frees the deliveries that are acknowledged", 10'000,
            [this] { return stored(&PartitionKeys::parcels) + stored(&PartitionKeys::labels) == 0; });
}

std::size_t World::stored(std::string PartitionKeys::*key) {
  std::size_t fields = 0;
  for (std::uint32_t partition = 0; partition < shape.partitions; ++partition)
    fields += cluster.node_of(partition).model.hash(keys_of(partition).*key).size();
  return fields;
}

}  // namespace edgeseal::sim
