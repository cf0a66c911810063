// Trims the logs, and decides when senders must wait.
#pragma once

#include <limits>
#include <vector>

#include "context.hpp"
#include "redis/client.hpp"
#include "store/keys.hpp"

namespace edgeseal {

// The size to which the largest logs must shrink for all of them to fit `total`. A quiet partition
// keeps its history, and a busy one has whatever the others leave.
std::uint64_t fair_share(std::vector<std::uint64_t> sizes, std::uint64_t total);

struct Room {
  // What this worker may add to Redis before it has to measure again. Past its limit Redis refuses the
  // gateways' frames, and then no subscriber could come to empty an inbox.
  std::uint64_t bytes = std::numeric_limits<std::uint64_t>::max();
  // Whether what is in the logs may still be copied into inboxes.
  bool for_inboxes = true;
  // For each partition asked about: its senders must wait.
  std::vector<bool> full;
};

class Retention {
 public:
  Retention(Context& context, const std::vector<PartitionKeys>& keys) : context_(context), keys_(keys) {}

  Room enforce(const redis::Topology& topology, redis::Client& redis,
               const std::vector<std::uint32_t>& owned);

 private:
  struct Memory {
    std::uint64_t used = 0;
    std::uint64_t limit = 0;
    bool nearly_full = false;
    Room room;  // of all the workers together
  };

  Memory measure_memory(const redis::Topology& topology, redis::Client& redis);
  std::uint64_t held_at(const PartitionKeys& keys, const redis::Reply& holds);
  std::uint64_t trim(redis::Client& redis, const PartitionKeys& keys, std::uint64_t through,
                     std::uint64_t keep_bytes);

  Context& context_;
  const std::vector<PartitionKeys>& keys_;
  bool was_full_ = false;
  std::uint64_t trimmed_by_age_at_ms_ = 0;
};

}  // namespace edgeseal
