// What every stage is handed. The logic reads the time from here and never from a clock.
#pragma once

#include <cstdint>

#include "crypto/vault.hpp"
#include "ops/metrics.hpp"
#include "settings.hpp"

namespace edgeseal {

struct Now {
  std::uint64_t wall_ms = 0;    // for what is stored
  std::uint64_t steady_ms = 0;  // for time-outs
};

struct Context {
  const Settings& settings;
  crypto::Vault& vault;
  Metrics& metrics;
  Now now;
};

}  // namespace edgeseal
