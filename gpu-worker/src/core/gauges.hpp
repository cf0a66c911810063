// Tells the operator how the worker stands: in its gauges, and in its log when senders are held back.
#pragma once

#include "core/recheck.hpp"
#include "core/retention.hpp"

namespace edgeseal {

class Gauges {
 public:
  Gauges(Context& context, const Partitions& partitions) : context_(context), partitions_(partitions) {}

  void update(const Census& census, const Retention& retention, std::size_t quarantined);
  void update_fullness();

 private:
  Context& context_;
  const Partitions& partitions_;
  std::string_view held_because_;
};

}  // namespace edgeseal
