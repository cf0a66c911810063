// Shares the partitions out among the living workers.
#pragma once

#include <vector>

#include "context.hpp"
#include "redis/client.hpp"
#include "store/transaction.hpp"

namespace edgeseal {

struct Rebalance {
  std::vector<std::pair<std::uint32_t, Lease>> acquired;
  std::size_t surplus = 0;  // how many this worker should give up
  bool settled = false;     // every partition has an owner, and this worker its share
};

// Tells the others that `worker` is alive, and takes free partitions up to its share.
Rebalance rebalance(const Context& context, redis::Client& redis, const std::string& worker,
                    const std::vector<PartitionKeys>& keys, const std::vector<std::uint32_t>& owned);

}  // namespace edgeseal
