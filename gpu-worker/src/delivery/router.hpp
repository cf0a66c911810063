// Follows every log, and posts each record to the matching subscriptions of this worker's partitions.
#pragma once

#include <optional>
#include <vector>

#include "delivery/subscriptions.hpp"

namespace edgeseal {

class Router {
 public:
  Router(Context& context, const SubscriptionIndex& index, RetainedMirror& retained, Monitor& monitor)
      : context_(context),
        index_(index),
        retained_(retained),
        monitor_(monitor),
        followers_(context.partitions) {}

  // A partition follows the logs from when it has been loaded. Null takes it off.
  void set_follower(std::uint32_t partition, Subscriptions* subscriptions) {
    followers_[partition].subscriptions = subscriptions;
  }

  // This worker's own logs are read back only while something here is behind on them.
  void add_reads(std::vector<store::StreamRead>& reads) const;
  void take(const store::StreamNews& news);
  // A partition whose node has no memory for the copies stays behind, and the entry is read again for it
  // later.
  void route(std::uint32_t log, const LogEntry& entry);

 private:
  struct Follower {
    Subscriptions* subscriptions = nullptr;
    // An entry's matches: the subscriptions, and where each record's run of them ends.
    std::vector<Subscription*> matches;
    std::vector<std::pair<const LoggedPtr*, std::size_t>> runs;
  };

  void match(const std::vector<LoggedPtr>& records);

  Context& context_;
  const SubscriptionIndex& index_;
  RetainedMirror& retained_;
  Monitor& monitor_;
  std::vector<Follower> followers_;
  std::vector<Subscription*> found_;
};

}  // namespace edgeseal
