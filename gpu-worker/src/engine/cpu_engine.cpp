#include "engine/cpu_engine.hpp"

#include <stdexcept>

#include "engine/stopwatch.hpp"

namespace edgeseal::engine {

const es_path* find_cpu_path(const std::string& name) {
  if (name == "auto") return es_path_at(0);
  if (const es_path* path = es_path_by_name(name.c_str())) return path;
  std::string choices = "auto";
  for (std::size_t i = 0; es_path_at(i) != nullptr; i++) {
    choices.append(", ").append(es_path_name(es_path_at(i)));
  }
  throw std::runtime_error("this processor has no CPU path \"" + name + "\"; choose one of " + choices);
}

void run_on_path(const es_path* path, Direction direction, std::span<es_job> jobs) {
  (direction == Direction::seal ? es_seal_batch_on : es_open_batch_on)(path, jobs.data(), jobs.size());
}

CpuEngine::CpuEngine(const Options& options)
    : name_(options.engine == "portable" ? "portable" : "cpu"),
      path_(find_cpu_path(name_ == "portable" ? "portable" : options.cpu_path)),
      on_launch_(options.on_launch) {}

void CpuEngine::run(Direction direction, std::span<es_job> jobs) {
  if (jobs.empty()) return;
  if (!on_launch_) return run_on_path(path_, direction, jobs);
  const Stopwatch watch;
  run_on_path(path_, direction, jobs);
  on_launch_({name_, direction, jobs.size(), 0, watch.seconds()});
}

Description CpuEngine::describe() const {
  return {std::string(name_), std::string("CPU (") + es_path_name(path_) + ")", ""};
}

}  // namespace edgeseal::engine
