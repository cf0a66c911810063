// The data plane, for as long as Redis behaves.
//
// A step does this for all of the worker's partitions at once:
//   1. gather    what gateways, the console and other workers have appended     (one read)
//   2. open      every waiting message                                          (one launch)
//   3. admit     them in each session's order: roles, marks, subscriptions
//   4. commit    log entries, marks and inboxes, and wait for disk and replicas (one round trip)
//   5. route     the new log entries into inboxes
//   6. seal      the receipts, and every delivery that there is credit for      (one launch)
//   7. send      each gateway one batch
// Redis works on 7, and on the next 1, while the worker goes on.
//
// Nothing is said to a client before the commit that it speaks of. So after any redis::Error the
// whole object can be thrown away, sessions included, and built again from Redis.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "pipeline/router.hpp"
#include "store/retention.hpp"

namespace edgeseal {

class Pipeline {
 public:
  Pipeline(Context& context, engine::Engine& engine, redis::Topology& topology, std::string worker);

  // Waits for something to do, though not past the next tick, and does it.
  void step();
  // Gives the partitions up, so that other workers need not wait for the leases to lapse.
  void leave();

  // Why the system cannot serve every client yet; empty if it can.
  [[nodiscard]] std::string_view problem() const {
    return settled_ ? "" : "waiting for partitions to be leased";
  }

 private:
  void tick();
  void share_partitions();
  void adopt(const std::vector<std::pair<std::uint32_t, Lease>>& leases);
  void restart_wedged_partitions();
  void make_room();
  void report(const Census& census);

  void arm();
  void gather();
  void await_replication(const std::vector<redis::StreamNews>& arrivals);
  void open_and_admit();
  void commit(const std::vector<Partition*>& partitions, bool everything, std::uint64_t lease_ms);
  void run_commits(std::vector<redis::Command> commits);
  void seal_and_send();

  [[nodiscard]] std::vector<Partition*> all() const;
  [[nodiscard]] std::vector<std::uint32_t> owned() const;
  [[nodiscard]] Census census() const;

  Context& context_;
  engine::Engine& engine_;
  redis::Topology& topology_;
  const std::string worker_;
  redis::Client redis_{topology_};
  const std::vector<PartitionKeys> keys_;
  redis::Watcher watcher_{topology_};
  Gateways gateways_{topology_, worker_};
  Commons commons_{context_};
  Partitions partitions_;
  Router router_{context_, commons_, keys_, partitions_};
  Retention retention_{context_, keys_};
  Batch batch_;
  Room room_;
  std::uint64_t opened_bytes_ = 0;  // since room_ was measured

  std::uint64_t tick_due_ms_ = 0;
  std::uint64_t ticks_ = 0;
  std::uint64_t steps_ = 0;
  bool ticked_ = false;
  bool settled_ = false;
  bool taking_data_ = true;
  std::size_t opened_since_tick_ = 0;
  std::chrono::microseconds linger_{0};
  std::chrono::steady_clock::time_point gathered_at_;
};

}  // namespace edgeseal
