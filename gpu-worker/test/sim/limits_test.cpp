// What happens at a client's limits, and who is told.
#include "scenario.hpp"

namespace edgeseal::sim {
namespace {

TEST(Limits, WhatIsRefusedExpiredOrPushedOutIsReportedAndCounted) {
  Shape shape;
  shape.settings.inbox_messages = 10;
  World world(1, shape);
  Client& away = world.add_client("away");
  const DeliveryAudit& brief = away.subscribe("data/brief", true, 5);
  const DeliveryAudit& many = away.subscribe("data/many", true, 5, true);
  world.drain();
  away.crash();
  world.run_for(1000);

  Client& sender = world.add_client("sender");
  for (int count = 0; count < 3; ++count) sender.publish({"data/brief", 16, false, 2000});
  for (int count = 0; count < 25; ++count) sender.publish({"data/many"});
  sender.publish({.topic = "$events/forged", .due_refusal = pb::REASON_FORBIDDEN});
  world.run_for(5000);
  away.start();
  world.finish();

  EXPECT_EQ(brief.told_expired, 3);
  EXPECT_EQ(many.told_overflowed, 15);
  EXPECT_EQ(world.ledger.events("$events/away/expired"), 3);
  EXPECT_EQ(world.ledger.events("$events/away/gap"), 15);
  EXPECT_EQ(world.ledger.events("$events/sender/refused"), 1);
  EXPECT_EQ(TOTAL(world, expired), 3);
  EXPECT_EQ(TOTAL(world, overflowed), 15);
}

TEST(Limits, AClientsEarlierStreamIsRememberedFor30Days) {
  World world(1, {});
  Client& sender = world.add_client("sender");
  await_receipt(world, sender.publish({"data/0"}));
  sender.outbox().client_crashed();
  await_receipt(world, sender.publish({"data/0"}));
  const auto streams_after = [&](std::int64_t days) {
    for (Worker& worker : world.workers) {
      worker.crash();
      worker.clock_error_ms = days * static_cast<std::int64_t>(Settings::kDayMs);
      worker.start();
    }
    world.run_for(10'000);
    return world.stored(&PartitionKeys::marks);
  };
  EXPECT_EQ(streams_after(29), 2);
  EXPECT_EQ(streams_after(31), 1);
}

TEST(Limits, OnlyAClientsLatestStreamsAreRemembered) {
  Shape shape;
  shape.settings.streams = 3;
  World world(1, shape);
  Client& client = world.add_client("restarts");
  for (int start = 0; start < 10; ++start) {
    await_receipt(world, client.publish({"data/0"}));
    client.crash();
    client.start();
  }
  EXPECT_EQ(world.stored(&PartitionKeys::marks), 3);
}

TEST(Limits, AFloodAStalledSubscriberAndNonsenseHoldUpNoOther) {
  World world(1, {.partitions = 1, .workers = 1, .gateways = 1});
  Client& quiet = world.add_client("quiet");
  Client& flood = world.add_client("flood");
  Client& stalled = world.add_client("stalled");
  Client& broken = world.add_client("broken");
  stalled.subscribe("data/flood", true, 100);
  world.drain();
  stalled.block_handlers(true);

  for (int count = 0; count < 40'000; ++count) flood.publish({"data/flood"});
  for (int count = 0; count < 20; ++count) {
    broken.send_nonsense();
    await_receipt(world, quiet.publish({"data/quiet"}), 100);
    world.run_for(50);
  }
  EXPECT_GT(flood.unreceipted(), 0);
}

}  // namespace
}  // namespace edgeseal::sim
