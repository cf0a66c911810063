// Redis answers with anything at all. The first line names what the worker is doing, and the rest are
// replies: "*N" an array of the next N, ":N" a number, "-TEXT" an error, "_" nil, and otherwise text,
// in which "|" is a line break. Only std::runtime_error may come of it.
#include <algorithm>

#include "redis/watcher.hpp"
#include "sessions/directory.hpp"
#include "stand_ins.hpp"
#include "store/leases.hpp"
#include "store/log_writer.hpp"
#include "store/preflight.hpp"
#include "store/retention.hpp"

namespace edgeseal::fuzz {
namespace {

constexpr int kDeepest = 6;  // as far as every hiredis goes

std::string next_reply(std::string_view& rest, int depth) {
  std::string line(next_line(rest));
  std::erase(line, '\r');
  if (line == "_") return std::string(kNil);
  if (line.starts_with(':') || line.starts_with('-')) return line + "\r\n";
  if (line.starts_with('*') && depth < kDeepest) {
    const std::size_t count = std::min<std::size_t>(redis::to_number(line.substr(1)), rest.size());
    std::string array = array_of(count);
    for (std::size_t i = 0; i < count; ++i) array += next_reply(rest, depth + 1);
    return array;
  }
  for (std::size_t at = 0; (at = line.find('|', at)) != std::string::npos;) line.replace(at, 1, "\r\n");
  return bulk(line);
}

void perform(std::string_view task, Context& context, redis::Topology& topology) {
  static const std::vector<PartitionKeys> keys{{0}, {1}};
  redis::Client redis(topology);
  topology.refresh();
  if (task == "settings") {
    check_redis_settings(context.settings, topology, redis);
  } else if (task == "format") {
    agree_on_format(context, redis);
  } else if (task == "leases") {
    rebalance(context, redis, "me", keys, {});
  } else if (task == "replicas") {
    redis.count_replicas();
    redis.await_replicas();
  } else if (task == "clients") {
    Directory directory(context, keys[0]);
    directory.load(redis);
    directory.reload(redis, {"door"});
  } else if (task == "retention") {
    Retention(context, keys).enforce(topology, redis, {0});
  } else if (task == "streams") {
    redis::Watcher watcher(topology);
    watcher.arm({{keys[0].log, 0, read_log_end(redis, keys[0])}});
    for (const redis::StreamNews& news : watcher.wait({})) {
      for (const redis::StreamEntry& entry : news.entries)
        open_records(context, {news.read.key, entry.id.text()}, entry.value);
    }
  }
}

}  // namespace

void run(std::string_view input) {
  static const Settings settings;
  static Metrics metrics;
  crypto::Vault vault{crypto::Key{}};
  Context context{settings, vault, metrics, {.wall_ms = 1'900'000'000'000, .steady_ms = 1'000'000}};
  redis::Topology topology({});
  const std::string_view task = next_line(input);
  redis_answers = [&](const auto& /*command*/) { return input.empty() ? "" : next_reply(input, 0); };
  try {
    perform(task, context, topology);
  } catch (const std::runtime_error&) {
    // The worker reports it, and starts over or stops.
  }
}

}  // namespace edgeseal::fuzz
