// A whole system in one process: real cores, and models of everything else.
#pragma once

#include "console.hpp"
#include "store/keys.hpp"
#include "worker.hpp"

namespace edgeseal::sim {

struct Shape {
  std::size_t nodes = 1;
  std::uint32_t partitions = 4;
  std::size_t workers = 2;
  std::size_t gateways = 2;
  std::uint64_t node_bytes = 0;  // zero is no limit
  Settings settings{};
};

class World {
 public:
  // Starts the workers and the gateways.
  World(std::uint64_t seed, Shape shape, bool tracing = false);

  // Adds it to the store, and starts it.
  Client& add_client(const std::string& name, const std::string& role = "app");
  // Adds a client whose name begins with `prefix` and falls in that partition.
  Client& add_client_in(std::uint32_t partition, const std::string& prefix, const std::string& role = "app");

  void run_for(std::uint64_t duration_ms) { timeline.run_for(duration_ms); }
  // A promise is broken if it takes longer.
  void run_until(std::string_view what, std::uint64_t within_ms, const std::function<bool()>& happened);
  // Runs until every client has its receipts and its deliveries, and every worker is ready.
  void drain(std::uint64_t within_ms = 60'000);
  // Drains, and then checks what can be checked only at rest.
  void finish();

  // The number of fields in one of each partition's hashes.
  [[nodiscard]] std::size_t stored(std::string PartitionKeys::*key);

  const Shape shape;
  Timeline timeline;
  const crypto::Key master_key = crypto::random_key();
  Ledger ledger{timeline, master_key, shape.partitions};
  Cluster cluster{timeline, ledger, shape.nodes, shape.partitions};
  Console console{timeline, ledger, cluster, master_key};
  std::deque<Worker> workers;
  std::deque<Gateway> gateways;
  std::deque<Client> clients;

 private:
  std::string outstanding();
};

}  // namespace edgeseal::sim
