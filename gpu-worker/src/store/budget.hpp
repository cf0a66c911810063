// The one account of what this worker adds to the store's memory, kept for each node.
//
// Past its limit a node refuses the gateways' frames, and then no one could come to acknowledge or clear
// anything. So each use of memory stops at a level of its own below the limit. What frees memory never asks.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace edgeseal {

class Budget {
 public:
  enum class Use {
    message,    // a new entry of the log
    overdraft,  // one that stands in the way of a message that frees memory
    inbox,      // a logged message's copy for durable subscribers, or a new durable subscription
  };

  struct Node {
    std::uint64_t used_bytes = 0;
    std::uint64_t limit_bytes = 0;  // zero is no limit
    std::uint64_t retained_bytes = 0;
    // What this worker may add before it must have measured again. The other workers are adding too.
    std::uint64_t allowance_bytes = 0;
    std::uint64_t committed_bytes = 0;  // ever
    std::uint64_t measured_bytes = 0;   // the part of those that `used_bytes` includes
    std::uint64_t expected_bytes = 0;   // in transactions that have yet to be committed

    [[nodiscard]] std::uint64_t unmeasured_bytes() const { return committed_bytes - measured_bytes; }
    [[nodiscard]] std::uint64_t log_limit() const;
    // The size to which the node's logs must shrink, which now take `log_bytes`, before any sender is held.
    [[nodiscard]] std::uint64_t log_target(std::uint64_t log_bytes) const;
  };

  explicit Budget(std::uint32_t partitions) : partitions_(partitions, {&unknown_}) {}
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  void locate(std::uint32_t partition, const std::string& node);
  // `committed_bytes` is the node's when the measure was asked for. `share` is this worker's of its
  // partitions.
  static void measured(Node& node, std::uint64_t used_bytes, std::uint64_t limit_bytes,
                       std::uint64_t committed_bytes, double share);

  // An estimate, which stops a step from overspending before its commit is put together.
  void expect(std::uint32_t partition, std::uint64_t bytes) {
    partitions_[partition].expected_bytes += bytes;
    partitions_[partition].node->expected_bytes += bytes;
  }
  // The size of a commit, in place of the estimates.
  void charge(std::uint32_t partition, std::uint64_t bytes);
  // The log is over its size, and a reader keeps it from being trimmed.
  void set_log_full(std::uint32_t partition, bool full) { partitions_[partition].log_full = full; }

  // By the last measure. This changes seldom, and is what clients and operators are told.
  [[nodiscard]] bool has_memory(std::uint32_t partition, Use use) const;
  // The allowance is used up, until the next measure arrives.
  [[nodiscard]] bool spent(std::uint32_t partition) const {
    const Node& node = *partitions_[partition].node;
    return node.unmeasured_bytes() + node.expected_bytes >= node.allowance_bytes;
  }
  [[nodiscard]] bool allows(std::uint32_t partition, Use use) const {
    return has_memory(partition, use) && !spent(partition);
  }
  // Retained messages never leave by themselves, so they must not take the memory that other traffic needs.
  [[nodiscard]] bool allows_more_retained(std::uint32_t partition, Use use) const;

  [[nodiscard]] Node& node_of(std::uint32_t partition) const { return *partitions_[partition].node; }
  [[nodiscard]] bool log_full(std::uint32_t partition) const { return partitions_[partition].log_full; }

  static constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 52;  // exact in Lua's doubles

 private:
  struct Account {
    Node* node;
    std::uint64_t expected_bytes = 0;
    bool log_full = false;
  };

  Node unknown_;
  std::map<std::string, Node> nodes_;
  std::vector<Account> partitions_;
};

}  // namespace edgeseal
