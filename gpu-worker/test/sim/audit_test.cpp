// The audit trail's way from the outboxes into the log.
#include "scenario.hpp"

namespace edgeseal::sim {
namespace {

using contract::keys::kSharedAudit;

TEST(Audit, EachEntryIsLoggedOnceWhereverItsWorkerFails) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    World world(seed, {.nodes = 1 + seed % 3, .partitions = 3});
    Random& random = world.timeline.random;
    std::vector<std::string> topics;
    for (int round = 0; round < 40; ++round) {
      for (const std::string_view outbox : {kSharedAudit, std::string_view(keys_of(round % 3).audit)})
        world.console.audit(outbox, topics.emplace_back("$audit/test/" + std::to_string(topics.size())));
      Worker& worker = world.workers[random.between(0, 1)];
      if (random.one_in(2)) {
        worker.after_next_commit = [&worker] { worker.crash(); };
      } else {
        worker.lose_connection(world.cluster.node_of(kSharedAudit));
      }
      world.run_for(random.between(1, 3000));
      for (Worker& each : world.workers) each.start();
    }
    for (Worker& each : world.workers) each.after_next_commit = nullptr;
    world.run_until("the outboxes are empty", 30'000, [&] {
      return world.stored(&PartitionKeys::audit) == 0 &&
             world.cluster.node_of(kSharedAudit).model.hash(kSharedAudit).empty();
    });
    world.finish();
    for (const std::string& topic : topics)
      ASSERT_EQ(world.ledger.events(topic), 1) << topic << ", seed " << seed;
  }
}

}  // namespace
}  // namespace edgeseal::sim
