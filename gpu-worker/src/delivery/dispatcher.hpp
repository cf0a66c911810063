// Moves one partition's messages into inboxes, and from there to the sessions that have credit.
#pragma once

#include <span>
#include <vector>

#include "delivery/subscription.hpp"
#include "ingest/permits.hpp"
#include "retained/mirror.hpp"
#include "store/events.hpp"

namespace edgeseal {

class Dispatcher {
 public:
  Dispatcher(Context& context, Transaction& transaction, Segments& segments, RetainedMirror& retained,
             const Permits& permits, Events& events)
      : context_(context),
        transaction_(transaction),
        segments_(segments),
        retained_(retained),
        permits_(permits),
        events_(events) {}

  void post(const LoggedPtr& record, std::span<Subscription* const> recipients, const Posting& posting);
  // Gives a new subscription the messages that were retained by these positions of the logs. Returns how many
  // topics it looked at.
  std::size_t begin_feed(Subscription& subscription, const std::vector<LogPosition>& logs);
  void acknowledge(Subscription& subscription, std::uint64_t position, bool loss);
  void expire(Subscription& subscription);
  // Tells the subscriber of deliveries that were lost outside its inbox.
  void write_off(Subscription& subscription, std::uint64_t count);
  // It may have something to send now.
  void wake(Subscription& subscription);
  // Has the next flush() store its cursor.
  void cursor_changed(Subscription& subscription);

  // Returns whether it stored any cursor.
  bool flush();
  void dispatch(Durable durable);
  // Whether another step is needed even if nothing arrives.
  [[nodiscard]] bool busy() const { return busy_ || !changed_.empty(); }

  // No inbox of the partition has anything that expires before this.
  std::uint64_t next_expiry_ms = 0;
  // A durable delivery goes out only once its position is on disk.
  std::uint64_t sendable_position = 0;

 private:
  // `blocked` waits for word from the gateway or the store, and `again` only for the next step.
  enum class Outcome { idle, blocked, again };

  Outcome serve(Subscription& subscription, Subscription::Consumer& consumer);
  Outcome serve_feed(Subscription& subscription, Subscription::Consumer& consumer);
  Outcome serve_inbox(Subscription& subscription, Subscription::Consumer& consumer);
  // Returns what becomes of the message once this delivery is acknowledged.
  Fate send(const Subscription::Consumer& consumer, const Logged& record, std::uint64_t position,
            bool retained);
  void send_oversized(Session& session, const DeliveryView& whole, std::string_view topic);
  void end_feed_if_done(Subscription& subscription);
  void report_overflow(Subscription& subscription, std::uint64_t count);

  Context& context_;
  Transaction& transaction_;
  Segments& segments_;
  RetainedMirror& retained_;
  const Permits& permits_;
  Events& events_;
  std::vector<SubscriptionPtr> awake_;
  std::vector<SubscriptionPtr> changed_;
  bool busy_ = false;
  std::size_t searchable_ = 0;  // retained topics that this step may still look at
  Volume sent_;                 // in this step

  // Reused, so that a delivery costs no allocation.
  std::vector<Subscription*> recipients_;
  Segments::Recipients ids_;
};

}  // namespace edgeseal
