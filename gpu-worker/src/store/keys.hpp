#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "contract/constants.hpp"

namespace edgeseal {

// Fills the `%` of a name from proto/redis/keys.json.
inline std::string key_of(std::string_view pattern, std::string_view owner) {
  return std::string(pattern).replace(pattern.find('%'), 1, owner);
}

struct PartitionKeys {
  std::uint32_t partition;

  std::string lease = named(contract::keys::kLease);
  std::string state = named(contract::keys::kState);
  std::string ingress_control = named(contract::keys::kIngressControl);
  std::string ingress_data = named(contract::keys::kIngressData);
  std::string clients = named(contract::keys::kClients);
  std::string changes = named(contract::keys::kChanges);
  std::string audit = named(contract::keys::kAudit);
  std::string presence = named(contract::keys::kPresence);
  std::string marks = named(contract::keys::kMarks);
  std::string permits = named(contract::keys::kPermits);
  std::string log = named(contract::keys::kLog);
  std::string holds = named(contract::keys::kHolds);
  std::string retained = named(contract::keys::kRetained);
  std::string subscriptions = named(contract::keys::kSubscriptions);
  std::string cursors = named(contract::keys::kCursors);
  std::string labels = named(contract::keys::kLabels);
  std::string parcels = named(contract::keys::kParcels);
  std::string reports = named(contract::keys::kReports);
  std::string restarts = named(contract::keys::kRestarts);

  [[nodiscard]] std::string named(std::string_view pattern) const {
    return key_of(pattern, std::to_string(partition));
  }
};

inline constexpr std::uint32_t kMostPartitions = 256;

// These last as long as the process, so a key is passed around as a string_view.
inline const PartitionKeys& keys_of(std::uint32_t partition) {
  static const std::vector<PartitionKeys> all = [] {
    std::vector<PartitionKeys> keys;
    keys.reserve(kMostPartitions);
    for (std::uint32_t each = 0; each < kMostPartitions; ++each) keys.push_back({each});
    return keys;
  }();
  return all.at(partition);
}

// Nothing for a key that belongs to no partition.
inline std::optional<std::uint32_t> partition_of_key(std::string_view key) {
  key.remove_prefix(key.find('{') + 1);
  std::uint32_t partition = 0;
  if (std::from_chars(key.data(), key.data() + key.size(), partition).ec != std::errc{}) return std::nullopt;
  return partition;
}

// Fields of a partition's `state`.
inline constexpr std::string_view kHeadField = "head";
inline constexpr std::string_view kRoutedField = "routed";
inline constexpr std::string_view kMarkedField = "marked";
inline constexpr std::string_view kSkewField = "skew";
inline constexpr std::string_view kAuditedField = "audited";
inline constexpr std::string_view kLogBytesField = "log_bytes";

}  // namespace edgeseal
