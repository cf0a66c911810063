// Everything that can go wrong in a seeded run. Each fault mends itself after a while, and they overlap.
#pragma once

#include "world.hpp"

namespace edgeseal::sim {

class Faults {
 public:
  // Picks the kinds that this run will see. With only some of them, each meets the others more often.
  explicit Faults(World& world);

  void inject();
  [[nodiscard]] bool all_mended() const { return unmended_ == 0; }

 private:
  using Fault = void (Faults::*)();

  void crash_worker();
  void crash_worker_in_commit();
  void crash_everything();
  void stop_worker();
  void pause_worker();
  void cut_worker_off();
  void delay_worker();
  void crash_gateway();
  void disturb_gateway();
  void lose_replies();
  void crash_client();
  void disturb_client();
  void block_subscriber();
  void crash_node();
  void fail_over();
  void roll_back();
  void fill_memory();
  void pause_sink();
  void step_clock();
  void revoke();
  void damage();

  void take_down(Worker& worker);
  void take_down(Node& node);
  void lose_writes(bool noticed);
  void doubt_retained(std::uint64_t duration_ms);
  void mend_after(std::uint64_t delay_ms, Action mend);
  // From a blink to well past a lease.
  std::uint64_t duration_ms();

  World& world_;
  Timeline& timeline_;
  Random& random_;
  std::vector<Fault> kinds_;
  std::size_t unmended_ = 0;
  std::size_t revocations_ = 0;
};

}  // namespace edgeseal::sim
