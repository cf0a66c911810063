#include "delivery/courier.hpp"

#include <utility>

#include "contract/topics.hpp"

namespace edgeseal {
namespace {

// What a delivery and its framing add to a record, at most.
constexpr std::size_t kEnvelopeBytes = 96;

}  // namespace

std::uint64_t Courier::post(const LoggedPtr& record, std::span<Subscription* const> recipients,
                            bool retained) {
  std::uint64_t stored_bytes = 0;
  for (const bool durable : {true, false}) {
    ids_.clear();
    for (const Subscription* subscription : recipients) {
      if (subscription->durable == durable) ids_ += subscription->id;
    }
    if (ids_.empty()) continue;
    const Waiting waiting = parcels_.add(record, ids_, durable, retained);
    next_expiry_ms = std::min(next_expiry_ms, waiting.item().expires_at_ms);
    busy_ |= durable;
    if (durable) stored_bytes = record->encoded.size() + kEnvelopeBytes;
    for (Subscription* subscription : recipients) {
      if (subscription->durable != durable) continue;
      Inbox& inbox = subscription->inbox;
      if (waiting.item().expires_at_ms <= inbox.cursor.swept_at_ms()) cursor_changed(*subscription);
      inbox.push(waiting);
      report_overflow(*subscription,
                      inbox.shed(context_.settings.inbox_messages, context_.settings.inbox_bytes));
      wake(*subscription);
    }
  }
  return stored_bytes;
}

void Courier::acknowledge(Subscription& subscription, std::uint64_t position, bool loss) {
  if (subscription.inbox.acknowledge(position)) cursor_changed(subscription);
  if (auto& consumer = subscription.consumer; loss && consumer && consumer->unacknowledged_loss) {
    pb::InboxCursor& cursor = subscription.inbox.cursor;
    cursor.set_expired(cursor.expired() - consumer->unacknowledged_loss->expired());
    cursor.set_overflowed(cursor.overflowed() - consumer->unacknowledged_loss->overflowed());
    consumer->unacknowledged_loss.reset();
    cursor_changed(subscription);
  }
  wake(subscription);
}

void Courier::expire(Subscription& subscription) {
  const std::uint64_t count = subscription.inbox.expire(context_.now.wall_ms);
  if (count == 0) return;
  events_.expired(subscription.client->record.name(), subscription.filter, count);
  cursor_changed(subscription);
  wake(subscription);
}

void Courier::report_overflow(Subscription& subscription, std::uint64_t count) {
  if (count == 0) return;
  events_.overflowed(subscription.client->record.name(), subscription.filter, count);
  cursor_changed(subscription);
}

void Courier::wake(Subscription& subscription) {
  if (subscription.consumer && !std::exchange(subscription.awake, true))
    awake_.push_back(subscription.shared_from_this());
}

void Courier::cursor_changed(Subscription& subscription) {
  if (subscription.durable && !std::exchange(subscription.cursor_changed, true))
    changed_.push_back(subscription.shared_from_this());
}

bool Courier::flush() {
  const bool changed = parcels_.flush() || !changed_.empty();
  for (const SubscriptionPtr& subscription : changed_) {
    // The flag is off for one that has been removed since.
    if (!std::exchange(subscription->cursor_changed, false)) continue;
    transaction_.put(transaction_.keys().cursors, subscription->id, subscription->inbox.cursor);
  }
  changed_.clear();
  busy_ = false;
  return changed;
}

void Courier::dispatch(redis::Client& redis) {
  parcels_.fetch_wanted(redis);
  // Those that had to stop go first next time, ahead of any that wake meanwhile.
  for (const SubscriptionPtr& subscription : std::exchange(awake_, {})) {
    auto& consumer = subscription->consumer;
    const Outcome outcome =
        consumer && consumer->session->live() ? serve(*subscription, *consumer) : Outcome::idle;
    subscription->awake = outcome != Outcome::idle;
    if (subscription->awake) awake_.push_back(subscription);
    busy_ |= outcome == Outcome::again;
  }
  parcels_.evict();
}

Courier::Outcome Courier::serve(Subscription& subscription, Subscription::Consumer& consumer) {
  Inbox& inbox = subscription.inbox;
  Session& session = *consumer.session;
  Outcome outcome = Outcome::idle;
  while (outcome == Outcome::idle && inbox.in_flight() < consumer.window &&
         inbox.in_flight_bytes() < session.window_bytes()) {
    const Waiting* waiting = inbox.unsent();
    if (waiting == nullptr) break;
    const Parcel& parcel = *waiting->parcel;
    if (waiting->item().expires_at_ms <= context_.now.wall_ms) {
      expire(subscription);
    } else if (session.congested || !session.route.gateway->has_room()) {
      outcome = Outcome::blocked;
    } else if (parcel.state == Parcel::State::unstored || session.needs_renewal() ||
               !session.can_take_delivery(waiting->item().size + kEnvelopeBytes)) {
      outcome = Outcome::again;
    } else if (parcel.records.empty()) {
      for (std::size_t nth = 0; nth < consumer.window - inbox.in_flight(); ++nth) {
        if (inbox.unsent(nth) == nullptr || !parcels_.want(inbox.unsent(nth)->parcel)) break;
      }
      outcome = Outcome::again;
    } else if (const LoggedPtr& record = parcel.records[waiting->index];
               record && covers(subscription.filter, record->topic)) {
      send(subscription, consumer, *waiting, *record);
    } else {
      report_overflow(subscription, inbox.drop_next());
    }
  }

  const pb::InboxCursor& cursor = inbox.cursor;
  if (!consumer.unacknowledged_loss && cursor.expired() + cursor.overflowed() > 0) {
    pb::Loss& loss = consumer.unacknowledged_loss.emplace();
    loss.set_handle(consumer.handle);
    loss.set_expired(cursor.expired());
    loss.set_overflowed(cursor.overflowed());
    *session.say().add_losses() = loss;
  }
  return outcome;
}

void Courier::send(Subscription& subscription, Subscription::Consumer& consumer, const Waiting& waiting,
                   const Logged& record) {
  delivery_.set_handle(consumer.handle);
  delivery_.set_position(waiting.item().position);
  delivery_.set_retained(waiting.parcel->retained);
  delivery_.clear_reply_permit();
  if (record.reply_by_ms != 0)
    delivery_.set_reply_permit(
        permits_.issue(subscription.client->record.id(), record.id, record.reply_by_ms));
  encoded_.clear();
  delivery_.AppendToString(&encoded_);
  append_field(encoded_, pb::Delivery::kRecordFieldNumber, record.encoded);
  consumer.session->deliver(encoded_);
  subscription.inbox.mark_sent();
  context_.metrics.messages_out.Increment();
  context_.metrics.payload_bytes_out.Increment(static_cast<double>(record.payload_bytes));
}

}  // namespace edgeseal
