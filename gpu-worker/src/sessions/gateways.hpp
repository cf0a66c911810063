// The way back to the gateways: one batch of replies for each, at the end of a step.
#pragma once

#include <memory>
#include <vector>

#include "contract/bytes.hpp"
#include "contract/messages.hpp"
#include "redis/client.hpp"

namespace edgeseal {

struct Gateway {
  pb::ReplyBatch batch;
  std::uint32_t partition = 0;  // one that it has used, and whose control stream this worker reads
  bool gone = false;            // no one listens on its channel

  // The window that keeps Redis's buffer for this gateway small. Only deliveries wait for it.
  std::uint64_t sent_bytes = 0;
  std::uint64_t asked_bytes = 0;
  std::uint64_t echoed_bytes = 0;
  std::uint64_t queued_bytes = 0;

  [[nodiscard]] bool has_room() const;
  pb::Reply& reply_to(std::uint32_t connection);
};

using GatewayPtr = std::shared_ptr<Gateway>;

class Gateways {
 public:
  Gateways(redis::Topology& topology, std::string worker) : redis_(topology), worker_(std::move(worker)) {}

  // The sender of an entry, with its echoes applied. Nothing if its id is not a plausible one.
  GatewayPtr sender_of(const pb::IngressEntry& entry, std::uint32_t partition);

  // Tells every gateway that these partitions have started afresh.
  void announce(const std::vector<std::uint32_t>& partitions);
  // Makes the next send() reach every gateway, which shows those that are gone and mends a lost echo.
  void probe(const std::vector<std::uint32_t>& owned);
  // Does not wait for Redis, so the next launch overlaps with it.
  void send();

 private:
  void collect();

  redis::Client redis_;
  std::string worker_;
  TextMap<GatewayPtr> gateways_;
  std::vector<std::string> sent_to_;
  bool probing_ = false;
};

}  // namespace edgeseal
