// Runs one seed after another, until there have been enough of them, of messages and of faults.
#include <chrono>
#include <csignal>
#include <iostream>
#include <map>
#include <string_view>
#include <vector>

#include <unistd.h>

#include "contract/bytes.hpp"
#include "seeded_run.hpp"
#include "timeline.hpp"

namespace {

using edgeseal::sim::join;

constexpr std::string_view kUsage =
    "usage: edgeseal-sim [--seed FIRST] [--seeds COUNT] [--messages LEAST] [--faults LEAST] [--trace]\n";

std::string replay_hint;

// A crash of the core must name its seed too.
void report_crash(int signal) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, replay_hint.data(), replay_hint.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

int main(int argc, char** argv) {
  std::map<std::string_view, std::uint64_t> numbers{
      {"--seed", 1}, {"--seeds", 1}, {"--messages", 0}, {"--faults", 0}};
  bool tracing = false;
  for (int i = 1; i < argc; ++i) {
    const std::string_view flag = argv[i];
    const std::string_view value = i + 1 < argc ? argv[i + 1] : "";
    if (flag == "--trace") {
      tracing = true;
    } else if (numbers.contains(flag) && std::to_string(edgeseal::to_number(value)) == value) {
      numbers[flag] = edgeseal::to_number(argv[++i]);
    } else {
      std::cerr << kUsage;
      return 2;
    }
  }
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGBUS}) std::signal(signal, report_crash);

  const auto began = std::chrono::steady_clock::now();
  edgeseal::sim::Totals totals;
  std::uint64_t seeds = 0;
  bool failed = false;
  while (!failed && (seeds < numbers["--seeds"] || totals.messages < numbers["--messages"] ||
                     totals.faults < numbers["--faults"])) {
    const std::uint64_t seed = numbers["--seed"] + seeds++;
    replay_hint = join("seed ", seed, " failed; replay it with: ", argv[0], " --seed ", seed, " --trace\n");
    try {
      edgeseal::sim::run_seed(seed, tracing, totals);
    } catch (const std::exception& error) {
      std::cout << error.what() << '\n' << replay_hint;
      failed = true;
    }
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
  std::cout << seeds << " seeds, " << totals.messages << " messages, " << totals.deliveries << " deliveries, "
            << totals.faults << " faults, " << totals.virtual_ms / 1000 << " virtual seconds in "
            << elapsed.count() << " s; fingerprint " << std::hex << totals.fingerprint << '\n';
  return failed ? 1 : 0;
}
