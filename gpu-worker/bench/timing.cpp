#include "timing.hpp"

#include <algorithm>
#include <ctime>
#include <limits>

namespace edgeseal::bench {
namespace {

// Long enough to hide the clock's cost, and the lag with which it counts other threads.
constexpr double kSampleSeconds = 0.02;

double now(const Method& method) {
  timespec time{};
  clock_gettime(method.wall_time ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

struct Trial {
  std::size_t repeats = 1;
  double spent_seconds = 0;
};

double take_sample(const std::function<void()>& action, Trial& trial, const Method& method) {
  const double start = now(method);
  double runs = 0;
  double seconds = 0;
  while (seconds < kSampleSeconds) {
    for (std::size_t i = 0; i < trial.repeats; i++) action();
    runs += static_cast<double>(trial.repeats);
    seconds = now(method) - start;
    // Reading the clock is a system call, so do it about eight times a sample.
    trial.repeats = 1 + static_cast<std::size_t>(kSampleSeconds / 8 * runs / (seconds + 1e-6));
  }
  trial.spent_seconds += seconds;
  return seconds / runs;
}

}  // namespace

std::vector<double> best_seconds(std::span<const std::function<void()>> actions, const Method& method,
                                 int effort) {
  const int rounds = (method.quick ? 3 : 8) * effort;
  const double allowed_seconds = rounds * kSampleSeconds * (method.quick ? 1.5 : 4);
  std::vector<Trial> trials(actions.size());
  std::vector best(actions.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < rounds; round++) {
    for (std::size_t i = 0; i < actions.size(); i++) {
      if (trials[i].spent_seconds >= allowed_seconds) continue;
      best[i] = std::min(best[i], take_sample(actions[i], trials[i], method));
    }
  }
  return best;
}

}  // namespace edgeseal::bench
