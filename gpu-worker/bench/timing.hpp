#pragma once

#include <functional>
#include <span>
#include <vector>

namespace edgeseal::bench {

struct Method {
  bool quick = false;
  bool wall_time = false;
};

// The best time of each action, in seconds. They take turns, so that a noisy spell falls on all of
// them alike. `effort` multiplies the number of samples.
std::vector<double> best_seconds(std::span<const std::function<void()>> actions, const Method& method,
                                 int effort);

}  // namespace edgeseal::bench
