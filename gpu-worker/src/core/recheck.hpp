// Looks at the quarantined values again from time to time, so that one that is put right is used again.
#pragma once

#include "core/partition.hpp"

namespace edgeseal {

// By number; null for those that are not this worker's.
using Partitions = std::vector<std::unique_ptr<Partition>>;

class Recheck {
 public:
  Recheck(Context& context, Commons& commons, const Partitions& partitions)
      : context_(context), commons_(commons), partitions_(partitions) {}

  void tick();
  // For a partition that this worker no longer has.
  void forget(std::uint32_t partition);
  // How many there are that this worker answers for, so that the workers' figures add up.
  [[nodiscard]] std::size_t count() const;

 private:
  void changed(std::string_view key, const std::string& field, const std::string& sealed);

  Context& context_;
  Commons& commons_;
  const Partitions& partitions_;
  store::Caller caller_{context_.calls};
  std::uint64_t due_ms_ = 0;
  std::size_t round_ = 0;
};

}  // namespace edgeseal
