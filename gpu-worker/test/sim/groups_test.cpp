// Enrolling through a group's link.
#include "sessions/groups.hpp"
#include "damage.hpp"
#include "puppet.hpp"
#include "scenario.hpp"

namespace edgeseal::sim {
namespace {

using contract::keys::kGroups;
using contract::keys::kSeats;

// Three nodes, so that most names' records are on another node than the seats.
struct Fleet {
  explicit Fleet(std::uint32_t seats, std::uint64_t seed = 1, Shape shape = {.nodes = 3, .partitions = 6})
      : world(seed, std::move(shape)) {
    group.set_id(crypto::random_bytes(16));
    group.set_name("kiosks");
    group.set_role("app");
    group.set_suite(es_suite_at(0)->id);
    group.set_secret(crypto::random_bytes(32));
    group.set_private_key(crypto::random_bytes(32));
    group.set_max_clients(seats);
    world.console.put_group(group);
    world.drain();
  }

  void store_group() {
    world.console.put_group(group);
    world.run_for(200);
  }
  Node& shared_node() { return world.cluster.node_of(kSeats); }
  std::uint64_t seats_taken() { return to_number(shared_node().model.get(kSeats, to_hex(group.id()))); }
  bool seated(const std::string& name) {
    return shared_node().model.hash(kSeats).contains(to_hex(group.id()) + '/' + name);
  }
  std::size_t clients() { return world.stored(&PartitionKeys::clients); }
  pb::ClientRecord record_of(const std::string& name) {
    return world.console.record_of(name).value_or(pb::ClientRecord{});
  }

  World world;
  pb::Group group;
};

// As docs/protocol.md has a device do it. Returns its secret.
crypto::Key finish_enrolling(Fleet& fleet, Puppet& device, std::vector<crypto::Key> candidates) {
  for (int attempt = 0; attempt < 20; ++attempt, fleet.world.run_for(500)) {
    for (const crypto::Key& candidate : candidates) {
      if (device.connect(candidate) == Puppet::kAccepted) return candidate;
    }
    if (device.greet(fleet.group) != Puppet::kAccepted) continue;
    candidates.push_back(device.candidate());
    if (device.confirm() == Puppet::kAccepted) return candidates.back();
  }
  throw BrokenPromise(device.name + " cannot finish enrolling");
}

TEST(Groups, ADeviceGetsItsOwnSecretAndTheGroupsRoleAndAttributes) {
  Fleet fleet(5);
  pb::Header& site = *fleet.group.add_attributes();
  site.set_name("site");
  site.set_value("leeds");
  fleet.store_group();
  Puppet device(fleet.world, "kiosk-1");
  ASSERT_EQ(device.connect(fleet.group), Puppet::kAccepted);
  const crypto::Key secret = device.candidate();
  const Sent& message = device.outbox.enqueue({"data/0"});
  device.send_messages();
  await_receipt(fleet.world, message);
  EXPECT_TRUE(message.logged);

  const pb::ClientRecord record = fleet.record_of("kiosk-1");
  EXPECT_EQ(record.state(), pb::CLIENT_STATE_ACTIVE);
  EXPECT_EQ(record.secret(), secret.view());
  EXPECT_EQ(record.SerializeAsString().find(fleet.group.secret()), std::string::npos);
  EXPECT_EQ(record.group() + ' ' + record.role() + ' ' + record.attributes().at(0).value(),
            "kiosks app leeds");
  EXPECT_TRUE(record.fresh_name());
  EXPECT_EQ(device.connect(fleet.group), pb::REASON_NAME_TAKEN);
  EXPECT_EQ(device.welcome.current_key_id(), key_id_of(secret.view()));
  EXPECT_EQ(device.connect(crypto::Key(fleet.group.secret())), pb::REASON_UNKNOWN_CLIENT);
  EXPECT_EQ(device.connect(secret), Puppet::kAccepted);
  EXPECT_FALSE(device.welcome.rotate());
  fleet.world.run_for(2000);
  EXPECT_EQ(fleet.world.ledger.events("$audit/client/kiosk-1"), 1);
}

TEST(Groups, NeitherAHelloNorItsReplayNorAConfirmWithoutRotateMakesAnything) {
  Fleet fleet(5);
  Puppet device(fleet.world, "kiosk-1");
  ASSERT_EQ(device.greet(fleet.group), Puppet::kAccepted);
  ASSERT_EQ(device.replay_hello(), Puppet::kAccepted);
  // The replay's welcome has other keys than those that this confirmation is sealed with.
  device.confirm();
  EXPECT_EQ(fleet.clients() + fleet.seats_taken(), 0);
  ASSERT_EQ(device.greet(fleet.group), Puppet::kAccepted);
  device.confirmation.set_rotate(false);
  EXPECT_EQ(device.confirm(), pb::REASON_MALFORMED);
  EXPECT_EQ(fleet.clients() + fleet.seats_taken(), 0);
}

TEST(Groups, ANameInUseInAnyStateOrThatNoClientMayHaveIsTaken) {
  Fleet fleet(5);
  World& world = fleet.world;
  for (const char* name : {"active", "revoked", "damaged"}) world.console.add_client(name);
  world.console.revoke("revoked");
  const std::string& key = keys_of(world.cluster.partition_of("damaged")).clients;
  damage(world.cluster.node_of(key), key, "damaged");
  world.drain();
  for (const char* name : {"active", "revoked", "damaged", "all", "$console", "$worker", "a/b", "a+", "-a"}) {
    Puppet device(world, name);
    EXPECT_EQ(device.greet(fleet.group), pb::REASON_NAME_TAKEN) << name;
    EXPECT_EQ(device.welcome.current_key_id(), "") << name;
  }
  EXPECT_EQ(fleet.seats_taken(), 0);
}

TEST(Groups, ANameInUseIsNotFreeInAnotherPartition) {
  Fleet fleet(5);
  fleet.world.console.add_client("door");
  Puppet device(fleet.world, "door");
  device.partition = (device.partition + 1) % fleet.world.shape.partitions;
  EXPECT_EQ(device.connect(fleet.group), pb::REASON_UNKNOWN_CLIENT);
  EXPECT_EQ(fleet.clients(), 1);
}

TEST(Groups, AnotherSuiteOrPublicKeyIsRefused) {
  Fleet fleet(5);
  Puppet device(fleet.world, "kiosk-1");
  pb::Group other = fleet.group;
  other.set_private_key(crypto::random_bytes(32));
  EXPECT_EQ(device.greet(other), pb::REASON_UNKNOWN_CLIENT);
  device.suite = es_suite_at(1);
  EXPECT_EQ(device.greet(fleet.group), pb::REASON_WRONG_SUITE);
}

TEST(Groups, OfDevicesThatRaceForOneNameOneWinsAndOneSeatIsTaken) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    Fleet fleet(5, seed);
    std::deque<Puppet> devices;
    while (devices.size() < 4)
      ASSERT_EQ(devices.emplace_back(fleet.world, "kiosk").greet(fleet.group), Puppet::kAccepted);
    for (Puppet& device : devices) device.send_confirm();
    std::map<pb::Reason, int> answers;
    for (Puppet& device : devices) {
      const pb::Reason answer = device.await_answer();
      ++answers[answer];
      EXPECT_EQ(answer == Puppet::kAccepted, fleet.record_of("kiosk").secret() == device.candidate().view());
    }
    EXPECT_EQ(answers, (std::map<pb::Reason, int>{{Puppet::kAccepted, 1}, {pb::REASON_NAME_TAKEN, 3}}));
    EXPECT_EQ(fleet.seats_taken(), 1);
  }
}

TEST(Groups, ACrowdAcrossPartitionsAndWorkersFillsItExactly) {
  Fleet fleet(7);
  std::deque<Puppet> devices;
  while (devices.size() < 30)
    ASSERT_EQ(devices.emplace_back(fleet.world, join("kiosk-", devices.size())).greet(fleet.group),
              Puppet::kAccepted);
  for (Puppet& device : devices) device.send_confirm();
  std::map<pb::Reason, int> answers;
  for (Puppet& device : devices) ++answers[device.await_answer()];
  EXPECT_EQ(answers, (std::map<pb::Reason, int>{{Puppet::kAccepted, 7}, {pb::REASON_GROUP_FULL, 23}}));
  EXPECT_EQ(fleet.clients(), 7);
}

void strike(World& world, Node& node, std::uint64_t kind) {
  for (Worker& worker : world.workers) {
    if (kind == 0) worker.crash();
    if (kind == 1) worker.stop();
    if (kind == 2) worker.lose_connection(node);
    if (kind == 3 && worker.index == 0) worker.pause(20'000);
    if (kind == 4 && worker.index == 0) worker.stall_requests(node, 8000);
  }
  if (kind == 5) node.crash();
  world.run_for(300);
  node.restart();
  for (Worker& worker : world.workers) worker.start();
}

TEST(Groups, TheLastSeatsHolderEnrolsOnceWhateverFailsAfterItsConfirm) {
  int seats_without_record = 0;
  int lost_answers = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Fleet fleet(1, seed);
    World& world = fleet.world;
    Puppet device(world, join("kiosk-", seed));
    ASSERT_EQ(device.greet(fleet.group), Puppet::kAccepted);
    const crypto::Key first = device.candidate();
    device.send_confirm();
    for (int waited_ms = 0; waited_ms < 1000 && !fleet.seated(device.name); ++waited_ms) world.run_for(1);
    ASSERT_TRUE(fleet.seated(device.name));
    world.run_for(world.timeline.random.one_of({0, 0, 4, 8}));
    device.hang_up();
    strike(world,
           world.timeline.random.one_in(2) ? fleet.shared_node() : world.cluster.node_of(device.partition),
           seed % 6);
    ++(fleet.clients() == 0 ? seats_without_record : lost_answers);

    const crypto::Key secret = finish_enrolling(fleet, device, {first});
    // Whatever the paused or delayed worker still had to say must change nothing.
    world.run_for(25'000);
    for (Worker& worker : world.workers) worker.start();
    world.run_for(10'000);
    EXPECT_EQ(fleet.record_of(device.name).secret(), secret.view());
    EXPECT_EQ(Puppet(world, "latecomer").connect(fleet.group), pb::REASON_GROUP_FULL);
    EXPECT_EQ(fleet.seats_taken(), 1);
    EXPECT_EQ(fleet.clients(), 1);
    EXPECT_EQ(world.ledger.events("$audit/client/" + device.name), 1);
  }
  EXPECT_GT(seats_without_record, 5);
  EXPECT_GT(lost_answers, 5);
}

TEST(Groups, ARevocationHoldsEvenBeforeItIsAnnouncedAndLeavesClientsAlone) {
  Fleet fleet(5);
  Puppet early(fleet.world, "early");
  ASSERT_EQ(early.connect(fleet.group), Puppet::kAccepted);
  Puppet late(fleet.world, "late");
  ASSERT_EQ(late.greet(fleet.group), Puppet::kAccepted);
  fleet.group.set_revoked(true);
  fleet.world.console.put_group(fleet.group, false);
  EXPECT_EQ(late.confirm(), pb::REASON_RENEW);
  fleet.world.run_for(200);
  EXPECT_EQ(late.greet(fleet.group), pb::REASON_GROUP_CLOSED);
  fleet.store_group();
  EXPECT_EQ(Puppet(fleet.world, "early").greet(fleet.group), pb::REASON_GROUP_CLOSED);
  EXPECT_EQ(fleet.clients(), 1);
  const Sent& message = early.outbox.enqueue({"data/0"});
  early.send_messages();
  await_receipt(fleet.world, message);
}

TEST(Groups, OneThatExpiresDuringAHandshakeIsClosed) {
  Fleet fleet(5);
  fleet.group.set_expires_at_ms(fleet.world.timeline.wall_ms() + 2000);
  fleet.store_group();
  Puppet device(fleet.world, "kiosk-1");
  ASSERT_EQ(device.greet(fleet.group), Puppet::kAccepted);
  fleet.world.run_for(2000);
  EXPECT_EQ(device.confirm(), pb::REASON_GROUP_CLOSED);
  EXPECT_EQ(fleet.clients() + fleet.seats_taken(), 0);
}

TEST(Groups, OneThatWasSealedAgainStillEnrols) {
  Fleet fleet(1);
  fleet.world.console.put_group(fleet.group, false);
  Puppet device(fleet.world, "kiosk-1");
  const crypto::Key secret = finish_enrolling(fleet, device, {});
  EXPECT_EQ(fleet.record_of("kiosk-1").secret(), secret.view());
}

TEST(Groups, OneThatDoesNotOpenEnrolsNobodyUntilItIsPutRight) {
  Fleet fleet(5);
  const Action put_right = damage(fleet.shared_node(), kGroups, "kiosks");
  Puppet device(fleet.world, "kiosk-1");
  EXPECT_EQ(device.connect(fleet.group), pb::REASON_RENEW);
  fleet.world.run_for(200);
  EXPECT_EQ(device.connect(fleet.group), pb::REASON_UNKNOWN_CLIENT);
  EXPECT_EQ(fleet.clients() + fleet.seats_taken(), 0);
  put_right();
  fleet.world.run_for(6000);
  EXPECT_EQ(device.connect(fleet.group), Puppet::kAccepted);
}

TEST(Groups, OneWhoseRoleIsGoneGrantsNothing) {
  Fleet fleet(5);
  fleet.group.set_role("gone");
  fleet.store_group();
  Puppet device(fleet.world, "kiosk-1");
  ASSERT_EQ(device.connect(fleet.group), Puppet::kAccepted);
  const Sent& message = device.outbox.enqueue({.topic = "data/0", .due_refusal = pb::REASON_FORBIDDEN});
  device.send_messages();
  await_receipt(fleet.world, message);
  EXPECT_EQ(message.refusal, pb::REASON_FORBIDDEN);
}

TEST(Groups, APendingClientIsNotOnlineUntilItIsApproved) {
  Fleet fleet(5);
  fleet.group.set_needs_approval(true);
  fleet.store_group();
  Puppet device(fleet.world, "kiosk-1");
  EXPECT_EQ(device.connect(fleet.group), pb::REASON_AWAITING_APPROVAL);
  EXPECT_FALSE(device.told.has_ready());
  const crypto::Key secret = device.candidate();
  EXPECT_EQ(fleet.record_of("kiosk-1").secret(), "") << "the first release's worker would admit it";
  EXPECT_EQ(device.greet(secret), pb::REASON_AWAITING_APPROVAL);
  EXPECT_EQ(device.confirm(), pb::REASON_SESSION_LOST);
  fleet.world.run_for(2000);
  EXPECT_EQ(
      fleet.world.stored(&PartitionKeys::presence) + fleet.world.ledger.events("$events/kiosk-1/online"), 0);
  fleet.world.console.approve("kiosk-1");
  EXPECT_EQ(device.connect(secret), Puppet::kAccepted);
}

TEST(Groups, AFullStoreHasDevicesTryLater) {
  Fleet fleet(5, 1, {.nodes = 2, .partitions = 2, .node_bytes = 4 * Settings::kMiB});
  std::string name = "kiosk";
  while (fleet.world.cluster.partition_of(name) != 1) name += 's';
  Puppet device(fleet.world, name);
  Node& own_node = fleet.world.cluster.node_of(device.partition);
  own_node.fill_to(81);
  fleet.world.run_for(2000);
  EXPECT_EQ(device.greet(fleet.group), pb::REASON_BUSY);
  own_node.fill_to(0);
  fleet.shared_node().fill_to(110);
  fleet.world.run_for(2000);
  ASSERT_EQ(device.greet(fleet.group), Puppet::kAccepted);
  EXPECT_EQ(device.confirm(), pb::REASON_BUSY);
  EXPECT_EQ(fleet.clients() + fleet.seats_taken(), 0);
  fleet.shared_node().fill_to(0);
  EXPECT_EQ(device.connect(fleet.group), Puppet::kAccepted);
}

}  // namespace
}  // namespace edgeseal::sim
