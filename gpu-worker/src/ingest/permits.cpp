#include "ingest/permits.hpp"

#include "store/values.hpp"

namespace edgeseal {
namespace {

constexpr std::size_t kMacBytes = 16;

}  // namespace

void Permits::load(store::Caller& caller, std::function<void()> then) {
  const auto restore = [this](const std::string& permit, const pb::UsedPermit& used) {
    spent_until_ms_.emplace(permit, used.expires_at_ms());
  };
  scan_values<pb::UsedPermit>(context_, caller, transaction_.keys().permits, restore, std::move(then));
}

std::string Permits::issue(std::string_view client_id, std::string_view request_id,
                           std::uint64_t expires_at_ms) const {
  std::string permit;
  append_number(permit, expires_at_ms);
  const crypto::Key mac = crypto::hmac(key_.view(), {permit, client_id, request_id});
  return permit.append(mac.view().substr(0, kMacBytes));
}

pb::Reason Permits::spend(const std::string& permit, std::string_view client_id, std::string_view topic) {
  const std::string prefix = std::string(contract::kRepliesTopic) + '/';
  if (permit.size() != sizeof(std::uint64_t) + kMacBytes || !topic.starts_with(prefix))
    return pb::REASON_FORBIDDEN;
  const auto expires_at_ms = read_number<std::uint64_t>(permit, 0);
  if (!crypto::equal_in_constant_time(permit, issue(client_id, topic.substr(prefix.size()), expires_at_ms))) {
    return pb::REASON_FORBIDDEN;
  }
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
