// The worker, less its I/O. It is given what has arrived and the time, and says what to write, read and send.
// redis/ does that for the real worker, and the simulator for its own.
//
// A message takes two steps, which serve all of the worker's partitions at once:
//   open     every waiting frame                                      (one launch)
//   admit    the messages in each session's order
//   plan     the positions that the new log entries will have in inboxes
//   commit   the entries and the plans                                (one round trip, to disk and replicas)
// and when the commit has been answered:
//   route    the new log entries into inboxes
//   seal     the receipts, and every delivery that has credit         (one launch)
//   send     each gateway one batch
#pragma once

#include <string>
#include <vector>

#include "core/gauges.hpp"
#include "core/key_watch.hpp"
#include "core/leases.hpp"

namespace edgeseal {

class Core {
 public:
  Core(const Settings& settings, crypto::Vault& vault, Metrics& metrics, engine::Engine& engine,
       std::string worker, std::uint32_t partitions);

  // Throws std::runtime_error if the store turns out to hold data that this worker must not touch.
  Effects step(Arrivals arrivals, Now now);

  // Has the next steps give the partitions up, so that other workers need not wait for the leases to lapse.
  void leave();
  [[nodiscard]] bool has_left() const;

  // Why the system cannot serve every client yet; empty if it can.
  [[nodiscard]] std::string_view problem() const;

 private:
  void set_clock(Now now);
  void take(Arrivals& arrivals);
  void take_surveys();
  void tick();
  void share_partitions();
  void drop_finished();
  void open_and_commit();
  void seal_and_send();
  Effects effects();

  [[nodiscard]] std::vector<Partition*> all() const;
  [[nodiscard]] std::vector<bool> owned() const;
  [[nodiscard]] Census census() const;
  [[nodiscard]] bool settled() const;

  Context context_;
  engine::Engine& engine_;
  const std::string worker_;
  store::Caller caller_{context_.calls};
  Commons commons_{context_, worker_};
  Partitions partitions_{context_.partitions};
  Leases leases_{context_, commons_.monitor, worker_};
  KeyWatch key_watch_{context_, worker_};
  Retention retention_{context_, commons_.monitor};
  Recheck recheck_{context_, commons_, partitions_};
  Gauges gauges_{context_, partitions_};
  Batch batch_;

  std::uint64_t steps_ = 0;
  std::uint64_t tick_due_ms_ = 0;
  std::uint64_t ticked_at_ms_ = 0;
  std::uint64_t news_at_ms_ = 0;
  std::uint64_t linger_ms_ = 0;
  std::size_t opened_since_tick_ = 0;
  bool taking_data_ = true;
  bool leaving_ = false;
  std::size_t serving_ = 0;
  std::string last_failure_;
  // The wall clock less the steady one, as far as it is believed, and when the two last agreed.
  std::optional<std::int64_t> clock_offset_ms_;
  std::uint64_t clocks_agreed_at_ms_ = 0;
};

}  // namespace edgeseal
