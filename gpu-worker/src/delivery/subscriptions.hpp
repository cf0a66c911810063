// One partition's subscriptions: who has which, who consumes it, and how far the logs have been matched.
#pragma once

#include <unordered_map>
#include <vector>

#include "delivery/dispatcher.hpp"
#include "delivery/index.hpp"

namespace edgeseal {

class Subscriptions {
 public:
  // The first three are shared by the worker's partitions.
  Subscriptions(const Roles& roles, SubscriptionIndex& index, RetainedMirror& retained, Context& context,
                store::Caller& caller, Transaction& transaction, const Permits& permits, Events& events);
  Subscriptions(const Subscriptions&) = delete;
  Subscriptions& operator=(const Subscriptions&) = delete;
  ~Subscriptions();

  // `routed` is that field of the partition's state. Call review_all() once the roles are known.
  void load(const Directory& directory, std::string_view routed, std::function<void()> then);

  // Returns a reason only if the session must end.
  pb::Reason subscribe(Session& session, const pb::Subscribe& request);
  void unsubscribe(Session& session, const pb::Unsubscribe& request);
  void acknowledge(Session& session, const pb::Ack& ack);
  void session_ended(Session& session);
  // Makes the durable subscriptions that had to wait for memory.
  void resume();

  // Removes the client's subscriptions that its record or role no longer allows.
  void review(Client& client);
  void review_all();

  // The last entry of that log which has been matched here.
  [[nodiscard]] LogPosition routed(std::uint32_t log) const { return routed_[log]; }
  void set_routed(std::uint32_t log, LogPosition id);
  [[nodiscard]] bool can_take_more() const {
    return durable_ == 0 || context_.budget.allows(transaction_.partition(), Budget::Use::inbox);
  }
  [[nodiscard]] LogPosition own_log_head() const { return transaction_.durable_head(); }

  void tick();
  // The routing cursors go with any change of an inbox, so that a restart matches no entry twice.
  // Otherwise they can wait for `everything`.
  void flush(bool everything);

  Segments segments;
  Dispatcher dispatcher;

 private:
  using Handles = std::unordered_map<std::uint32_t, SubscriptionPtr>;

  // Not by address, so that a run of the simulator repeats exactly.
  struct ByName {
    std::size_t operator()(const Client* client) const { return TextHash{}(client->record.name()); }
  };
  struct Loading;

  void load_inboxes(const std::shared_ptr<Loading>& loading, std::function<void()> then);
  pb::Reason check(Client& client, const std::string& filter);
  SubscriptionPtr find_existing(const Client& client, const pb::Subscribe& request);
  void remove_twins_of(Subscription& kept);
  bool find_place(const Client& client);
  SubscriptionPtr create(const ClientPtr& client, const pb::Subscribe& request);
  SubscriptionPtr add(std::string id, const ClientPtr& client, const std::string& filter, bool durable);
  SubscriptionPtr attached(const Session& session, std::uint32_t handle);
  void detach(Subscription& subscription, pb::Reason told);
  void remove(const SubscriptionPtr& subscription, pb::Reason told);
  void erase_stored(std::string_view id);

  Context& context_;
  const Roles& roles_;
  SubscriptionIndex& index_;
  store::Caller& caller_;
  Transaction& transaction_;
  Events& events_;
  std::unordered_map<const Client*, std::vector<SubscriptionPtr>, ByName> by_client_;
  std::unordered_map<const Session*, Handles> by_session_;
  std::vector<std::weak_ptr<Subscription>> lingering_;
  TextMap<std::size_t> searched_since_tick_;  // retained topics, by client
  std::vector<LogPosition> routed_;
  std::vector<std::pair<Session*, pb::Subscribe>> deferred_;
  std::size_t durable_ = 0;
  bool routed_moved_ = false;
  bool created_durable_ = false;
};

}  // namespace edgeseal
