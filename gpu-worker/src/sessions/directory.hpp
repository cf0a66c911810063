// One partition's clients, as their records last stood in Redis.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "context.hpp"
#include "redis/client.hpp"
#include "sessions/roles.hpp"
#include "store/keys.hpp"

namespace edgeseal {

class Session;

// Stays the same object while the record's id does.
struct Client {
  pb::ClientRecord record;
  std::string sealed;  // the record as Redis holds it, for compare-and-set
  std::vector<Session*> sessions;

  // What is left of the client's rate.
  double allowance = 0;
  std::uint64_t refilled_at_ms = 0;

  [[nodiscard]] bool revoked() const { return record.state() == pb::CLIENT_STATE_REVOKED; }
  // Why a secret does not work: REASON_UNSPECIFIED if it does.
  [[nodiscard]] pb::Reason judge(std::string_view secret, std::uint64_t now_ms) const;
  [[nodiscard]] bool must_rotate() const;

  const Grants& grants(const Roles& roles);
  void forget_grants() { grants_.reset(); }

 private:
  std::optional<Grants> grants_;
};

using ClientPtr = std::shared_ptr<Client>;

class Directory {
 public:
  Directory(Context& context, const PartitionKeys& keys) : context_(context), keys_(keys) {}

  void load(redis::Client& redis);
  // Reads these records again, and returns the clients that changed. One that is gone reads as revoked.
  std::vector<ClientPtr> reload(redis::Client& redis, const std::vector<std::string>& names);

  [[nodiscard]] ClientPtr find(std::string_view name) const;
  [[nodiscard]] const TextMap<ClientPtr>& all() const { return clients_; }

  // The script call that replaces the client's secret. It answers 0 if the record had not changed meanwhile.
  redis::Command rotate(const Client& client, const crypto::Key& next_secret);

 private:
  void update(std::string_view name, std::string_view sealed, std::vector<ClientPtr>& changed);

  Context& context_;
  const PartitionKeys& keys_;
  TextMap<ClientPtr> clients_;
};

}  // namespace edgeseal
