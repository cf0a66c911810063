// One run of the simulator. The seed decides the system's shape, its traffic and its faults.
#pragma once

#include <cstdint>

namespace edgeseal::sim {

struct Totals {
  std::uint64_t messages = 0;  // logged
  std::uint64_t deliveries = 0;
  std::uint64_t faults = 0;
  std::uint64_t virtual_ms = 0;
  std::uint64_t fingerprint = 0;
};

// Throws if a promise is broken. What happened until then is added to `totals` either way.
void run_seed(std::uint64_t seed, bool tracing, Totals& totals);

}  // namespace edgeseal::sim
