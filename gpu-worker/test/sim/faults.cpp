#include "faults.hpp"

#include "damage.hpp"

namespace edgeseal::sim {
namespace {

constexpr std::uint64_t kLongestFaultMs = 9000;
// From when a primary stops answering until it is replaced.
constexpr std::uint64_t kLongestSwitchMs = 1000;
// For a worker to find that a node or a value is back, and read it again.
constexpr std::uint64_t kNoticeMs = 7000;

}  // namespace

Faults::Faults(World& world) : world_(world), timeline_(world.timeline), random_(world.timeline.random) {
  std::vector<Fault> possible{&Faults::crash_worker,     &Faults::crash_worker_in_commit,
                              &Faults::crash_everything, &Faults::stop_worker,
                              &Faults::pause_worker,     &Faults::cut_worker_off,
                              &Faults::delay_worker,     &Faults::crash_gateway,
                              &Faults::disturb_gateway,  &Faults::lose_replies,
                              &Faults::crash_client,     &Faults::disturb_client,
                              &Faults::block_subscriber, &Faults::crash_node,
                              &Faults::fail_over,        &Faults::pause_sink};
  if (world.shape.node_bytes != 0) possible.push_back(&Faults::fill_memory);
  // The faults that suspend promises come in runs of their own, so that most runs are held to all of them.
  if (random_.one_in(5)) {
    // A rollback undoes revocations, and what follows it relies on the clock for its order.
    kinds_.push_back(&Faults::roll_back);
  } else {
    possible.insert(possible.end(), {&Faults::step_clock, &Faults::revoke});
    if (random_.one_in(4)) kinds_.assign(3, &Faults::damage);
  }
  const std::uint64_t rarity = random_.between(1, 4);
  for (const Fault kind : possible) {
    if (random_.one_in(rarity)) kinds_.push_back(kind);
  }
  kinds_.push_back(random_.pick(possible));
}

void Faults::inject() { (this->*random_.pick(kinds_))(); }

std::uint64_t Faults::duration_ms() {
  return random_.between(10, random_.one_of({100, 2000, kLongestFaultMs}));
}

void Faults::mend_after(std::uint64_t delay_ms, Action mend) {
  ++unmended_;
  timeline_.after(delay_ms, [this, mend = std::move(mend)] {
    mend();
    --unmended_;
  });
}

// A worker that starts while it cannot reach a node serves without that node's retained messages.
void Faults::doubt_retained(std::uint64_t duration_ms) {
  std::uint64_t& until_ms = world_.ledger.retained_in_doubt_until_ms;
  until_ms = std::max(until_ms, timeline_.now_ms() + duration_ms + kNoticeMs);
  mend_after(duration_ms + kNoticeMs, [] {});
}

void Faults::take_down(Worker& worker) {
  worker.crash();
  mend_after(duration_ms(), [&worker] { worker.start(); });
}

void Faults::take_down(Node& node) {
  const std::uint64_t down_ms = duration_ms();
  timeline_.trace("fault: node ", node.index, " is down for ", down_ms, " ms");
  node.crash();
  doubt_retained(down_ms);
  mend_after(down_ms, [&node] { node.restart(); });
}

void Faults::crash_worker() { take_down(random_.pick(world_.workers)); }

// Before the write, between it and its answer, or just after.
void Faults::crash_worker_in_commit() {
  Worker& worker = random_.pick(world_.workers);
  worker.after_next_commit = [this, &worker] {
    mend_after(random_.between(0, 10), [this, &worker] { take_down(worker); });
  };
  mend_after(1000, [&worker] { worker.after_next_commit = {}; });
}

void Faults::crash_everything() {
  for (Worker& worker : world_.workers) take_down(worker);
  for (Node& node : world_.cluster.nodes) take_down(node);
  crash_gateway();
  crash_client();
}

void Faults::stop_worker() {
  Worker& worker = random_.pick(world_.workers);
  timeline_.trace("fault: worker ", worker.index, " is asked to stop");
  worker.stop();
  mend_after(duration_ms(), [&worker] {
    worker.crash();
    worker.start();
  });
}

void Faults::pause_worker() {
  Worker& worker = random_.pick(world_.workers);
  const std::uint64_t paused_ms = duration_ms();
  timeline_.trace("fault: worker ", worker.index, " is paused for ", paused_ms, " ms");
  worker.pause(paused_ms);
  mend_after(paused_ms, [] {});
}

void Faults::cut_worker_off() {
  Worker& worker = random_.pick(world_.workers);
  const Node& node = random_.pick(world_.cluster.nodes);
  timeline_.trace("fault: worker ", worker.index, " loses its connection to node ", node.index);
  // What is delayed may reach the node after the worker has connected again.
  const std::uint64_t delay_ms = duration_ms();
  worker.stall_connection(node, delay_ms);
  doubt_retained(delay_ms);
  mend_after(random_.below(delay_ms), [&worker, &node] { worker.lose_connection(node); });
}

void Faults::delay_worker() {
  Worker& worker = random_.pick(world_.workers);
  const Node& node = random_.pick(world_.cluster.nodes);
  const std::uint64_t delay_ms = duration_ms();
  timeline_.trace("fault: worker ", worker.index, " and node ", node.index, " are ", delay_ms, " ms apart");
  worker.stall_connection(node, delay_ms);
  mend_after(delay_ms, [] {});
}

void Faults::crash_gateway() {
  Gateway& gateway = random_.pick(world_.gateways);
  timeline_.trace("fault: a gateway crashes");
  gateway.crash();
  mend_after(duration_ms(), [&gateway] { gateway.start(); });
}

void Faults::disturb_gateway() {
  Gateway& gateway = random_.pick(world_.gateways);
  Node& node = random_.pick(world_.cluster.nodes);
  const std::uint64_t delay_ms = duration_ms();
  timeline_.trace("fault: a gateway and node ", node.index, " are ", delay_ms, " ms apart");
  gateway.stall_connection(node, delay_ms);
  if (random_.one_in(2))
    mend_after(random_.below(delay_ms), [&gateway, &node] { gateway.lose_connection(node); });
  mend_after(delay_ms, [] {});
}

void Faults::lose_replies() {
  Gateway& gateway = random_.pick(world_.gateways);
  timeline_.trace("fault: a gateway loses replies");
  gateway.batches_to_lose = random_.between(1, 5);
  mend_after(1000, [&gateway] { gateway.batches_to_lose = 0; });
}

void Faults::crash_client() {
  Client& client = random_.pick(world_.clients);
  timeline_.trace("fault: ", client.identity.name, " crashes");
  client.crash();
  mend_after(duration_ms(), [&client] { client.start(); });
}

void Faults::disturb_client() {
  Client& client = random_.pick(world_.clients);
  timeline_.trace("fault: ", client.identity.name, " has a bad link, or sends nonsense");
  if (random_.one_in(6)) return client.send_nonsense();
  const std::uint64_t disturbed_ms = duration_ms();
  client.disturb_link(disturbed_ms);
  mend_after(disturbed_ms, [] {});
}

void Faults::block_subscriber() {
  Client& client = random_.pick(world_.clients);
  timeline_.trace("fault: ", client.identity.name, " stops acknowledging");
  client.block_handlers(true);
  mend_after(2 * duration_ms(), [&client] { client.block_handlers(false); });
}

void Faults::crash_node() { take_down(random_.pick(world_.cluster.nodes)); }

void Faults::fail_over() { lose_writes(true); }

void Faults::roll_back() { lose_writes(false); }

void Faults::lose_writes(bool noticed) {
  Node& node = random_.pick(world_.cluster.nodes);
  if (!node.up() || node.replica_cut_off()) return;
  timeline_.trace("fault: node ", node.index, " loses its replica, and ",
                  noticed ? "waits" : "goes on alone");
  node.cut_off_replica(noticed);
  mend_after(random_.between(1, noticed ? kLongestSwitchMs : 4000), [this, &node] { take_down(node); });
}

void Faults::fill_memory() {
  Node& node = random_.pick(world_.cluster.nodes);
  const std::uint64_t percent = random_.one_of({72, 78, 81, 81, 87, 93, 105});
  timeline_.trace("fault: node ", node.index, " is filled to ", percent, '%');
  node.fill_to(percent);
  mend_after(2 * duration_ms(), [this, &node] {
    timeline_.trace("node ", node.index, " has its memory back");
    node.fill_to(0);
  });
}

void Faults::pause_sink() {
  timeline_.trace("fault: the sink stops reading");
  world_.console.sink_paused = true;
  mend_after(2 * duration_ms(), [this] { world_.console.sink_paused = false; });
}

// It is never put right, unless by chance.
void Faults::step_clock() {
  const auto size_ms = static_cast<std::int64_t>(random_.one_of({50, 3000, 60'000, 7'200'000}));
  const std::int64_t step_ms = random_.one_in(2) ? size_ms : -size_ms;
  const bool everywhere = random_.one_in(3);
  timeline_.trace("fault: ", everywhere ? "all" : "some", " clocks step by ", step_ms, " ms");
  for (Worker& worker : world_.workers)
    worker.clock_error_ms += everywhere || random_.one_in(2) ? step_ms : 0;
  for (Node& node : world_.cluster.nodes)
    node.clock_error_ms += everywhere || random_.one_in(2) ? step_ms : 0;
}

void Faults::revoke() {
  if (++revocations_ <= world_.clients.size() / 3)
    world_.console.revoke(random_.pick(world_.clients).identity.name);
}

void Faults::damage() {
  const std::uint64_t damaged_ms = 2 * duration_ms();
  const Action put_right =
      damage_a_value(world_, timeline_.now_ms() + damaged_ms + kLongestFaultMs + kNoticeMs);
  // Most values are read only when a partition is loaded.
  if (random_.one_in(2)) crash_worker();
  doubt_retained(damaged_ms + kLongestFaultMs);
  mend_after(damaged_ms, put_right);
  // A failover may bring the damage back.
  mend_after(damaged_ms + kLongestSwitchMs + 1, put_right);
}

}  // namespace edgeseal::sim
