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

bool Gateway::has_room() const { return sent_bytes + queued_bytes - echoed_bytes < kWindowBytes; }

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
  if (!gateway) gateway = std::make_shared<Gateway>();
  gateway->partition = partition;
  for (const pb::ReplyEcho& echo : entry.echoes()) {
    if (echo.worker() != worker_) continue;
    gateway->echoed_bytes = std::clamp(echo.sent_bytes(), gateway->echoed_bytes, gateway->sent_bytes);
  }
  return gateway;
}

void Gateways::announce(const std::vector<std::uint32_t>& partitions) {
  collect();
  pb::ReplyBatch batch;
  batch.mutable_restarted_partitions()->Add(partitions.begin(), partitions.end());
  redis_.run(redis::Command("SPUBLISH", contract::keys::kAnnouncements, batch.SerializeAsString()));
}

void Gateways::probe(const std::vector<std::uint32_t>& owned) {
  collect();
  probing_ = true;
  for (const auto& [id, gateway] : gateways_) {
    if (!owned.empty() && std::find(owned.begin(), owned.end(), gateway->partition) == owned.end()) {
      gateway->partition = owned.front();
    }
  }
}

void Gateways::send() {
  collect();
  std::vector<redis::Command> commands;
  for (const auto& [id, gateway] : gateways_) {
    pb::ReplyBatch& batch = gateway->batch;
    if (batch.replies_size() == 0 && batch.echoes_size() == 0 && !probing_) continue;
    gateway->queued_bytes = 0;
    for (const pb::Reply& reply : batch.replies()) gateway->sent_bytes += reply.frames().size();
    if (gateway->sent_bytes - (probing_ ? gateway->echoed_bytes : gateway->asked_bytes) >= kAskEveryBytes) {
      batch.set_worker(worker_);
      batch.set_sent_bytes(gateway->asked_bytes = gateway->sent_bytes);
      batch.set_echo_partition(gateway->partition);
    }
    commands.emplace_back("SPUBLISH", key_of(contract::keys::kReplies, id), batch.SerializeAsString());
    sent_to_.push_back(id);
    // Clear() would keep every reply's buffer at the largest size it ever had.
    batch = {};
  }
  probing_ = false;
  redis_.send(std::move(commands));
}

void Gateways::collect() {
  const std::vector<redis::Reply> listeners = redis_.collect();
  for (std::size_t i = 0; i < listeners.size(); ++i) {
    if (listeners[i].integer() != 0) continue;
    gateways_.at(sent_to_[i])->gone = true;
    gateways_.erase(sent_to_[i]);
  }
  sent_to_.clear();
}

}  // namespace edgeseal
