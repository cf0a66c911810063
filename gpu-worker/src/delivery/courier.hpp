// Moves one partition's messages into inboxes, and from there to the sessions that have credit.
#pragma once

#include <span>
#include <vector>

#include "delivery/subscription.hpp"
#include "intake/permits.hpp"
#include "store/events.hpp"

namespace edgeseal {

class Courier {
 public:
  Courier(Context& context, Transaction& transaction, Parcels& parcels, const Permits& permits,
          Events& events)
      : context_(context), transaction_(transaction), parcels_(parcels), permits_(permits), events_(events) {}

  // Returns about how much it will add to Redis.
  std::uint64_t post(const LoggedPtr& record, std::span<Subscription* const> recipients, bool retained);
  void acknowledge(Subscription& subscription, std::uint64_t position, bool loss);
  void expire(Subscription& subscription);
  // It may have something to send now.
  void wake(Subscription& subscription);

  // Returns whether it changed what is stored of the inboxes.
  bool flush();
  // To be called after the commit, since a durable delivery goes out only once its parcel is on disk.
  void dispatch(redis::Client& redis);
  // Whether another step is needed even if nothing arrives.
  [[nodiscard]] bool busy() const { return busy_ || !changed_.empty(); }

  // No inbox of the partition has anything that expires before this.
  std::uint64_t next_expiry_ms = 0;

 private:
  // `blocked` waits for word from the gateway, and `again` only for the next step.
  enum class Outcome { idle, blocked, again };

  Outcome serve(Subscription& subscription, Subscription::Consumer& consumer);
  void send(Subscription& subscription, Subscription::Consumer& consumer, const Waiting& waiting,
            const Logged& record);
  void report_overflow(Subscription& subscription, std::uint64_t count);
  void cursor_changed(Subscription& subscription);

  Context& context_;
  Transaction& transaction_;
  Parcels& parcels_;
  const Permits& permits_;
  Events& events_;
  std::vector<SubscriptionPtr> awake_;
  std::vector<SubscriptionPtr> changed_;
  bool busy_ = false;

  // Reused, so that a delivery costs few allocations.
  Parcels::Recipients ids_;
  pb::Delivery delivery_;
  std::string encoded_;
};

}  // namespace edgeseal
