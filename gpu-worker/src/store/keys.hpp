#pragma once

#include <cstdint>
#include <string>
#include <string_view>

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

  [[nodiscard]] std::string named(std::string_view pattern) const {
    return key_of(pattern, std::to_string(partition));
  }
};

// Fields of a partition's `state`.
inline constexpr std::string_view kHeadField = "head";
inline constexpr std::string_view kRoutedField = "routed";
inline constexpr std::string_view kLogBytesField = "log_bytes";

}  // namespace edgeseal
