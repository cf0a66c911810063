// What a failure of the store may cost, beyond what every seeded run checks.
#include "damage.hpp"
#include "scenario.hpp"
#include "seeded_run.hpp"

namespace edgeseal::sim {
namespace {

TEST(Failures, ADamagedRecordIsQuarantinedAndItsInboxKept) {
  World world(1, {});
  Client& victim = world.add_client_in(0, "victim");
  const DeliveryAudit& subscription = victim.subscribe("data/#", true, 10);
  Client& sender = world.add_client_in(0, "sender");
  world.drain();
  victim.crash();
  await_receipt(world, sender.publish({"data/before"}));

  const Action put_right = damage(world.cluster.nodes[0], keys_of(0).clients, victim.identity.name);
  for (Worker& worker : world.workers) worker.crash();
  world.workers[0].start();
  victim.start();
  await_receipt(world, sender.publish({"data/meanwhile"}), 10'000);
  world.run_for(10'000);
  EXPECT_FALSE(victim.online());
  EXPECT_EQ(TOTAL(world, quarantined), 1);
  EXPECT_EQ(world.ledger.events("$events/" + victim.identity.name + "/quarantined"), 1);

  put_right();
  world.finish();
  EXPECT_EQ(subscription.deliveries, 2);
  EXPECT_EQ(TOTAL(world, quarantined), 0);
}

TEST(Failures, ASubscriptionThatIsPutRightAfterItsReplacementDoesNotLinger) {
  World world(1, {.partitions = 1, .workers = 1});
  Client& client = world.add_client("subscriber");
  const DeliveryAudit& subscription = client.subscribe("data/#", true, 10);
  world.drain();
  client.crash();
  await_receipt(world, world.add_client("sender").publish({"data/0"}));
  world.run_until("it is copied", 2000, [&] { return world.stored(&PartitionKeys::parcels) == 1; });

  Node& node = world.cluster.nodes[0];
  const std::string& key = keys_of(0).subscriptions;
  const Action put_right = damage(node, key, node.model.hash(key).begin()->first);
  world.ledger.excuses[0] = {.reported_lost = kNever, .subscriptions_lost = true};
  world.workers[0].crash();
  world.workers[0].start();
  client.start();
  world.drain();
  put_right();
  world.run_for(10'000);
  world.finish();
  EXPECT_EQ(world.stored(&PartitionKeys::subscriptions), 1);
  EXPECT_EQ(subscription.told_overflowed, 1);
}

TEST(Failures, OnlyAStoppedNodesPartitionsWait) {
  for (std::uint32_t stopped = 0; stopped < 3; ++stopped) {
    World world(1, {.nodes = 3, .partitions = 6});
    for (std::uint32_t partition = 0; partition < 6; ++partition)
      world.add_client_in(partition, "client").subscribe("data/#", true, 10);
    world.drain();
    world.run_for(5000);
    std::vector<std::uint64_t> sessions;
    for (const Client& client : world.clients) sessions.push_back(client.sessions);

    world.cluster.nodes[stopped].crash();
    for (int second = 0; second < 20; ++second) {
      for (Client& client : world.clients) client.publish({"data/0"});
      world.run_for(1000);
    }
    for (const Client& client : world.clients) {
      const std::uint32_t partition = client.identity.partition;
      if (partition % 3 == stopped) continue;
      EXPECT_EQ(client.unreceipted(), 0) << "with node " << stopped << " stopped";
      EXPECT_EQ(client.deliveries(), 4 * 20) << "with node " << stopped << " stopped";
      EXPECT_EQ(client.sessions, sessions[partition]) << "with node " << stopped << " stopped";
    }
    world.cluster.nodes[stopped].restart();
    world.finish();
    for (std::uint32_t partition = 0; partition < 6; ++partition) {
      const bool kept_its_session = world.clients[partition].sessions == sessions[partition];
      EXPECT_EQ(kept_its_session, partition % 3 != stopped) << "once node " << stopped << " is back";
    }
  }
}

TEST(Failures, ARoleThatHasChangedGrantsNothingUntilItCanBeRead) {
  World world(1, {.nodes = 3, .partitions = 3, .workers = 1});
  world.console.put_role("narrowed", "data/#");
  Client& client = world.add_client_in(1, "client", "narrowed");
  await_receipt(world, client.publish({"data/secret"}));
  world.console.put_role("narrowed", "data/public");
  world.cluster.nodes[0].crash();
  world.run_for(3000);
  const Sent& message = client.publish({.topic = "data/secret", .due_refusal = pb::REASON_FORBIDDEN});
  world.run_for(3000);
  world.cluster.nodes[0].restart();
  world.finish();
  EXPECT_EQ(message.refusal, pb::REASON_FORBIDDEN);
}

TEST(Failures, AConfirmedRevocationSurvivesAFailover) {
  World world(1, {});
  Client& client = world.add_client("leaver");
  world.drain();
  Node& node = world.cluster.nodes[0];
  node.cut_off_replica(true);
  world.console.revoke("leaver");
  world.run_for(400);
  EXPECT_TRUE(world.console.revoking());
  node.crash();
  node.restart();
  world.finish();
  EXPECT_TRUE(client.told_revoked());
}

TEST(Failures, WhatTheStoreLosesAfterItsReceiptIsReportedAsAGap) {
  World world(1, {});
  Client& client = world.add_client("sender");
  await_receipt(world, client.publish({"data/0"}));
  Node& node = world.cluster.nodes[0];
  node.cut_off_replica(false);
  const Sent& lost = client.publish({"data/0"});
  await_receipt(world, lost);
  node.crash();
  node.restart();
  client.publish({"data/0"});
  world.finish();
  EXPECT_TRUE(lost.gap_reported);
  EXPECT_EQ(TOTAL(world, gaps), 1);
}

TEST(Failures, ALogThatWasRolledBackIsNotTrimmedByACursorFromBefore) {
  Shape shape{.nodes = 3, .partitions = 3};
  shape.settings.log_age_ms = 1000;
  World world(1, shape);
  Client& sender = world.add_client_in(1, "sender");
  const DeliveryAudit& subscription = world.add_client_in(2, "subscriber").subscribe("data/new", true, 10);
  world.drain();
  world.cluster.nodes[1].cut_off_replica(false);
  for (int count = 0; count < 50; ++count) await_receipt(world, sender.publish({"data/lost"}));
  world.run_for(2000);

  world.cluster.nodes[2].crash();
  world.cluster.nodes[1].crash();
  world.cluster.nodes[1].restart();
  await_receipt(world, sender.publish({"data/new"}), 20'000);
  world.run_for(5000);
  world.cluster.nodes[2].restart();
  world.finish();
  EXPECT_EQ(subscription.deliveries, 1);
}

TEST(Failures, AWorkerLeavesANewerFormatAlone) {
  World world(1, {});
  store::Model& model = world.cluster.nodes[0].model;
  model.put(contract::keys::kFormat, "version", "99");
  EXPECT_THROW(world.run_for(1000), std::runtime_error);
  EXPECT_EQ(world.stored(&PartitionKeys::state), 0);
}

TEST(Simulator, ASeedReplaysExactly) {
  const auto fingerprint = [](std::uint64_t seed) {
    Totals totals;
    run_seed(seed, false, totals);
    return totals.fingerprint;
  };
  const std::uint64_t first = fingerprint(1);
  EXPECT_NE(fingerprint(2), first);
  EXPECT_EQ(fingerprint(1), first);
}

}  // namespace
}  // namespace edgeseal::sim
