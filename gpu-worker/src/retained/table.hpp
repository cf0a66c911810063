// The latest retained message of every topic, in memory.
//
// Each is stored in its sender's partition, in the commit that logs it. Of two for one topic the later entry
// wins, so all workers agree whatever order they learn things in.
#pragma once

#include <map>
#include <vector>

#include "contract/constants.hpp"
#include "store/records.hpp"

namespace edgeseal {

struct Latest {
  Latest(const pb::Record& decoded, LoggedPtr record, std::uint32_t partition, LogPosition logged,
         const Now& now);

  // A tombstone only hides the older values.
  [[nodiscard]] bool is_tombstone() const { return record->payload_bytes == 0; }
  [[nodiscard]] bool is_dead(std::uint64_t wall_ms) const {
    return is_tombstone() || (record->expires_at_ms != 0 && record->expires_at_ms <= wall_ms);
  }
  // What its sender is charged.
  [[nodiscard]] std::uint64_t cost() const { return is_tombstone() ? 0 : cost_of(record->encoded.size()); }
  // With its place in Redis and in this table, so that tiny messages are not free.
  static std::uint64_t cost_of(std::uint64_t record_bytes) { return record_bytes + 256; }

  LoggedPtr record;
  LogPosition logged;
  std::string sender;
  std::string stream;
  std::uint64_t received_at_ms;
  std::uint64_t age_ms;         // when it was received
  std::uint64_t learned_at_ms;  // by the steady clock
  std::uint64_t overruled_at_ms = 0;
  std::uint32_t partition;
  std::uint8_t overrulings = 0;
  std::uint8_t sweeps = 0;
};

// How old a message was on arrival. That is its time in the outbox, unless it says it was captured long
// before.
std::uint64_t age_of(const pb::Record& record);

class RetainedTable {
 public:
  using Topics = std::map<std::string, Latest, std::less<>>;
  struct Replaced {
    std::uint32_t partition;  // which may still store a value that has lost
    std::string topic;
  };

  explicit RetainedTable(Context& context)
      : topic_key_(context.vault.ring.first().derive(contract::kTopicKeyLabel)),
        bytes_by_partition_(context.partitions) {}

  void offer(Latest latest);
  void forget(Topics::iterator topic);
  void clear();
  std::vector<Replaced> take_replaced() { return std::exchange(replaced_, {}); }

  [[nodiscard]] Latest* find(std::string_view topic);
  [[nodiscard]] Topics& topics() { return topics_; }
  [[nodiscard]] std::uint64_t bytes_of_sender(std::string_view sender) const;
  [[nodiscard]] std::uint64_t tombstone_bytes_of(std::string_view sender) const;
  [[nodiscard]] std::uint64_t bytes_of_partition(std::uint32_t partition) const {
    return bytes_by_partition_[partition];
  }
  // How many are tombstones, or will expire.
  [[nodiscard]] std::uint64_t mortal() const { return mortal_; }
  // Stands for a topic in Redis, which must not learn it.
  [[nodiscard]] std::string field_of(std::string_view topic) const;

  // A topic's next value must be logged at this time or later. It is past all that the table does not hold.
  std::uint64_t floor_ms = 0;

 private:
  void count(const Latest& latest, bool added);

  crypto::Key topic_key_;
  Topics topics_;
  TextMap<std::uint64_t> bytes_by_sender_;
  TextMap<std::uint64_t> tombstone_bytes_by_sender_;
  std::vector<std::uint64_t> bytes_by_partition_;
  std::uint64_t mortal_ = 0;
  std::vector<Replaced> replaced_;
};

}  // namespace edgeseal
