// The `cpu` and `portable` engines: the C core on one of its paths.
#pragma once

#include "engine/engine.hpp"

namespace edgeseal::engine {

// "auto" is the fastest path. Throws if this processor cannot run the one named.
const es_path* find_cpu_path(const std::string& name);

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const Options& options);
  void run(Direction direction, std::span<es_job> jobs) override;
  [[nodiscard]] Description describe() const override;
  [[nodiscard]] const es_path* path() const { return path_; }

 private:
  std::string_view name_;
  const es_path* path_;
  std::function<void(const Launch&)> on_launch_;
};

void run_on_path(const es_path* path, Direction direction, std::span<es_job> jobs);

}  // namespace edgeseal::engine
