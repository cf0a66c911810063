#include <algorithm>
#include <array>
#include <iostream>
#include <stdexcept>

#include "bench.hpp"
#include "engine/opencl/kernels.hpp"
#include "engine/stopwatch.hpp"

namespace edgeseal::bench {
namespace {

constexpr std::array kPhases{"kernel:", "bus:", "staging:"};
constexpr double kSecondsForSuite = 0.05;
constexpr std::size_t kFewestRuns = 3;

using PhaseSeconds = std::array<double, kPhases.size()>;

double median(std::vector<PhaseSeconds>& runs, std::size_t phase) {
  std::ranges::sort(runs, {}, [=](const PhaseSeconds& run) { return run[phase]; });
  return runs[runs.size() / 2][phase];
}

}  // namespace

std::vector<Result> measure_phases(const Case& workload, engine::Options options,
                                   const std::function<bool(const std::string&)>& is_wanted) {
  std::vector<PhaseSeconds> runs;
  options.engine = "opencl";
  options.cpu_stands_in = false;
  options.on_launch = [&](const engine::Launch& launch) {
    const PhaseSeconds own{launch.kernel_seconds, launch.bus_seconds,
                           launch.copy_seconds - launch.bus_seconds};
    std::ranges::transform(runs.back(), own, runs.back().begin(), std::plus());
  };

  std::unique_ptr<engine::Engine> opencl;
  std::vector<Result> results;
  for (const std::uint8_t suite : engine::all_suites()) {
    const std::string name = es_suite_by_id(suite)->name;
    const auto wants = [&](const char* phase) { return is_wanted(phase + name); };
    if (!engine::has_kernel(suite) || std::ranges::none_of(kPhases, wants)) continue;
    try {
      if (!opencl) opencl = engine::make_engine(options);
    } catch (const std::runtime_error& error) {
      std::cerr << workload.name << " is missing: " << error.what() << '\n';
      break;
    }

    engine::SampleBatch batch(shapes_of(workload, suite));
    runs.clear();
    for (const engine::Stopwatch watch; runs.size() < kFewestRuns || watch.seconds() < kSecondsForSuite;) {
      runs.emplace_back();
      opencl->run(workload.direction, batch.jobs(workload.direction));
    }
    for (std::size_t phase = 0; phase < kPhases.size(); phase++) {
      const double nanoseconds = median(runs, phase) * 1e9 / static_cast<double>(workload.text_sizes.size());
      if (wants(kPhases[phase])) results.push_back({kPhases[phase] + name, nanoseconds, 0});
    }
  }
  return results;
}

}  // namespace edgeseal::bench
