#include "store/retention.hpp"

#include <algorithm>

#include "ops/log.hpp"
#include "store/values.hpp"

namespace edgeseal {
namespace {

// Large enough never to be met, and small enough for Lua's doubles.
constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 52;
constexpr int kTrimRounds = 16;

}  // namespace

std::uint64_t fair_share(std::vector<std::uint64_t> sizes, std::uint64_t total) {
  std::sort(sizes.begin(), sizes.end());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::uint64_t share = total / (sizes.size() - i);
    if (sizes[i] > share) return share;
    total -= sizes[i];
  }
  return kUnlimited;
}

Room Retention::enforce(const redis::Topology& topology, redis::Client& redis,
                        const std::vector<std::uint32_t>& owned) {
  const Settings& settings = context_.settings;
  const Memory memory = measure_memory(topology, redis);

  std::vector<redis::Command> reads;
  reads.reserve(keys_.size() + owned.size());
  for (const PartitionKeys& keys : keys_)
    reads.emplace_back("HMGET", keys.state, kLogBytesField, kRoutedField);
  for (const std::uint32_t partition : owned) reads.emplace_back("HGETALL", keys_[partition].holds);
  const std::vector<redis::Reply> replies = redis.run(std::move(reads));

  // A log may lose only what every partition has routed.
  std::vector<std::uint64_t> sizes;
  std::vector<std::uint64_t> routed_through(keys_.size(), kUnlimited);
  for (const PartitionKeys& keys : keys_) {
    const redis::Reply& state = replies[keys.partition];
    sizes.push_back(redis::to_number(state[0].text()));
    pb::Routed routed;
    open_value(context_, routed, {keys.state, kRoutedField}, state[1].text());
    for (int log = 0; log < static_cast<int>(keys_.size()); ++log) {
      routed_through[log] =
          std::min(routed_through[log], log < routed.logs_size() ? routed.logs(log).sequence() : 0);
    }
  }

  const std::uint64_t total =
      memory.limit == 0 ? settings.log_bytes : std::min(settings.log_bytes, memory.limit / 2);
  const std::uint64_t share = fair_share(sizes, total);
  const bool age_due = context_.now.steady_ms - trimmed_by_age_at_ms_ >=
                       std::min<std::uint64_t>(settings.log_age_ms / 10, 60'000);
  if (age_due) trimmed_by_age_at_ms_ = context_.now.steady_ms;

  Room room = memory.room;
  room.bytes = room.bytes / keys_.size() * std::max<std::size_t>(owned.size(), 1);
  std::vector<bool>& full = room.full;
  std::uint64_t owned_bytes = 0;
  for (std::size_t i = 0; i < owned.size(); ++i) {
    const PartitionKeys& keys = keys_[owned[i]];
    std::uint64_t size = sizes[keys.partition];
    if (size > share || (age_due && size > 0)) {
      const std::uint64_t through =
          std::min(routed_through[keys.partition], held_at(keys, replies[keys_.size() + i]));
      size = trim(redis, keys, through, share);
    }
    // The margin is for what has been routed since the cursors were last stored.
    full.push_back(memory.nearly_full || size > share + share / 4);
    owned_bytes += size;
  }
  context_.metrics.log_bytes.Set(static_cast<double>(owned_bytes));

  const bool any_full = std::find(full.begin(), full.end(), true) != full.end();
  if (any_full && !was_full_) {
    log::warn(memory.nearly_full
                  ? "holding senders back: Redis is nearly full; drain the inboxes or raise maxmemory"
                  : "holding senders back: the log is full and a reader is behind; see to the sinks or raise "
                    "--log-size");
  } else if (was_full_ && !any_full) {
    log::info("there is room again");
  }
  was_full_ = any_full;
  return room;
}

Retention::Memory Retention::measure_memory(const redis::Topology& topology, redis::Client& redis) {
  Memory memory;
  for (const redis::Address& node : topology.primaries()) {
    const redis::Reply info = redis.run_on(node, redis::Command("INFO", "memory"));
    const std::uint64_t used = redis::to_number(redis::info_field(info.text(), "used_memory"));
    const std::uint64_t limit = redis::to_number(redis::info_field(info.text(), "maxmemory"));
    memory.used += used;
    memory.limit += limit;
    if (limit == 0) continue;
    // The last fifth is kept for what is already on its way, and half of that for handshakes and
    // acknowledgements alone. Up to three times `room.bytes` can be on its way.
    const std::uint64_t for_data = limit - limit / 5;
    memory.nearly_full |= used > for_data;
    memory.room.for_inboxes &= used <= limit - limit / 10;
    memory.room.bytes =
        std::min(memory.room.bytes, std::max(limit / 32, (for_data - std::min(for_data, used)) / 3));
  }
  context_.metrics.redis_used.Set(static_cast<double>(memory.used));
  context_.metrics.redis_limit.Set(static_cast<double>(memory.limit));
  return memory;
}

std::uint64_t Retention::held_at(const PartitionKeys& keys, const redis::Reply& holds) {
  std::uint64_t lowest = kUnlimited;
  for (std::size_t i = 0; i + 1 < holds.size(); i += 2) {
    pb::LogPosition hold;
    if (open_value(context_, hold, {keys.holds, holds[i].text()}, holds[i + 1].text())) {
      lowest = std::min(lowest, hold.sequence());
    }
  }
  return lowest;
}

std::uint64_t Retention::trim(redis::Client& redis, const PartitionKeys& keys, std::uint64_t through,
                              std::uint64_t keep_bytes) {
  const std::uint64_t oldest_ms =
      context_.now.wall_ms - std::min(context_.now.wall_ms, context_.settings.log_age_ms);
  for (int round = 1;; ++round) {
    const redis::Reply result = redis.run(redis::Command::script(contract::scripts::kTrimLog, keys.log, 2)
                                              .add(keys.log, keys.state, through, oldest_ms, keep_bytes));
    const bool more = result[1].integer() != 0;
    if (more && round == kTrimRounds) trimmed_by_age_at_ms_ = 0;
    if (!more || round == kTrimRounds) return std::max<std::int64_t>(result[0].integer(), 0);
  }
}

}  // namespace edgeseal
