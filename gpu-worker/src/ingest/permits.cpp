#include "ingest/permits.hpp"

#include <algorithm>

#include "store/values.hpp"

namespace edgeseal {
namespace {

constexpr std::size_t kMacBytes = 16;

std::string permit_under(const crypto::MasterKey& key, std::string_view client_id,
                         std::string_view request_id, std::uint64_t expires_at_ms) {
  std::string permit;
  append_number(permit, expires_at_ms);
  const crypto::Key mac =
      crypto::hmac(key.derive(contract::kPermitKeyLabel).view(), {permit, client_id, request_id});
  return permit.append(mac.view().substr(0, kMacBytes));
}

}  // namespace

void Permits::load(store::Caller& caller, std::function<void()> then) {
  const auto restore = [this](const std::string& permit, const pb::UsedPermit& used) {
    spent_until_ms_.emplace(permit, used.expires_at_ms());
  };
  scan_values<pb::UsedPermit>(context_, caller, transaction_.keys().permits, restore, std::move(then));
}

std::string Permits::issue(std::string_view client_id, std::string_view request_id,
                           std::uint64_t expires_at_ms) const {
  return permit_under(context_.vault.ring.current(), client_id, request_id, expires_at_ms);
}

pb::Reason Permits::spend(const std::string& permit, std::string_view client_id, std::string_view topic) {
  const std::string prefix = std::string(contract::kRepliesTopic) + '/';
  if (permit.size() != sizeof(std::uint64_t) + kMacBytes || !topic.starts_with(prefix))
    return pb::REASON_FORBIDDEN;
  const auto expires_at_ms = read_number<std::uint64_t>(permit, 0);
  const auto issued_under = [&](const crypto::MasterKey* key) {
    return crypto::equal_in_constant_time(
        permit, permit_under(*key, client_id, topic.substr(prefix.size()), expires_at_ms));
  };
  // A request that was delivered before a rotation can be answered after it.
  const std::uint64_t earliest_issue_ms = expires_at_ms - std::min(expires_at_ms, kReplyWithinMs);
  if (std::ranges::none_of(context_.vault.ring.trusted_at(earliest_issue_ms), issued_under))
    return pb::REASON_FORBIDDEN;
  if (expires_at_ms <= context_.now.wall_ms) return pb::REASON_EXPIRED;
  if (context_.quarantine.has({transaction_.keys().permits, permit})) return pb::REASON_ALREADY_REPLIED;
  if (!spent_until_ms_.emplace(permit, expires_at_ms).second) return pb::REASON_ALREADY_REPLIED;
  pb::UsedPermit used;
  used.set_expires_at_ms(expires_at_ms);
  transaction_.put(transaction_.keys().permits, permit, used);
  return pb::REASON_UNSPECIFIED;
}

void Permits::forget_expired() {
  std::erase_if(spent_until_ms_, [&](const auto& entry) {
    const bool expired = entry.second <= context_.cautious_wall_ms;
    if (expired) transaction_.erase(transaction_.keys().permits, entry.first);
    return expired;
  });
}

}  // namespace edgeseal
