#include "delivery/subscriptions.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "store/values.hpp"

namespace edgeseal {
namespace {

// How long a non-durable subscription waits for its client, so that a short break loses nothing.
constexpr std::uint64_t kLingerMs = 30'000;
// Each new subscription searches the retained topics, and control is not held to the client's rate.
constexpr std::size_t kSearchedPerTick = 500'000;

void tell_ended(Session& session, std::uint32_t handle, pb::Reason reason) {
  pb::Ended& ended = *session.say().add_ended();
  ended.set_handle(handle);
  ended.set_reason(reason);
}

}  // namespace

Subscriptions::Subscriptions(const Roles& roles, SubscriptionIndex& index, RetainedMirror& retained,
                             Context& context, store::Caller& caller, Transaction& transaction,
                             const Permits& permits, Events& events)
    : segments(context, caller, transaction),
      dispatcher(context, transaction, segments, retained, permits, events),
      collector(context, caller, transaction, index, segments, dispatcher),
      context_(context),
      roles_(roles),
      index_(index),
      caller_(caller),
      transaction_(transaction),
      events_(events) {}

Subscriptions::~Subscriptions() {
  for (const auto& [client, subscriptions] : by_client_) {
    for (const SubscriptionPtr& subscription : subscriptions) index_.remove(*subscription);
  }
}

void Subscriptions::load(const Directory& directory, std::string_view routed, std::function<void()> then) {
  collector.restore(routed);
  const auto restore = [this, &directory](const std::string& id, const pb::Subscription& stored) {
    const ClientPtr client = directory.find(stored.client());
    if (!client || !client->may_own(stored.client_id())) return erase_stored(id);
    if (collector.find(id) == nullptr) add(id, client, stored.filter(), true);
  };
  scan_values<pb::Subscription>(context_, caller_, transaction_.keys().subscriptions, restore,
                                [this, then = std::move(then)] { load_inboxes(then); });
}

void Subscriptions::load_inboxes(std::function<void()> then) {
  const auto restore_cursor = [this](const std::string& id, const pb::InboxCursor& cursor) {
    if (Subscription* const subscription = collector.find(id)) subscription->inbox.cursor = cursor;
    collector.trail.note_position(cursor.position());
  };
  const auto restore_delivery = [this](std::string_view id, const Waiting& waiting) {
    Subscription* const subscription = collector.find(id);
    const Segment::Item& item = waiting.item();
    collector.trail.note_position(item.position);
    if (subscription == nullptr || !subscription->inbox.awaits(item.position, item.expires_at_ms))
      return false;
    subscription->inbox.push(waiting);
    return true;
  };
  const auto finish = [this, then = std::move(then)] {
    for (const auto& [client, subscriptions] : by_client_) {
      for (const SubscriptionPtr& subscription : subscriptions) {
        Inbox& inbox = subscription->inbox;
        inbox.sort();
        if (inbox.cursor.has_retained())
          subscription->feed = std::make_unique<RetainedFeed>(*inbox.cursor.mutable_retained());
      }
    }
    collector.replay(then);
  };
  scan_values<pb::InboxCursor>(context_, caller_, transaction_.keys().cursors, restore_cursor,
                               [=, this] { segments.load(restore_delivery, finish); });
}

pb::Reason Subscriptions::subscribe(Session& session, const pb::Subscribe& request) {
  if (attached(session, request.handle())) return pb::REASON_MALFORMED;
  Client& client = *session.client;
  pb::Reason refusal = check(client, request.filter());
  SubscriptionPtr subscription = find_existing(client, request);
  if (refusal == pb::REASON_UNSPECIFIED && !subscription && !find_place(client))
    refusal = pb::REASON_TOO_MANY_SUBSCRIPTIONS;
  if (refusal != pb::REASON_UNSPECIFIED) {
    events_.refused(client.record.name(), refusal);
    tell_ended(session, request.handle(), refusal);
    return pb::REASON_UNSPECIFIED;
  }

  if (!subscription && request.durable() &&
      !context_.budget.has_memory(transaction_.partition(), Budget::Use::inbox)) {
    const auto own = [&](const auto& deferred) { return deferred.first == &session; };
    if (static_cast<std::uint64_t>(std::count_if(deferred_.begin(), deferred_.end(), own)) >=
        context_.settings.subscriptions)
      return pb::REASON_BUSY;
    deferred_.emplace_back(&session, request);
    return pb::REASON_UNSPECIFIED;
  }
  if (!subscription && searched_since_tick_[client.record.name()] > kSearchedPerTick) return pb::REASON_BUSY;
  if (!subscription) subscription = create(session.client, request);
  if (subscription->durable) remove_twins_of(*subscription);
  detach(*subscription, pb::REASON_DISPLACED);
  const auto limit = static_cast<std::uint32_t>(context_.settings.in_flight_messages);
  subscription->consumer = {
      &session, request.handle(), request.window() == 0 ? limit : std::min(request.window(), limit), {}};
  by_session_[&session][request.handle()] = subscription;
  const std::uint64_t handled = request.resume_id() == subscription->id ? request.resume_position() : 0;
  dispatcher.acknowledge(*subscription, handled, false);
  if (subscription->feed) subscription->feed->rewind(handled);

  pb::Subscribed& subscribed = *session.say().add_subscribed();
  subscribed.set_handle(request.handle());
  subscribed.set_id(subscription->id);
  return pb::REASON_UNSPECIFIED;
}

void Subscriptions::resume() {
  if (deferred_.empty() || !context_.budget.has_memory(transaction_.partition(), Budget::Use::inbox)) return;
  for (const auto& [session, request] : std::exchange(deferred_, {})) {
    if (!session->live()) continue;
    if (const pb::Reason violation = subscribe(*session, request)) {
      context_.metrics.refused(violation);
      session->end(violation);
    }
  }
}

pb::Reason Subscriptions::check(Client& client, const std::string& filter) {
  if (filter.size() > context_.settings.topic_bytes) return pb::REASON_TOO_LARGE;
  if (!valid_filter(filter)) return pb::REASON_BAD_TOPIC;
  return client.grants(roles_).may_subscribe(filter) ? pb::REASON_UNSPECIFIED : pb::REASON_FORBIDDEN;
}

SubscriptionPtr Subscriptions::find_existing(const Client& client, const pb::Subscribe& request) {
  const auto owned = by_client_.find(&client);
  if (owned == by_client_.end()) return nullptr;
  SubscriptionPtr found;
  for (const SubscriptionPtr& each : owned->second) {
    if (each->durable != request.durable() || each->filter != request.filter()) continue;
    if (each->id == request.resume_id()) return each;
    if (each->durable) found = each;
  }
  return found;
}

// A client subscribes afresh while its subscription is quarantined. If that is then put right, no one would
// ever consume the second of the two.
void Subscriptions::remove_twins_of(Subscription& kept) {
  const auto is_twin = [&](const SubscriptionPtr& each) {
    return each.get() != &kept && each->durable && each->filter == kept.filter;
  };
  std::vector<SubscriptionPtr> twins;
  std::ranges::copy_if(by_client_.at(kept.client.get()), std::back_inserter(twins), is_twin);
  for (const SubscriptionPtr& twin : twins) {
    dispatcher.write_off(kept, twin->inbox.clear());
    remove(twin, pb::REASON_DISPLACED);
  }
}

bool Subscriptions::find_place(const Client& client) {
  const auto owned = by_client_.find(&client);
  if (owned == by_client_.end() || owned->second.size() < context_.settings.subscriptions) return true;
  const auto lingering =
      std::find_if(owned->second.begin(), owned->second.end(), [](const SubscriptionPtr& each) {
        return !each->durable && (!each->consumer || !each->consumer->session->live());
      });
  if (lingering == owned->second.end()) return false;
  remove(SubscriptionPtr(*lingering), pb::REASON_UNSPECIFIED);
  return true;
}

SubscriptionPtr Subscriptions::create(const ClientPtr& client, const pb::Subscribe& request) {
  SubscriptionPtr subscription =
      add(crypto::random_bytes(Segments::kIdBytes), client, request.filter(), request.durable());
  if (request.durable()) {
    pb::Subscription stored;
    stored.set_client_id(client->record.id());
    stored.set_client(client->record.name());
    stored.set_filter(request.filter());
    transaction_.put(transaction_.keys().subscriptions, subscription->id, stored);
    collector.start(*subscription);
  }
  searched_since_tick_[client->record.name()] +=
      dispatcher.begin_feed(*subscription, collector.trail.routed());
  return subscription;
}

SubscriptionPtr Subscriptions::add(std::string id, const ClientPtr& client, const std::string& filter,
                                   bool durable) {
  auto subscription = std::make_shared<Subscription>(std::move(id), client, filter, durable,
                                                     transaction_.keys().partition, segments);
  by_client_[client.get()].push_back(subscription);
  index_.add(*subscription);
  if (durable) collector.add(*subscription);
  return subscription;
}

void Subscriptions::unsubscribe(Session& session, const pb::Unsubscribe& request) {
  std::erase_if(deferred_, [&](const auto& deferred) {
    return deferred.first == &session && deferred.second.handle() == request.handle();
  });
  if (const SubscriptionPtr subscription = attached(session, request.handle())) {
    if (request.keep() && subscription->durable) {
      detach(*subscription, pb::REASON_UNSPECIFIED);
    } else {
      remove(subscription, pb::REASON_UNSPECIFIED);
    }
  }
  tell_ended(session, request.handle(), pb::REASON_UNSUBSCRIBED);
}

void Subscriptions::acknowledge(Session& session, const pb::Ack& ack) {
  if (const SubscriptionPtr subscription = attached(session, ack.handle()))
    dispatcher.acknowledge(*subscription, ack.position(), ack.loss());
}

void Subscriptions::session_ended(Session& session) {
  std::erase_if(deferred_, [&](const auto& deferred) { return deferred.first == &session; });
  const auto handles = by_session_.extract(&session);
  if (!handles) return;
  for (const auto& [handle, subscription] : handles.mapped()) {
    detach(*subscription, pb::REASON_UNSPECIFIED);
    if (subscription->durable) continue;
    if (session.said_bye) {
      remove(subscription, pb::REASON_UNSPECIFIED);
    } else {
      lingering_.push_back(subscription);
    }
  }
}

SubscriptionPtr Subscriptions::attached(const Session& session, std::uint32_t handle) {
  const auto handles = by_session_.find(&session);
  if (handles == by_session_.end()) return nullptr;
  const auto found = handles->second.find(handle);
  return found == handles->second.end() ? nullptr : found->second;
}

void Subscriptions::detach(Subscription& subscription, pb::Reason told) {
  const auto consumer = std::exchange(subscription.consumer, std::nullopt);
  if (!consumer) return;
  if (told != pb::REASON_UNSPECIFIED && consumer->session->live())
    tell_ended(*consumer->session, consumer->handle, told);
  subscription.inbox.rewind();
  if (subscription.inbox.unsaved > 0) dispatcher.cursor_changed(subscription);
  subscription.detached_at_ms = context_.now.steady_ms;
  if (const auto handles = by_session_.find(consumer->session); handles != by_session_.end())
    handles->second.erase(consumer->handle);
}

// `subscription` must not be a reference into one of the tables that it leaves.
void Subscriptions::remove(const SubscriptionPtr& subscription, pb::Reason told) {
  detach(*subscription, told);
  const std::uint64_t dropped = subscription->inbox.clear();
  const Client* client = subscription->client.get();
  if (told == pb::REASON_FORBIDDEN) {
    events_.refused(client->record.name(), told);
    if (dropped > 0) events_.overflowed(client->record.name(), subscription->filter, dropped);
  }
  index_.remove(*subscription);
  subscription->cursor_changed = false;
  subscription->detached_at_ms = 0;
  if (subscription->durable) {
    erase_stored(subscription->id);
    collector.remove(*subscription);
  }
  std::vector<SubscriptionPtr>& owned = by_client_.at(client);
  std::erase(owned, subscription);
  if (owned.empty()) by_client_.erase(client);
}

void Subscriptions::erase_stored(std::string_view id) {
  transaction_.erase(transaction_.keys().subscriptions, id);
  transaction_.erase(transaction_.keys().cursors, id);
}

void Subscriptions::review(Client& client) {
  const auto owned = by_client_.find(&client);
  if (owned == by_client_.end() || client.suspended(roles_)) return;
  for (const SubscriptionPtr& subscription : std::vector(owned->second)) {
    if (client.revoked()) {
      remove(subscription, pb::REASON_REVOKED);
    } else if (!client.grants(roles_).may_subscribe(subscription->filter)) {
      remove(subscription, pb::REASON_FORBIDDEN);
    }
  }
}

void Subscriptions::review_all() {
  std::vector<ClientPtr> clients;
  clients.reserve(by_client_.size());
  for (const auto& [client, subscriptions] : by_client_) clients.push_back(subscriptions.front()->client);
  for (const ClientPtr& client : clients) review(*client);
}

void Subscriptions::tick() {
  searched_since_tick_.clear();
  std::erase_if(lingering_, [&](const std::weak_ptr<Subscription>& entry) {
    const SubscriptionPtr subscription = entry.lock();
    if (!subscription || subscription->consumer || subscription->detached_at_ms == 0) return true;
    if (context_.now.steady_ms - subscription->detached_at_ms < kLingerMs) return false;
    remove(subscription, pb::REASON_UNSPECIFIED);
    return true;
  });

  if (context_.now.wall_ms < dispatcher.next_expiry_ms) return;
  dispatcher.next_expiry_ms = std::numeric_limits<std::uint64_t>::max();
  for (const auto& [client, subscriptions] : by_client_) {
    for (const SubscriptionPtr& subscription : subscriptions) {
      if (subscription->inbox.next_expiry_ms() <= context_.now.wall_ms) dispatcher.expire(*subscription);
      dispatcher.next_expiry_ms = std::min(dispatcher.next_expiry_ms, subscription->inbox.next_expiry_ms());
    }
  }
}

}  // namespace edgeseal
