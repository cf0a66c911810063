// What every part of the core is handed. None of them reads a clock, a socket or a file.
#pragma once

#include "crypto/vault.hpp"
#include "ops/metrics.hpp"
#include "settings.hpp"
#include "step.hpp"
#include "store/budget.hpp"
#include "store/caller.hpp"
#include "store/quarantine.hpp"

namespace edgeseal {

struct Context {
  const Settings& settings;
  crypto::Vault& vault;
  Metrics& metrics;
  const std::uint32_t partitions;

  Now now{};
  // The wall clock, less any step forward in the last hour. What is deleted for its age goes by this.
  // Deliveries do not, since a step may be right, and a command must not arrive after its time to live.
  std::uint64_t cautious_wall_ms = 0;
  bool one_server = false;  // see Arrivals
  store::Calls calls{};
  Budget budget{partitions};
  Quarantine quarantine{};
  std::vector<LogLine> log{};

  void info(std::string text) { log.push_back({LogLine::Level::info, std::move(text)}); }
  void warn(std::string text) { log.push_back({LogLine::Level::warn, std::move(text)}); }
  void error(std::string text) { log.push_back({LogLine::Level::error, std::move(text)}); }
};

}  // namespace edgeseal
