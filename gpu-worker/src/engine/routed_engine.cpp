#include "engine/routed_engine.hpp"

#include <algorithm>
#include <stdexcept>

#include "engine/log.hpp"

namespace edgeseal::engine {

RoutedEngine::RoutedEngine(const Options& options, std::unique_ptr<DevicePool> pool, const Routes& routes,
                           Description description)
    : cpu_(options),
      cpu_stands_in_(options.cpu_stands_in),
      pool_(std::move(pool)),
      routes_(routes),
      min_device_batch_(std::ranges::min(routes, {}, &Route::min_messages).min_messages),
      description_(std::move(description)) {
  if (pool_) pool_->report_launches_to(options.on_launch);
}

void RoutedEngine::run(Direction direction, std::span<es_job> jobs) {
  if (jobs.empty()) return;
  if (!pool_ && !cpu_stands_in_) throw std::runtime_error(describe().fallback);
  if (!pool_ || jobs.size() < min_device_batch_) return cpu_.run(direction, jobs);

  split_batch(routes_, direction, jobs, for_device_, for_cpu_);
  try {
    pool_->run(direction, for_device_, [&] { run_on_cpu(direction); });
  } catch (const std::runtime_error& error) {
    give_up_device(error.what());
    for_cpu_.clear();
    for (es_job& job : jobs) {
      if (job.status == kUnfinished) for_cpu_.push_back(&job);
    }
    run_on_cpu(direction);
  }
}

void RoutedEngine::run_on_cpu(Direction direction) {
  if (!cpu_stands_in_) {
    // What remains has a kernel but is malformed, and the CPU only says how.
    std::erase_if(for_cpu_, [&](es_job* job) {
      job->status = ES_UNKNOWN_SUITE;
      return routes_[job->suite].min_messages == Route::kNever;
    });
  }
  gathered_.clear();
  for (const es_job* job : for_cpu_) gathered_.push_back(*job);
  cpu_.run(direction, gathered_);
  for (std::size_t i = 0; i < for_cpu_.size(); i++) for_cpu_[i]->status = gathered_[i].status;
}

void RoutedEngine::give_up_device(const std::string& cause) {
  const std::string fallback = pool_->name() + " failed: " + cause;
  abandon(std::move(pool_));
  {
    const std::lock_guard lock(description_mutex_);
    description_.device = cpu_.describe().device;
    description_.fallback = fallback;
  }
  if (!cpu_stands_in_) throw std::runtime_error(fallback);
  log_error(fallback + "; the CPU takes over until a restart, and no message is lost");
}

Description RoutedEngine::describe() const {
  const std::lock_guard lock(description_mutex_);
  return description_;
}

}  // namespace edgeseal::engine
