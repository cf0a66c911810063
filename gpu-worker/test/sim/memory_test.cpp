// Ways in which ordinary use fills the store. The node itself fails a test if it is driven past its limit.
#include "scenario.hpp"

namespace edgeseal::sim {
namespace {

constexpr std::size_t kLargeBytes = 240'000;

TEST(Memory, DurableSubscribersOfRetainedMessagesLeaveRoomForOthers) {
  World world(1, {.node_bytes = 32 * Settings::kMiB});
  Client& owner = world.add_client("owner");
  for (int topic = 0; topic < 18; ++topic) owner.publish({join("state/", topic), kLargeBytes, true});
  world.drain();
  const std::uint64_t before = world.cluster.nodes[0].percent_used();

  std::vector<const DeliveryAudit*> subscriptions;
  for (int index = 0; index < 12; ++index) {
    Client& device = world.add_client(join("device-", index));
    device.block_handlers(true);
    subscriptions.push_back(&device.subscribe("state/#", true, 1000));
  }
  world.run_for(5000);
  EXPECT_LE(world.cluster.nodes[0].percent_used(), before + 1);
  await_receipt(world, world.add_client("newcomer").publish({"data/0"}));

  for (Client& client : world.clients) client.block_handlers(false);
  world.finish();
  for (const DeliveryAudit* subscription : subscriptions) EXPECT_EQ(subscription->deliveries, 18);
}

TEST(Memory, InboxesThatOutgrowTheStoreHoldSendersAndDrainByThemselves) {
  // Each partition stores its own copy, so one batch that fits in the log is too much for the inboxes.
  World world(1, {.partitions = 16, .node_bytes = 16 * Settings::kMiB});
  for (std::uint32_t partition = 0; partition < world.shape.partitions; ++partition)
    world.add_client_in(partition, "away").subscribe("data/#", true, 4);
  world.drain();
  for (Client& client : world.clients) client.crash();

  Client& sender = world.add_client("sender");
  for (int count = 0; count < 100; ++count) sender.publish({"data/0", 60'000});
  world.run_for(10'000);
  EXPECT_GT(sender.unreceipted(), 0);
  EXPECT_GT(TOTAL(world, partitions_full), 0);

  for (Client& client : world.clients) client.start();
  world.finish();
  EXPECT_EQ(TOTAL(world, partitions_full), 0);
}

TEST(Memory, ClientsThatHaveFilledTheStoreWithRetainedMessagesCanClearThem) {
  constexpr int kTopics = 30;
  World world(1, {.node_bytes = 32 * Settings::kMiB});
  for (int index = 0; index < 5; ++index) {
    Client& client = world.add_client(join('c', index));
    for (int topic = 0; topic < kTopics; ++topic)
      client.publish({join("state/c", index, '/', topic), kLargeBytes, true});
  }
  world.run_for(10'000);
  EXPECT_TRUE(std::any_of(world.clients.begin(), world.clients.end(),
                          [](const Client& client) { return client.unreceipted() > 0; }));

  for (Client& client : world.clients) {
    for (int topic = 0; topic < kTopics; ++topic)
      client.publish({join("state/", client.identity.name, '/', topic), 0, true});
  }
  world.drain();
  world.run_until("the cleared topics leave the store", 120'000,
                  [&] { return world.stored(&PartitionKeys::retained) == 0; });
  world.finish();
}

TEST(Memory, AnOperatorClearsAnotherPartitionsRetainedMessages) {
  World world(1, {.node_bytes = 32 * Settings::kMiB});
  Client& owner = world.add_client_in(0, "owner");
  Client& operator_client = world.add_client_in(3, "operator");
  for (int topic = 0; topic < 60; ++topic) owner.publish({join("state/", topic), kLargeBytes, true});
  world.drain();
  world.run_for(1000);
  for (int topic = 0; topic < 60; ++topic) operator_client.publish({join("state/", topic), 0, true});
  world.run_until("the values leave the store", 3000,
                  [&] { return world.cluster.nodes[0].model.hash(keys_of(0).retained).empty(); });
  world.finish();
}

TEST(Memory, ClearingPassesBehindTheSameClientsHeldMessage) {
  World world(1, {.node_bytes = 32 * Settings::kMiB});
  Client& client = world.add_client("owner");
  client.publish({"state/large", kLargeBytes, true});
  world.drain();
  world.cluster.nodes[0].fill_to(88);
  world.run_for(3000);

  const Sent& held = client.publish({"data/0"});
  world.run_for(3000);
  EXPECT_FALSE(held.receipted);
  await_receipt(world, client.publish({"state/large", 0, true}));
  EXPECT_TRUE(held.logged);
}

TEST(Memory, AClearThatNeverHappensPullsMessagesThroughOnlyOnce) {
  World world(1, {.node_bytes = 32 * Settings::kMiB});
  Client& cheat = world.add_client("cheat");
  await_receipt(world, cheat.publish({"state/large", kLargeBytes, true}));
  world.cluster.nodes[0].fill_to(88);
  world.run_for(3000);
  for (int attempt = 0; attempt < 5; ++attempt) {
    cheat.publish({"data/0", kLargeBytes / 2});
    cheat.publish({"state/large", 0, true});
    cheat.outbox().misnumber_last();
    world.run_for(2000);
    cheat.crash();
    cheat.outbox().discard_all();
    cheat.start();
  }
  EXPECT_EQ(world.ledger.messages_logged(), 2);
}

TEST(Memory, AClearThatIsLargerThanItsValueWaitsForMemory) {
  World world(1, {.node_bytes = 32 * Settings::kMiB});
  Client& client = world.add_client("owner");
  await_receipt(world, client.publish({"state/small", 1, true}));
  world.cluster.nodes[0].fill_to(88);
  world.run_for(3000);
  const Sent& clear =
      client.publish({.topic = "state/small", .payload_bytes = 0, .retain = true, .metadata_bytes = 8000});
  world.run_for(3000);
  EXPECT_FALSE(clear.logged);
  world.cluster.nodes[0].fill_to(0);
  await_receipt(world, clear);
}

TEST(Memory, AClientsTombstonesAreBounded) {
  World world(1, {});
  world.ledger.refuses_clears = true;
  Client& client = world.add_client("owner");
  client.publish({"state/kept", 1, true});
  for (int topic = 0; topic < 5000; ++topic)
    client.publish(
        {.topic = join("never/", topic), .payload_bytes = 0, .retain = true, .metadata_bytes = 8000});
  const Sent& real_clear = client.publish({"state/kept", 0, true});
  world.drain();
  EXPECT_LT(world.stored(&PartitionKeys::retained), 2500);
  EXPECT_TRUE(real_clear.logged);
}

TEST(Memory, AcknowledgementsPassWhileTheirClientIsHeld) {
  World world(1, {.node_bytes = 32 * Settings::kMiB});
  Client& client = world.add_client("both");
  const DeliveryAudit& subscription = client.subscribe("data/in", true, 2);
  world.drain();
  client.block_handlers(true);
  for (int count = 0; count < 50; ++count) client.publish({"data/in"});
  await_receipt(world, client.publish({"data/out"}));
  world.cluster.nodes[0].fill_to(88);
  world.run_for(3000);

  for (int count = 0; count < 20; ++count) client.publish({"data/out", kLargeBytes});
  world.run_for(3000);
  client.block_handlers(false);
  world.run_until("the inbox is drained", 3000, [&] { return subscription.deliveries == 50; });
  EXPECT_EQ(client.unreceipted(), 20);
}

TEST(Memory, ABlockingSinkHoldsSendersAndLosesNothing) {
  Shape shape;
  shape.settings.log_bytes = Settings::kMiB;
  World world(1, shape);
  world.console.start_sink();
  world.console.sink_paused = true;
  Client& sender = world.add_client("sender");
  for (int count = 0; count < 100; ++count) {
    sender.publish({"data/0", 50'000});
    world.run_for(100);
  }
  EXPECT_GT(sender.unreceipted(), 0);
  world.console.sink_paused = false;
  world.finish();
  EXPECT_LT(TOTAL(world, log_bytes), 2 * Settings::kMiB);
}

}  // namespace
}  // namespace edgeseal::sim
