#include "delivery/router.hpp"

#include <algorithm>

namespace edgeseal {

void Router::add_reads(std::vector<store::StreamRead>& reads) const {
  std::vector<const Subscriptions*> able;
  for (const Follower& follower : followers_) {
    if (follower.subscriptions != nullptr && follower.subscriptions->can_take_more())
      able.push_back(follower.subscriptions);
  }
  for (std::uint32_t log = 0; log < context_.partitions; ++log) {
    std::optional<LogPosition> after = retained_.followed(log);
    for (const Subscriptions* subscriptions : able)
      after = std::min(after.value_or(subscriptions->routed(log)), subscriptions->routed(log));
    const Subscriptions* const owner = followers_[log].subscriptions;
    if (after && (owner == nullptr || *after < owner->own_log_head()))
      reads.push_back({keys_of(log).log, log, *after});
  }
}

void Router::take(const store::StreamNews& news) {
  const std::uint32_t log = news.read.partition;
  LogPosition previous = news.read.after;
  for (const store::StreamEntry& entry : news.entries) {
    if (entry.id.sequence != previous.sequence + 1) {
      context_.metrics.gaps.Increment();
      context_.warn("the log of partition " + std::to_string(log) + " jumps from " + previous.text() +
                    " to " + entry.id.text() + ": Redis has lost entries, or was restored from a backup");
    }
    route(log, {previous, entry.id, open_records(context_, {news.read.key, entry.id.text()}, entry.value)});
    previous = entry.id;
  }
}

void Router::route(std::uint32_t log, const LogEntry& entry) {
  monitor_.saw_entry(log, entry.id);
  retained_.follow(log, entry);
  if (!index_.empty()) match(entry.records);
  for (Follower& follower : followers_) {
    Subscriptions* const subscriptions = follower.subscriptions;
    if (subscriptions == nullptr) continue;
    const LogPosition routed = subscriptions->routed(log);
    if (entry.previous <= routed && routed < entry.id &&
        (follower.runs.empty() || subscriptions->can_take_more())) {
      std::size_t first = 0;
      for (const auto& [record, end] : follower.runs) {
        subscriptions->dispatcher.post(*record, std::span(follower.matches).subspan(first, end - first));
        first = end;
      }
      subscriptions->set_routed(log, entry.id);
    }
    follower.matches.clear();
    follower.runs.clear();
  }
}

void Router::match(const std::vector<LoggedPtr>& records) {
  for (const LoggedPtr& record : records) {
    found_.clear();
    index_.match(record->topic, found_);
    for (Subscription* subscription : found_) {
      Follower& follower = followers_[subscription->partition];
      if (follower.subscriptions == nullptr) continue;
      follower.matches.push_back(subscription);
      if (follower.runs.empty() || follower.runs.back().first != &record)
        follower.runs.emplace_back(&record, 0);
      follower.runs.back().second = follower.matches.size();
    }
  }
}

}  // namespace edgeseal
