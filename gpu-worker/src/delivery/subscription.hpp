#pragma once

#include <memory>
#include <optional>
#include <string>

#include "delivery/inbox.hpp"
#include "delivery/retained_feed.hpp"
#include "sessions/session.hpp"

namespace edgeseal {

struct Subscription : std::enable_shared_from_this<Subscription> {
  Subscription(std::string id, ClientPtr client, std::string filter, bool durable, std::uint32_t partition,
               Segments& segments)
      : id(std::move(id)),
        client(std::move(client)),
        filter(std::move(filter)),
        durable(durable),
        partition(partition),
        inbox(segments) {}

  const std::string id;
  const ClientPtr client;
  const std::string filter;
  const bool durable;
  const std::uint32_t partition;
  Inbox inbox;
  std::unique_ptr<RetainedFeed> feed;  // until all retained messages are acknowledged

  struct Consumer {
    Session* session;
    std::uint32_t handle;
    std::uint32_t window;
    std::optional<pb::Loss> unacknowledged_loss;
  };
  std::optional<Consumer> consumer;
  std::uint64_t detached_at_ms = 0;

  std::size_t index_slot = 0;
  bool awake = false;
  bool cursor_changed = false;
};

using SubscriptionPtr = std::shared_ptr<Subscription>;

}  // namespace edgeseal
