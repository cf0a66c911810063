#include "scenario.hpp"

namespace edgeseal::sim {
namespace {

constexpr std::int64_t kHourMs = 3'600'000;

Draft reading(std::int64_t captured_at_ms) { return {"state/level", 16, true, 0, captured_at_ms}; }

std::int64_t time_of(const World& world) { return static_cast<std::int64_t>(world.timeline.wall_ms()); }

// What a new subscriber is given.
const Sent* retained_level(World& world) {
  world.drain();
  world.run_for(1000);
  const DeliveryAudit& subscription =
      world.add_client(join("reader-", world.clients.size())).subscribe("state/level", false, 10);
  world.drain();
  world.run_for(1000);
  return subscription.last_retained("state/level");
}

TEST(Retained, AClearedTopicIsNoLongerChargedToItsOwner) {
  Shape shape;
  shape.settings.retained_bytes = 1500;
  World world(1, shape);
  Client& owner = world.add_client_in(0, "owner");
  Client& other = world.add_client_in(1, "other");
  for (int round = 0; round < 20; ++round) {
    const Sent& kept = owner.publish({join("state/", round), 1000, true});
    const Sent& excess = owner.publish({"state/excess", 1000, true});
    world.drain();
    EXPECT_TRUE(kept.logged);
    EXPECT_EQ(excess.refusal, pb::REASON_RETAINED_FULL);
    (round % 2 == 0 ? owner : other).publish({join("state/", round), 0, true});
    world.drain();
  }
}

TEST(Retained, EveryTopicArrivesAndATakeoverReadsNone) {
  constexpr std::uint64_t kTopics = 100'500;
  World world(1, {});
  for (std::uint32_t partition = 0; partition < 4; ++partition) world.add_client_in(partition, "owner");
  for (std::uint64_t topic = 0; topic < kTopics; ++topic)
    world.clients[topic % 4].publish({join("state/", topic), 1, true});
  world.drain();
  world.run_for(2000);

  const std::uint64_t scanned = world.cluster.nodes[0].fields_scanned;
  world.workers[0].crash();
  for (Client& client : world.clients) client.publish({join("state/", client.identity.partition), 1, true});
  world.drain(10'000);
  EXPECT_LT(world.cluster.nodes[0].fields_scanned - scanned, 100);

  const DeliveryAudit& subscription = world.add_client("reader").subscribe("state/#", true, 1000);
  world.run_until("all topics arrive", 30'000, [&] { return subscription.deliveries == kTopics; });
  world.clients.back().check_retained();
}

TEST(Retained, AValueIsReplacedAfterTheClockIsSetBack) {
  World world(1, {});
  Client& first = world.add_client_in(0, "first");
  Client& second = world.add_client_in(3, "second");
  first.publish(reading(time_of(world)));
  world.drain();
  for (Worker& worker : world.workers) worker.clock_error_ms = -2 * kHourMs;
  world.cluster.nodes[0].clock_error_ms = -2 * kHourMs;
  world.run_for(1000);

  const Sent& newer = second.publish(reading(time_of(world) - 2 * kHourMs));
  EXPECT_EQ(retained_level(world), &newer);
  for (Worker& worker : world.workers) worker.crash();
  world.workers[0].start();
  EXPECT_EQ(retained_level(world), &newer);
}

TEST(Retained, AnOldBacklogLeavesTheNewerValue) {
  World world(1, {});
  Client& live = world.add_client_in(0, "live");
  Client& offline = world.add_client_in(1, "offline");
  offline.crash();
  const Sent& from_outbox = offline.publish(reading(time_of(world)));
  world.run_for(5000);
  const Sent& newer = live.publish(reading(time_of(world)));
  await_receipt(world, newer);

  offline.start();
  const Sent& from_file = live.publish(reading(time_of(world) - 24 * kHourMs));
  EXPECT_EQ(retained_level(world), &newer);
  EXPECT_TRUE(from_outbox.logged && from_file.logged);
}

TEST(Retained, AFastClockDoesNotPinATopic) {
  World world(1, {});
  world.add_client_in(0, "fast").publish(reading(time_of(world) + 10'000 * kHourMs));
  world.drain();
  const Sent& newer = world.add_client_in(1, "right").publish(reading(time_of(world)));
  EXPECT_EQ(retained_level(world), &newer);
}

TEST(Retained, ASlowClockIsNotShutOutForEver) {
  World world(1, {.partitions = 1, .workers = 1, .gateways = 1});
  world.add_client("right").publish(reading(time_of(world)));
  world.drain();
  Client& slow = world.add_client("slow");
  for (int hour = 0; hour < 2; ++hour) {
    slow.publish(reading(time_of(world) - 100 * kHourMs));
    world.run_for(kHourMs + 1000);
  }
  const Sent& third = slow.publish(reading(time_of(world) - 100 * kHourMs));
  EXPECT_EQ(retained_level(world), &third);
}

}  // namespace
}  // namespace edgeseal::sim
