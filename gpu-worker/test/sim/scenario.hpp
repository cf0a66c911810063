// For tests that put a World through one story. It checks its promises there as in a seeded run.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "ops/metrics.hpp"
#include "world.hpp"

namespace edgeseal::sim {

inline void await_receipt(World& world, const Sent& message, std::uint64_t within_ms = 5000) {
  world.run_until(join("a receipt for ", message), within_ms, [&] { return message.receipted; });
}

inline double total(const World& world, const std::function<double(const Metrics&)>& value_of) {
  double sum = 0;
  for (const Worker& worker : world.workers) sum += worker.running() ? value_of(worker.metrics()) : 0;
  return sum;
}

// Of one metric, over the running workers. A metric is a reference, to which no member pointer can point.
#define TOTAL(world, metric) total(world, [](const Metrics& metrics) { return metrics.metric.Value(); })

}  // namespace edgeseal::sim
