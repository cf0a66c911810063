#include "sessions/gateways.hpp"

#include <algorithm>
#include <cctype>

#include "store/keys.hpp"

namespace edgeseal {
namespace {

// Redis drops a subscriber that is 8 MiB behind for a minute, unless it is told otherwise.
constexpr std::uint64_t kWindowBytes = std::uint64_t{4} << 20;
constexpr std::uint64_t kAskEveryBytes = kWindowBytes / 4;
constexpr std::size_t kIdDigits = 16;

}  // namespace

bool Gateway::has_credit() const { return sent_bytes + queued_bytes - echoed_bytes < kWindowBytes; }

pb::Reply& Gateway::reply_to(std::uint32_t connection) {
  pb::Reply& reply = *batch.add_replies();
  reply.set_connection(connection);
  return reply;
}

GatewayPtr Gateways::sender_of(const pb::IngressEntry& entry, std::uint32_t partition) {
  const std::string& id = entry.gateway();
  const auto is_hex = [](unsigned char digit) { return std::isxdigit(digit) != 0; };
  if (id.size() != kIdDigits || !std::all_of(id.begin(), id.end(), is_hex)) return nullptr;
  GatewayPtr& gateway = gateways_[id];
  if (!gateway) {
    gateway = std::make_shared<Gateway>();
    gateway->serial = ++serial_;
    gateway->used.resize(context_.partitions);
  }
  gateway->used[gateway->partition = partition] = true;
  for (const pb::ReplyEcho& echo : entry.echoes()) {
    if (echo.worker() != worker_) continue;
    gateway->echoed_bytes = std::clamp(echo.sent_bytes(), gateway->echoed_bytes, gateway->sent_bytes);
  }
  return gateway;
}

void Gateways::announce(std::uint32_t partition, store::Caller& caller) {
  pb::ReplyBatch batch;
  batch.add_restarted_partitions(partition);
  caller.ask(store::Publish{keys_of(partition).restarts, batch.SerializeAsString()}, [](auto&) {});
  // For older gateways. This channel may be on another node, whose failure is not this partition's.
  batch.set_worker(worker_);
  caller_.ask(
      store::Publish{std::string(contract::keys::kAnnouncements), batch.SerializeAsString()}, [](auto&) {},
      [](auto&) {});
}

void Gateways::probe(const std::vector<bool>& owned) {
  probing_ = true;
  for (const auto& [id, gateway] : gateways_) {
    for (std::uint32_t partition = 0; partition < owned.size(); ++partition) {
      if (!owned[partition]) gateway->used[partition] = false;
      if (gateway->used[partition] && !owned[gateway->partition]) gateway->partition = partition;
    }
  }
}

void Gateways::send() {
  for (const auto& [id, gateway] : gateways_) {
    pb::ReplyBatch& batch = gateway->batch;
    const bool probed = probing_ && gateway->used[gateway->partition];
    if (batch.replies_size() == 0 && batch.echoes_size() == 0 && !probing_) continue;
    gateway->queued_bytes = 0;
    for (const pb::Reply& reply : batch.replies()) gateway->sent_bytes += reply.frames().size();
    if (gateway->sent_bytes - (probed ? gateway->echoed_bytes : gateway->asked_bytes) >= kAskEveryBytes) {
      batch.set_worker(worker_);
      batch.set_sent_bytes(gateway->asked_bytes = gateway->sent_bytes);
      batch.set_echo_partition(gateway->partition);
    }
    publish(id, gateway);
    // Clear() would keep every reply's buffer at the largest size it ever had.
    batch = {};
  }
  probing_ = false;
}

void Gateways::publish(const std::string& id, const GatewayPtr& gateway) {
  const auto forget = [this, id, gateway] {
    if (!std::exchange(gateway->gone, true)) gateways_.erase(id);
  };
  caller_.ask(
      store::Publish{key_of(contract::keys::kReplies, id), gateway->batch.SerializeAsString()},
      [forget](store::Publish::Answer& answer) {
        if (answer.listeners == 0) forget();
      },
      // Clients would notice the hole only at a heartbeat. A restart tells them at once.
      [this, forget, gateway](const store::Failure&) {
        for (std::uint32_t partition = 0; partition < context_.partitions && !gateway->gone; ++partition) {
          if (gateway->used[partition]) cut_off_.push_back(partition);
        }
        forget();
      });
}

}  // namespace edgeseal
