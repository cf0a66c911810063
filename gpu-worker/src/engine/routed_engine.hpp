// The `opencl` and `auto` engines: OpenCL for what the routes give it, and the CPU for the rest.
#pragma once

#include <mutex>

#include "engine/cpu_engine.hpp"
#include "engine/opencl/pool.hpp"
#include "engine/routes.hpp"

namespace edgeseal::engine {

class RoutedEngine final : public Engine {
 public:
  // Without a pool, everything goes to the CPU.
  RoutedEngine(const Options& options, std::unique_ptr<DevicePool> pool, const Routes& routes,
               Description description);
  void run(Direction direction, std::span<es_job> jobs) override;
  [[nodiscard]] Description describe() const override;

 private:
  void run_on_cpu(Direction direction);
  void give_up_device(const std::string& cause);

  CpuEngine cpu_;
  bool cpu_stands_in_;
  std::unique_ptr<DevicePool> pool_;
  Routes routes_;
  std::size_t min_device_batch_;
  std::vector<es_job*> for_device_;
  std::vector<es_job*> for_cpu_;
  std::vector<es_job> gathered_;
  mutable std::mutex description_mutex_;  // a metrics thread may ask
  Description description_;
};

}  // namespace edgeseal::engine
