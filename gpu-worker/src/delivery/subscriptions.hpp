// One partition's subscriptions: who has which, who consumes it, and how far the logs have been matched.
#pragma once

#include <unordered_map>
#include <vector>

#include "delivery/courier.hpp"
#include "delivery/index.hpp"
#include "store/retained.hpp"

namespace edgeseal {

// What a worker's partitions have in common.
struct Commons {
  explicit Commons(Context& context) : retained(context) {}

  Roles roles;
  SubscriptionIndex index;
  RetainedMessages retained;
};

class Subscriptions {
 public:
  Subscriptions(Context& context, Commons& commons, Transaction& transaction, const Permits& permits,
                Events& events);
  Subscriptions(const Subscriptions&) = delete;
  Subscriptions& operator=(const Subscriptions&) = delete;
  ~Subscriptions();

  void load(redis::Client& redis, const Directory& directory, std::uint32_t partitions);

  // Returns a reason only if the session must end.
  pb::Reason subscribe(Session& session, const pb::Subscribe& request);
  void unsubscribe(Session& session, const pb::Unsubscribe& request);
  void acknowledge(Session& session, const pb::Ack& ack);
  void session_ended(Session& session);

  // Removes the client's subscriptions that its record or role no longer allows.
  void review(Client& client);
  void review_all();

  // The last entry of that log which has been matched here.
  [[nodiscard]] redis::StreamId routed(std::uint32_t log) const { return routed_[log]; }
  void set_routed(std::uint32_t log, redis::StreamId id);

  void tick();
  // The routing cursors go with any change of an inbox, so that a restart matches no entry twice.
  // Otherwise they can wait for `everything`.
  void flush(bool everything);

  Parcels parcels;
  Courier courier;

 private:
  using Handles = std::unordered_map<std::uint32_t, SubscriptionPtr>;

  pb::Reason check(Client& client, const std::string& filter);
  SubscriptionPtr find_existing(const Client& client, const pb::Subscribe& request);
  bool make_room(const Client& client);
  SubscriptionPtr create(const ClientPtr& client, const pb::Subscribe& request);
  SubscriptionPtr add(std::string id, const ClientPtr& client, const std::string& filter, bool durable);
  SubscriptionPtr attached(const Session& session, std::uint32_t handle);
  void detach(Subscription& subscription, pb::Reason told);
  void remove(const SubscriptionPtr& subscription, pb::Reason told);
  void erase_stored(std::string_view id);

  Context& context_;
  Commons& commons_;
  Transaction& transaction_;
  Events& events_;
  std::unordered_map<const Client*, std::vector<SubscriptionPtr>> by_client_;
  std::unordered_map<const Session*, Handles> by_session_;
  std::vector<std::weak_ptr<Subscription>> lingering_;
  TextMap<std::size_t> searched_since_tick_;  // retained topics, by client
  std::vector<redis::StreamId> routed_;
  bool routed_moved_ = false;
  bool created_durable_ = false;
};

}  // namespace edgeseal
