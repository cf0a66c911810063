#include "store/leases.hpp"

#include <algorithm>

namespace edgeseal {
namespace {

std::size_t share_of(const std::string& worker, const redis::Reply& living, std::size_t partitions) {
  std::size_t rank = 0;
  for (std::size_t i = 0; i < living.size(); ++i) rank += living[i].text() < worker ? 1 : 0;
  const std::size_t workers = std::max<std::size_t>(living.size(), 1);
  return partitions / workers + (rank < partitions % workers ? 1 : 0);
}

}  // namespace

Rebalance rebalance(const Context& context, redis::Client& redis, const std::string& worker,
                    const std::vector<PartitionKeys>& keys, const std::vector<std::uint32_t>& owned) {
  using contract::keys::kWorkers;
  const std::uint64_t lease_ms = context.settings.lease_ms;
  std::vector<const PartitionKeys*> others;
  std::vector<redis::Command> reads;
  for (const PartitionKeys& each : keys) {
    if (std::find(owned.begin(), owned.end(), each.partition) != owned.end()) continue;
    others.push_back(&each);
    reads.emplace_back("GET", each.lease);
  }
  reads.push_back(
      redis::Command::script(contract::scripts::kRollCall, kWorkers, 1).add(kWorkers, worker, lease_ms));
  const std::vector<redis::Reply> replies = redis.run(std::move(reads));
  const std::size_t share = share_of(worker, replies.back(), keys.size());

  Rebalance result;
  std::size_t unowned = 0;
  for (std::size_t i = 0; i < others.size(); ++i) {
    if (!replies[i].nil() && !replies[i].text().starts_with(worker)) continue;
    if (owned.size() + result.acquired.size() >= share) {
      ++unowned;
      continue;
    }
    const PartitionKeys& free = *others[i];
    const std::string token = worker + to_hex(crypto::random_bytes(8));
    const std::int64_t commits = redis
                                     .run(redis::Command::script(contract::scripts::kAcquire, free.lease, 2)
                                              .add(free.lease, free.state, token, lease_ms, worker))
                                     .integer();
    if (commits >= 0)
      result.acquired.emplace_back(free.partition, Lease{token, static_cast<std::uint64_t>(commits)});
  }
  const std::size_t holding = owned.size() + result.acquired.size();
  result.surplus = holding - std::min(holding, share);
  result.settled = unowned == 0 && holding == share;
  return result;
}

}  // namespace edgeseal
