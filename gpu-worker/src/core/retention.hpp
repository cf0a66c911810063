// Trims this worker's logs, and says when a reader keeps one so large that its senders must wait.
#pragma once

#include <vector>

#include "store/monitor.hpp"

namespace edgeseal {

// The size to which the largest logs must shrink for all of them to fit `total`. A quiet partition
// keeps its history, and a busy one has whatever the others leave.
std::uint64_t fair_share(std::vector<std::uint64_t> sizes, std::uint64_t total);

class Retention {
 public:
  Retention(Context& context, Monitor& monitor)
      : context_(context), monitor_(monitor), logs_(context.partitions) {}

  // For an owned partition whose survey has just been answered.
  void enforce(std::uint32_t partition);
  [[nodiscard]] std::uint64_t log_bytes(std::uint32_t partition) const { return logs_[partition].bytes; }

 private:
  struct Log {
    std::uint64_t bytes = 0;
    bool trimming = false;
    std::uint64_t age_due_ms = 0;
  };

  void trim(const store::TrimLog& request, std::uint64_t full_at_bytes);

  Context& context_;
  Monitor& monitor_;
  store::Caller caller_{context_.calls};
  std::vector<Log> logs_;
};

}  // namespace edgeseal
