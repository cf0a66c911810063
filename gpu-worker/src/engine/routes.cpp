#include "engine/routes.hpp"

#include <algorithm>

#include "engine/opencl/kernels.hpp"
#include "engine/opencl/plan.hpp"
#include "engine/stopwatch.hpp"

namespace edgeseal::engine {
namespace {

constexpr std::size_t kSmallestTimedBatch = 16;
constexpr std::size_t kLargestTimedBatch = 65536;
// By then the cost of a launch no longer matters, and the start should stay short.
constexpr double kLongestTimingSeconds = 0.008;
constexpr std::uint32_t kTimedSerialBytes = 4096;
// A near tie goes to the CPU, which has fewer ways to fail.
constexpr double kClearWin = 0.9;
// A launch ends with its longest message, and a CPU core runs one many times faster than a lane.
constexpr std::size_t kLongestDeviceBytes = 8192;

// Every suite that has a kernel takes a nonce and a tag of one block each.
bool is_well_formed(Direction direction, const es_job& job) {
  return (job.nonce_size == 0 || job.nonce_size == BLOCK_BYTES) &&
         (direction == Direction::seal || job.input_size >= kTagSize);
}

double best_seconds(const RunBatch& run, std::span<es_job> jobs) {
  double best = std::numeric_limits<double>::infinity();
  for (int attempt = 0; attempt < 3; attempt++) {
    const Stopwatch watch;
    run(Direction::seal, jobs);
    best = std::min(best, watch.seconds());
  }
  return best;
}

// Opening makes the same cipher calls and copies as sealing, so one timing serves both.
Route measure_route(std::uint8_t suite, std::span<es_job> jobs, const RunBatch& device, const RunBatch& cpu) {
  for (es_job& job : jobs) job.suite = suite;
  Route route;
  double cpu_call_seconds = 0;
  for (std::size_t size = kSmallestTimedBatch; size <= jobs.size(); size *= 2) {
    const double cpu_seconds = best_seconds(cpu, jobs.first(size));
    const double device_seconds = best_seconds(device, jobs.first(size));
    cpu_call_seconds =
        cpu_seconds / static_cast<double>(size * cipher_calls(jobs[0].ad_size, jobs[0].input_size));
    // The crossover is where the last run of wins begins.
    route.min_messages =
        device_seconds < kClearWin * cpu_seconds ? std::min(route.min_messages, size) : Route::kNever;
    if (cpu_seconds + device_seconds > kLongestTimingSeconds) break;
  }
  if (route.min_messages == Route::kNever) return route;

  SampleBatch lone(std::array{MessageShape{suite, 0, kTimedSerialBytes}});
  const double call_seconds =
      best_seconds(device, lone.to_seal) / static_cast<double>(cipher_calls(0, kTimedSerialBytes));
  route.serial_slowdown = call_seconds / cpu_call_seconds;
  return route;
}

}  // namespace

Routes device_routes(std::span<const std::uint8_t> suites, bool spare_long_ones) {
  Routes routes;
  for (const std::uint8_t suite : suites) {
    routes[suite] = {1, 0, spare_long_ones ? kLongestDeviceBytes : Route::kNever};
  }
  return routes;
}

Routes measure_routes(const RunBatch& device, const RunBatch& cpu) {
  SampleBatch batch(std::vector(kLargestTimedBatch, standard_message(SUITE_TWEAES)));
  Routes routes;
  for (std::size_t i = 0; const es_suite* suite = es_suite_at(i); i++) {
    if (has_kernel(suite->id)) routes[suite->id] = measure_route(suite->id, batch.to_seal, device, cpu);
  }
  return routes;
}

void split_batch(const Routes& routes, Direction direction, std::span<es_job> jobs,
                 std::vector<es_job*>& for_device, std::vector<es_job*>& for_cpu) {
  for_device.resize(jobs.size());
  for_cpu.clear();
  es_job** device_end = for_device.data();
  bool has_conditions = false;
  for (es_job& job : jobs) {
    job.status = kUnfinished;
    const Route& route = routes[job.suite];
    if (is_well_formed(direction, job) && route.min_messages <= jobs.size() &&
        std::size_t{job.input_size} + job.ad_size <= route.max_bytes) {
      *device_end++ = &job;
      has_conditions |= route.min_messages > 1 || route.serial_slowdown > 0;
    } else {
      for_cpu.push_back(&job);
    }
  }
  for_device.resize(device_end - for_device.data());
  if (!has_conditions) return;

  const auto calls_of = [&](const es_job& job) {
    return cipher_calls(job.ad_size, text_size(direction, job));
  };
  const auto keep_on_device = [&](auto stays) {
    std::size_t kept = 0;
    for (es_job* job : for_device) {
      if (stays(*job)) {
        for_device[kept++] = job;
      } else {
        for_cpu.push_back(job);
      }
    }
    for_device.resize(kept);
  };

  // No message may keep the device busy for longer than the CPU would need for its whole suite.
  std::array<std::size_t, std::tuple_size_v<Routes>> calls{};
  std::array<std::size_t, std::tuple_size_v<Routes>> short_messages{};
  for (const es_job* job : for_device) calls[job->suite] += calls_of(*job);
  keep_on_device([&](const es_job& job) {
    const double lone_cost = static_cast<double>(calls_of(job)) * routes[job.suite].serial_slowdown;
    const bool is_short = lone_cost <= static_cast<double>(calls[job.suite]);
    short_messages[job.suite] += is_short ? 1 : 0;
    return is_short;
  });
  keep_on_device(
      [&](const es_job& job) { return short_messages[job.suite] >= routes[job.suite].min_messages; });
}

std::string describe_routes(const Routes& routes) {
  std::string text;
  for (std::size_t i = 0; const es_suite* suite = es_suite_at(i); i++) {
    const std::size_t from = routes[suite->id].min_messages;
    if (from == Route::kNever) continue;
    text.append(text.empty() ? "" : ", ")
        .append(suite->name)
        .append(" from " + std::to_string(from) + " messages");
  }
  return text;
}

}  // namespace edgeseal::engine
