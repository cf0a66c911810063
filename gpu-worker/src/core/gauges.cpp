#include "core/gauges.hpp"

#include <set>

namespace edgeseal {

void Gauges::update(const Census& census, const Retention& retention, std::size_t quarantined) {
  std::uint64_t serving = 0;
  std::uint64_t log_bytes = 0;
  std::uint64_t used_bytes = 0;
  std::uint64_t limit_bytes = 0;
  std::set<const Budget::Node*> nodes;
  for (std::uint32_t number = 0; number < context_.partitions; ++number) {
    if (const Budget::Node& node = context_.budget.node_of(number); nodes.insert(&node).second) {
      used_bytes += node.used_bytes;
      limit_bytes += node.limit_bytes;
    }
    if (!partitions_[number] || !partitions_[number]->serving()) continue;
    ++serving;
    log_bytes += retention.log_bytes(number);
  }
  const auto set = [](prometheus::Gauge& gauge, std::uint64_t value) {
    gauge.Set(static_cast<double>(value));
  };
  Metrics& metrics = context_.metrics;
  set(metrics.partitions_owned, serving);
  set(metrics.log_bytes, log_bytes);
  set(metrics.redis_used, used_bytes);
  set(metrics.redis_limit, limit_bytes);
  set(metrics.sessions, census.sessions);
  set(metrics.clients_online, census.clients_online);
  set(metrics.backlog_open, census.unopened_messages + census.held_messages);
  set(metrics.backlog_deliver, census.undelivered_messages);
  set(metrics.quarantined, quarantined);
}

void Gauges::update_fullness() {
  const Budget& budget = context_.budget;
  double full = 0;
  std::string_view cause;
  for (const auto& partition : partitions_) {
    if (!partition || budget.has_memory(partition->number(), Budget::Use::message)) continue;
    ++full;
    cause = budget.log_full(partition->number())
                ? "the log is full and a reader is behind; see to the sinks or raise --log-size"
                : "Redis is nearly full; drain the inboxes or raise maxmemory";
  }
  context_.metrics.partitions_full.Set(full);
  if (held_because_.empty() && !cause.empty()) context_.warn("holding senders back: " + std::string(cause));
  if (!held_because_.empty() && cause.empty()) context_.info("there is room again");
  held_because_ = cause;
}

}  // namespace edgeseal
