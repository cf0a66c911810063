// What a message costs the store, and that nothing is lost by writing so little.
#include "scenario.hpp"

namespace edgeseal::sim {
namespace {

class Writes : public testing::Test {
 protected:
  static Shape shape() {
    Shape shape{.partitions = 2, .workers = 1};
    shape.settings.log_age_ms = 2000;
    return shape;
  }

  Writes() {
    world.drain();
    world.run_for(2000);
  }

  void restart_worker() {
    worker.crash();
    worker.start();
  }

  World world{1, shape()};
  Node& node = world.cluster.nodes[0];
  Worker& worker = world.workers[0];
  Client& sender = world.add_client_in(0, "sender");
  Client& subscriber = world.add_client_in(1, "subscriber");
  const DeliveryAudit& subscription = subscriber.subscribe("data/#", true, 400);
};

TEST_F(Writes, AReceiptAndItsDeliveryWaitForOneCommit) {
  worker.after_next_commit = [this] { worker.stall_requests(node, 900); };
  const Sent& message = sender.publish({"data/0"});
  world.run_for(200);
  EXPECT_TRUE(message.receipted);
  EXPECT_EQ(subscription.deliveries, 1);
  world.finish();
}

TEST_F(Writes, ASubscriberThatKeepsUpCostsNoWriteForEachMessage) {
  node.fields_put.clear();
  for (int count = 0; count < 500; ++count) {
    sender.publish({"data/0"});
    world.run_for(40);
  }
  world.finish();
  EXPECT_EQ(subscription.deliveries, 500);
  EXPECT_EQ(node.fields_put[keys_of(1).parcels] + node.fields_put[keys_of(1).labels], 0);
  // One for each quarter of its window, and one for each checkpoint, which this short-lived log makes
  // frequent.
  EXPECT_EQ(node.fields_put[keys_of(1).cursors], 4);
  EXPECT_LE(node.fields_put[keys_of(0).marks], 25);
}

TEST_F(Writes, ADeliveryThatWasOnlyPlannedIsNotRepeatedByTheNextOwner) {
  worker.after_next_commit = [this] { worker.stall_requests(node, 900); };
  sender.publish({"data/0"});
  world.run_until("the delivery", 200, [&] { return subscription.deliveries == 1; });
  restart_worker();
  sender.publish({"data/0"});
  world.finish();
  EXPECT_EQ(subscription.deliveries, 2);
}

TEST_F(Writes, ADamagedEntryDoesNotUndoThePlanForTheOthers) {
  // Both arrive during the pause, and so share a commit.
  worker.pause(100);
  worker.after_next_commit = [this] { worker.stall_requests(node, 900); };
  sender.publish({"data/0"});
  subscriber.publish({"data/1"});
  world.run_until("both deliveries", 300, [&] { return subscription.deliveries == 2; });
  node.model.damage_last_entry(keys_of(0).log);
  restart_worker();
  world.finish();
  EXPECT_EQ(subscription.deliveries, 2);
}

TEST_F(Writes, DeliveriesThatWaitInTheLogAloneOutliveTheirWorker) {
  subscriber.block_handlers(true);
  for (int count = 0; count < 5; ++count) await_receipt(world, sender.publish({"data/0"}));
  ASSERT_EQ(world.stored(&PartitionKeys::parcels), 0);
  subscriber.crash();
  restart_worker();
  subscriber.block_handlers(false);
  subscriber.start();
  world.finish();
  EXPECT_EQ(subscription.deliveries, 5);
}

TEST_F(Writes, WhatIsNotAcknowledgedIsCopiedAndLeavesTheLog) {
  subscriber.block_handlers(true);
  await_receipt(world, sender.publish({"data/0"}));
  world.run_until("the log is empty", 10'000, [&] { return !node.model.read({keys_of(0).log, 0, {}}, 1); });
  EXPECT_EQ(world.stored(&PartitionKeys::parcels), 1);
  subscriber.crash();
  restart_worker();
  subscriber.block_handlers(false);
  subscriber.start();
  world.finish();
  EXPECT_EQ(subscription.deliveries, 1);
}

TEST_F(Writes, ANewSubscriptionIsNotGivenTheTrailByTheNextOwner) {
  Client& latecomer = world.add_client_in(1, "latecomer");
  world.drain();
  subscriber.block_handlers(true);
  await_receipt(world, sender.publish({"data/0"}));
  const DeliveryAudit& late = latecomer.subscribe("data/#", true, 10);
  world.run_for(100);
  ASSERT_EQ(world.stored(&PartitionKeys::subscriptions), 2);
  ASSERT_EQ(world.stored(&PartitionKeys::parcels), 0);
  restart_worker();
  subscriber.block_handlers(false);
  world.finish();
  EXPECT_EQ(late.deliveries, 0);
}

TEST_F(Writes, AResendIsKnownFromTheLogAlone) {
  await_receipt(world, sender.publish({"data/0"}));
  node.fields_put.clear();
  worker.after_next_commit = [this] { worker.pause(900); };
  const Sent& message = sender.publish({"data/0"});
  world.run_until("it is logged", 200, [&] { return message.logged; });
  ASSERT_FALSE(message.receipted);
  ASSERT_EQ(node.fields_put[keys_of(0).marks], 0);
  restart_worker();
  world.finish();
  EXPECT_EQ(TOTAL(world, duplicates), 1);
}

}  // namespace
}  // namespace edgeseal::sim
