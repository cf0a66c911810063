#include "pipeline/router.hpp"

#include <algorithm>

#include "ops/log.hpp"

namespace edgeseal {

void Router::add_reads(std::vector<redis::StreamRead>& reads) const {
  if (partitions_.empty()) return;
  for (const PartitionKeys& keys : keys_) {
    const redis::StreamId after = position(keys.partition);
    const auto owned = partitions_.find(keys.partition);
    if (owned == partitions_.end() || after < owned->second->log_head())
      reads.push_back({keys.log, keys.partition, after});
  }
}

void Router::take(const redis::StreamNews& news, std::uint64_t room_bytes) {
  const std::uint32_t log = news.read.partition;
  redis::StreamId previous = news.read.after;
  for (const redis::StreamEntry& entry : news.entries) {
    if (posted_bytes >= room_bytes) return;
    if (entry.id.sequence != previous.sequence + 1) {
      context_.metrics.gaps.Increment();
      log::warn("the log of partition " + std::to_string(log) + " jumps from " + previous.text() + " to " +
                entry.id.text() + ": Redis has lost entries, or was restored from a backup");
    }
    previous = entry.id;
    const std::vector<LoggedPtr> records =
        open_records(context_, {news.read.key, entry.id.text()}, entry.value);
    for (const LoggedPtr& record : records) {
      if (record->retain) commons_.retained.learn(record, log, entry.id);
    }
    route(log, entry.id, records);
  }
}

void Router::take_own(std::uint32_t log, const LogEntry& entry) {
  if (position(log) >= entry.previous) route(log, entry.id, entry.records);
}

redis::StreamId Router::position(std::uint32_t log) const {
  redis::StreamId lowest = partitions_.begin()->second->subscriptions.routed(log);
  for (const auto& [number, partition] : partitions_)
    lowest = std::min(lowest, partition->subscriptions.routed(log));
  return lowest;
}

void Router::route(std::uint32_t log, redis::StreamId id, const std::vector<LoggedPtr>& records) {
  const auto by_partition = [](const Subscription* a, const Subscription* b) {
    return a->partition < b->partition;
  };
  for (const LoggedPtr& record : records) {
    if (commons_.index.empty()) break;
    matches_.clear();
    commons_.index.match(record->topic, matches_);
    // Stable, so that the same recipients come in the same order and share a parcel.
    if (!std::is_sorted(matches_.begin(), matches_.end(), by_partition))
      std::stable_sort(matches_.begin(), matches_.end(), by_partition);
    for (auto first = matches_.begin(); first != matches_.end();) {
      const auto last = std::upper_bound(first, matches_.end(), *first, by_partition);
      Subscriptions& subscriptions = partitions_.at((*first)->partition)->subscriptions;
      if (subscriptions.routed(log) < id)
        posted_bytes += subscriptions.courier.post(record, {first, last}, false);
      first = last;
    }
  }
  for (const auto& [number, partition] : partitions_) {
    if (partition->subscriptions.routed(log) < id) partition->subscriptions.set_routed(log, id);
  }
}

}  // namespace edgeseal
