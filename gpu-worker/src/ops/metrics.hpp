// The worker's metrics. docs/reference/metrics.md is generated from the names and help texts here and in
// metrics.cpp, so a help text names each of its metric's labels in backquotes.
#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <map>
#include <string>

#include "contract/messages.hpp"
#include "engine/engine.hpp"

namespace edgeseal {

std::string host_name();

// Counted apart during a step, since a counter's increment is atomic.
struct Volume {
  std::uint64_t messages = 0;
  std::uint64_t payload_bytes = 0;
};

class Metrics {
  template <class Metric>
  using Family = prometheus::Family<Metric>;
  using Counter = prometheus::Counter;
  using Gauge = prometheus::Gauge;

  // First, since the members below are made in it.
  prometheus::Registry registry_;
  Family<Counter>& counters(const char* name, const char* help);
  Family<Gauge>& gauges(const char* name, const char* help);

  Family<Counter>& messages_ =
      counters("edgeseal_messages_total", "Messages logged and deliveries sent, by `direction`: in or out");
  Family<Counter>& payloads_ = counters("edgeseal_payload_bytes_total",
                                        "The size of the payloads logged and delivered, by `direction`");
  Family<Counter>& refusals_ = counters(
      "edgeseal_refusals_total",
      "Messages, subscriptions, frames and handshakes refused, by a `reason` of wire.proto in lower case");
  Family<Counter>& losses_ =
      counters("edgeseal_losses_total",
               "Losses by `reason`: expired deliveries, overflowed inboxes, or a gap in the log");
  Family<Counter>& launch_seconds_ =
      counters("edgeseal_launch_seconds_total",
               "Time spent on batches, by `engine`, `direction` (open or seal) and `phase` (copy or kernel)");
  Family<Gauge>& info_ = gauges(
      "edgeseal_worker_info",
      "Always 1. Gives the `engine`, its `device`, and as `fallback` why the processor stands in for OpenCL");
  Family<Gauge>& unused_devices_ =
      gauges("edgeseal_unused_devices", "Each `device` that was skipped or is missing, with the `reason`");
  Family<Gauge>& largest_launch_ =
      gauges("edgeseal_launch_messages_max",
             "The largest batch so far, by `engine` and `direction`. Take the maximum");
  Family<Gauge>& partitions_ =
      gauges("edgeseal_partitions",
             "Partitions by `state`: owned, and among those full, which holds their senders back");
  Family<Gauge>& backlog_ =
      gauges("edgeseal_backlog_messages",
             "Messages that wait, by `stage`: open (not yet logged) or deliver (in inboxes)");
  Family<Gauge>& redis_memory_ =
      gauges("edgeseal_redis_memory_bytes",
             "Redis's memory, by `kind`: used, or limit (0 is none). Take the maximum");
  Family<prometheus::Histogram>& launch_messages_;
  prometheus::Histogram& receipt_seconds_;

 public:
  Metrics();

  void refused(pb::Reason reason);
  void accepted(Volume volume);
  void delivered(Volume volume);
  void receipted(std::uint64_t waited_ms, std::size_t messages);
  void launched(const engine::Launch& launch);
  void describe(const engine::Description& description);
  void state_durability(const std::string& level);

  // Safe from any thread.
  [[nodiscard]] std::string page() const;
  // An encoded ServiceStatus.
  [[nodiscard]] std::string status(const std::string& id, std::uint64_t time_ms) const;

  Counter& messages_in = messages_.Add({{"direction", "in"}});
  Counter& messages_out = messages_.Add({{"direction", "out"}});
  Counter& payload_bytes_in = payloads_.Add({{"direction", "in"}});
  Counter& payload_bytes_out = payloads_.Add({{"direction", "out"}});
  Counter& expired = losses_.Add({{"reason", "expired"}});
  Counter& overflowed = losses_.Add({{"reason", "overflowed"}});
  Counter& gaps = losses_.Add({{"reason", "gap"}});
  Counter& duplicates =
      counters("edgeseal_duplicates_total", "Resent messages that were already stored").Add({});
  Counter& handshakes = counters("edgeseal_handshakes_total", "Completed handshakes").Add({});
  Counter& damaged = counters("edgeseal_damaged_values_total", "Values in Redis that did not open").Add({});
  Gauge& quarantined =
      gauges("edgeseal_quarantined_values", "Values in Redis that are in quarantine now").Add({});
  Gauge& sessions = gauges("edgeseal_sessions", "Live sessions").Add({});
  Gauge& clients_online = gauges("edgeseal_clients_online", "Clients with a session").Add({});
  Gauge& log_bytes = gauges("edgeseal_log_bytes", "The size of the log").Add({});
  Gauge& partitions_owned = partitions_.Add({{"state", "owned"}});
  Gauge& partitions_full = partitions_.Add({{"state", "full"}});
  Gauge& backlog_open = backlog_.Add({{"stage", "open"}});
  Gauge& backlog_deliver = backlog_.Add({{"stage", "deliver"}});
  Gauge& redis_used = redis_memory_.Add({{"kind", "used"}});
  Gauge& redis_limit = redis_memory_.Add({{"kind", "limit"}});

 private:
  struct LaunchSeries {
    prometheus::Histogram& messages;
    Gauge& largest;
    Counter& copy_seconds;
    Counter& kernel_seconds;
  };

  std::map<std::pair<std::string, engine::Direction>, LaunchSeries> launch_series_;
  std::map<pb::Reason, Counter*> refusal_series_;
  Gauge* current_info_ = nullptr;
  std::vector<double> receipt_counts_;
};

}  // namespace edgeseal
