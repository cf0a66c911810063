// Confirm's `max_delivery_bytes` and `kept_stream`.
#include "puppet.hpp"
#include "scenario.hpp"

namespace edgeseal::sim {
namespace {

struct Sensor {
  explicit Sensor(std::uint32_t max_delivery_bytes = 0, std::uint64_t seed = 1)
      : world(seed, {.partitions = 2}), secret(world.console.add_client("sensor").secret) {
    device.confirmation.set_max_delivery_bytes(max_delivery_bytes);
    world.drain();
  }

  void subscribe(std::uint32_t handle, const std::string& filter, bool durable, std::uint32_t window = 0) {
    pb::ClientControl control;
    pb::Subscribe& request = *control.add_subscribes();
    request.set_handle(handle);
    request.set_filter(filter);
    request.set_durable(durable);
    request.set_window(window);
    device.send(control);
    world.run_for(300);
  }

  void acknowledge_last() {
    pb::ClientControl control;
    pb::Ack& ack = *control.add_acks();
    ack.set_handle(device.deliveries.back().handle());
    ack.set_position(device.deliveries.back().position());
    device.send(control);
    world.run_for(300);
  }

  const Sent& publish(const Draft& draft) {
    const Sent& message = device.outbox.enqueue(draft);
    device.confirmation.set_kept_stream(message.stream->id);
    device.send_messages();
    return message;
  }

  void replace_workers() {
    for (Worker& worker : world.workers) worker.crash();
    for (Worker& worker : world.workers) worker.start();
    world.run_for(12'000);
  }

  std::uint64_t wake() {
    require(device.connect(secret) == Puppet::kAccepted, "the sensor cannot connect");
    return device.told.ready().kept_stream_number();
  }

  World world;
  const crypto::Key secret;
  Puppet device{world, "sensor"};
};

TEST(SmallDevices, ALimitBelowTheMinimumOrAStreamOfAnotherSizeIsMalformed) {
  Sensor sensor(contract::kMinDeliveryBytes - 1);
  EXPECT_EQ(sensor.device.connect(sensor.secret), pb::REASON_MALFORMED);
  sensor.device.confirmation.set_max_delivery_bytes(contract::kMinDeliveryBytes);
  EXPECT_EQ(sensor.device.connect(sensor.secret), Puppet::kAccepted);
  sensor.device.confirmation.set_kept_stream("seven b");
  EXPECT_EQ(sensor.device.connect(sensor.secret), pb::REASON_MALFORMED);
}

TEST(SmallDevices, WhatIsTooLargeComesAsItsSizeAndTopicAndHoldsNothingUp) {
  for (const bool durable : {true, false}) {
    Sensor sensor(128);
    Client& sender = sensor.world.add_client("sender");
    await_receipt(sensor.world,
                  sender.publish({.topic = "data/retained", .payload_bytes = 500, .retain = true}));
    sensor.world.run_for(1000);
    sensor.wake();
    sensor.subscribe(1, "data/#", durable, 1);
    sender.publish({"data/large", 100'000});
    sender.publish({"data/" + std::string(200, 'x')});
    await_receipt(sensor.world, sender.publish({"data/small"}));
    sensor.world.run_for(2000);
    const std::vector<pb::Delivery>& deliveries = sensor.device.deliveries;
    for (std::size_t count = 1; count <= 4; ++count, sensor.acknowledge_last())
      ASSERT_EQ(deliveries.size(), count);

    EXPECT_TRUE(deliveries[0].retained());
    EXPECT_GT(deliveries[0].oversized_bytes(), 500);
    EXPECT_EQ(deliveries[0].record().content().topic(), "data/retained");
    EXPECT_GT(deliveries[1].oversized_bytes(), 100'000);
    EXPECT_EQ(deliveries[1].record().content().topic(), "data/large");
    EXPECT_GT(deliveries[2].oversized_bytes(), 200);
    EXPECT_FALSE(deliveries[2].has_record());
    EXPECT_EQ(deliveries[3].oversized_bytes(), 0);
    EXPECT_EQ(deliveries[3].record().content().payload().size(), 16);
    EXPECT_LE(sensor.device.largest_message, 128);
    sensor.world.run_for(2000);
    EXPECT_EQ(sensor.world.ledger.events("$events/sensor/refused"), 3);
    EXPECT_EQ(sensor.world.stored(&PartitionKeys::parcels), 0);
  }
}

TEST(SmallDevices, TheConsolesReportSaysThatWhatWasTooLargeWasDropped) {
  Sensor sensor(128);
  World& world = sensor.world;
  Client& console = world.add_client(std::string(contract::kConsoleClient));
  await_receipt(world, console.publish({.topic = "data/retained", .payload_bytes = 500, .retain = true}));
  world.run_for(1000);
  sensor.wake();
  sensor.subscribe(1, "data/#", true);
  sensor.acknowledge_last();
  console.publish({"data/large", 500});
  await_receipt(world, console.publish({"data/small"}));
  world.run_for(300);
  sensor.acknowledge_last();
  world.run_for(2000);

  crypto::Vault vault(world.master_key);
  const std::string& key = keys_of(sensor.device.partition).reports;
  std::string fates;
  for (const auto& [id, sealed] : world.cluster.node_of(key).model.hash(key)) {
    pb::DeliveryReport report;
    ASSERT_TRUE(parse(report, vault.open({key, id}, sealed).value_or("")));
    fates += join(report.dropped(), " dropped, ", report.delivered(), " delivered; ");
  }
  EXPECT_EQ(fates, "1 dropped, 0 delivered; 1 dropped, 0 delivered; 0 dropped, 1 delivered; ");
}

TEST(SmallDevices, ADeliveryOfJustTheLimitComesWhole) {
  Sensor sensor(64);
  sensor.wake();
  sensor.subscribe(1, "data/#", true);
  await_receipt(sensor.world, sensor.world.add_client("sender").publish({"data/0", 300}));
  sensor.world.run_for(300);
  const std::uint32_t bytes = sensor.device.deliveries.at(0).oversized_bytes();
  for (const std::uint32_t limit : {bytes - 1, bytes}) {
    sensor.device.confirmation.set_max_delivery_bytes(limit);
    sensor.wake();
    sensor.subscribe(1, "data/#", true);
    EXPECT_EQ(sensor.device.deliveries.back().oversized_bytes(), limit < bytes ? bytes : 0);
  }
  EXPECT_EQ(sensor.device.largest_message, bytes);
}

TEST(SmallDevices, AnEventThatIsTooLargeCausesNoFurtherEvent) {
  Sensor sensor(64);
  sensor.wake();
  sensor.subscribe(1, "$events/#", false);
  sensor.publish({.topic = "$forbidden", .due_refusal = pb::REASON_FORBIDDEN});
  sensor.world.run_for(10'000);
  EXPECT_GT(sensor.device.deliveries.at(0).oversized_bytes(), 0);
  EXPECT_EQ(sensor.world.ledger.events("$events/sensor/refused"), 1);
}

TEST(SmallDevices, ControlMessagesKeepToTheLimitAndHaveNoPage) {
  Sensor sensor(64);
  sensor.world.console.put_page_title("app", "Goods in");
  sensor.wake();
  pb::ClientControl control;
  for (std::uint32_t handle = 0; handle < 40; ++handle) {
    pb::Subscribe& request = *control.add_subscribes();
    request.set_handle(handle);
    request.set_filter(handle % 2 == 0 ? join("other/", handle) : "#/bad");
  }
  sensor.device.send(control);
  // The ledger holds each receipt to what became of its message.
  for (int pair = 0; pair < 100; ++pair) {
    sensor.device.outbox.enqueue({.topic = "$forbidden", .due_refusal = pb::REASON_FORBIDDEN});
    sensor.device.outbox.enqueue({"data/0"});
  }
  await_receipt(sensor.world, sensor.publish({"data/0"}));
  sensor.world.run_for(300);
  EXPECT_EQ(sensor.device.told.subscribed_size(), 20);
  EXPECT_EQ(sensor.device.told.ended_size(), 20);
  EXPECT_LE(sensor.device.largest_message, 64);
  EXPECT_EQ(sensor.device.told.page(), "");

  sensor.device.confirmation.clear_max_delivery_bytes();
  sensor.wake();
  EXPECT_NE(sensor.device.told.page(), "");
}

TEST(SmallDevices, TheKeptStreamsNumberIsNeverTakenBack) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Sensor sensor(0, seed);
    Random& random = sensor.world.timeline.random;
    std::uint64_t known = sensor.wake();
    EXPECT_EQ(known, 0);
    for (int round = 0; round < 8; ++round) {
      const Sent& message =
          sensor.publish(random.one_in(3) ? Draft{.topic = "$forbidden", .due_refusal = pb::REASON_FORBIDDEN}
                                          : Draft{"data/0"});
      sensor.world.run_for(random.between(0, 25));
      if (random.one_in(2)) sensor.replace_workers();
      const std::uint64_t number = sensor.wake();
      EXPECT_GE(number, message.receipted ? message.number : known) << "seed " << seed;
      EXPECT_LE(number, message.number) << "seed " << seed;
      sensor.replace_workers();
      EXPECT_EQ(known = sensor.wake(), number) << "seed " << seed;
    }
    EXPECT_GT(known, 0);
    EXPECT_EQ(sensor.world.ledger.events("$events/sensor/gap"), 0);
  }
}

TEST(SmallDevices, AStreamHasOneSessionAtATime) {
  Sensor sensor;
  sensor.device.confirmation.set_kept_stream("12345678");
  sensor.wake();
  Puppet again(sensor.world, "sensor");
  again.confirmation.set_kept_stream("87654321");
  ASSERT_EQ(again.connect(sensor.secret), Puppet::kAccepted);
  EXPECT_EQ(sensor.device.await_answer(), Puppet::kNoAnswer);
  again.confirmation.set_kept_stream("12345678");
  ASSERT_EQ(again.connect(sensor.secret), Puppet::kAccepted);
  EXPECT_EQ(sensor.device.await_answer(), pb::REASON_RENEW);
}

TEST(SmallDevices, OnlyAClientsLatestStreamOutlastsASleepOfYears) {
  Sensor sensor;
  sensor.wake();
  const Sent& earlier = sensor.publish({"data/0"});
  await_receipt(sensor.world, earlier);
  sensor.device.outbox.client_crashed();
  await_receipt(sensor.world, sensor.publish({"data/0"}));
  // It is logged, and the sensor is asleep before its receipt comes.
  const Sent& last = sensor.publish({"data/0"});
  sensor.device.hang_up();
  sensor.world.run_until("it is logged", 1000, [&] { return last.logged; });

  for (Worker& worker : sensor.world.workers) worker.clock_error_ms = 1000 * Settings::kDayMs;
  sensor.replace_workers();
  EXPECT_EQ(sensor.world.stored(&PartitionKeys::marks), 1);
  EXPECT_EQ(sensor.wake(), 2);
  await_receipt(sensor.world, sensor.publish({"data/0"}));
  EXPECT_EQ(sensor.world.ledger.messages_logged(), 4);
  EXPECT_EQ(sensor.world.ledger.events("$events/sensor/gap"), 0);
  sensor.device.confirmation.set_kept_stream(earlier.stream->id);
  EXPECT_EQ(sensor.wake(), 0);
}

}  // namespace
}  // namespace edgeseal::sim
