#include "delivery/inbox.hpp"

#include <algorithm>

namespace edgeseal {

bool Inbox::restore(const Waiting& waiting) {
  if (waiting.item().position <= cursor.position() || waiting.item().expires_at_ms <= cursor.swept_at_ms())
    return false;
  push(waiting);
  return true;
}

void Inbox::sort() {
  std::sort(items_.begin(), items_.end(),
            [](const Waiting& a, const Waiting& b) { return a.item().position < b.item().position; });
}

void Inbox::push(const Waiting& waiting) {
  bytes_ += waiting.item().size;
  next_expiry_ms_ = std::min(next_expiry_ms_, waiting.item().expires_at_ms);
  // A message can arrive already expired, and must still be counted after a restart.
  if (waiting.item().expires_at_ms <= cursor.swept_at_ms())
    cursor.set_swept_at_ms(waiting.item().expires_at_ms - 1);
  items_.push_back(waiting);
}

std::uint64_t Inbox::shed(std::uint64_t most_messages, std::uint64_t most_bytes) {
  std::uint64_t lost = 0;
  while ((items_.size() > most_messages || bytes_ > most_bytes) && unsent() != nullptr) lost += drop_next();
  return lost;
}

std::uint64_t Inbox::drop_next() {
  const auto next = items_.begin() + static_cast<std::ptrdiff_t>(sent_);
  if (sent_ == 0) cursor.set_position(next->item().position);
  release(*next, Fate::dropped);
  items_.erase(next);
  cursor.set_overflowed(cursor.overflowed() + 1);
  return 1;
}

std::uint64_t Inbox::expire(std::uint64_t now_ms) {
  const auto first_unsent = items_.begin() + static_cast<std::ptrdiff_t>(sent_);
  const auto kept_end = std::remove_if(first_unsent, items_.end(), [&](const Waiting& waiting) {
    const bool expired = waiting.item().expires_at_ms <= now_ms;
    if (expired) release(waiting, Fate::expired);
    return expired;
  });
  const auto lost = static_cast<std::uint64_t>(items_.end() - kept_end);
  items_.erase(kept_end, items_.end());
  cursor.set_expired(cursor.expired() + lost);

  // One that is in flight is left to its ack. The cursor stops short of it, so a restart may count
  // some twice but passes over none.
  next_expiry_ms_ = std::numeric_limits<std::uint64_t>::max();
  for (const Waiting& waiting : items_)
    next_expiry_ms_ = std::min(next_expiry_ms_, waiting.item().expires_at_ms);
  cursor.set_swept_at_ms(std::min(now_ms, next_expiry_ms_ - 1));
  return lost;
}

bool Inbox::acknowledge(std::uint64_t position) {
  const std::size_t before = items_.size();
  for (; !items_.empty() && items_.front().item().position <= position; items_.pop_front()) {
    const Waiting& oldest = items_.front();
    if (sent_ > 0) {
      --sent_;
      sent_bytes_ -= oldest.item().size;
    }
    cursor.set_position(oldest.item().position);
    release(oldest, Fate::delivered);
  }
  return items_.size() != before;
}

std::uint64_t Inbox::clear() {
  const std::uint64_t count = items_.size();
  for (const Waiting& waiting : items_) release(waiting, Fate::dropped);
  items_.clear();
  rewind();
  return count;
}

void Inbox::mark_sent() { sent_bytes_ += items_[sent_++].item().size; }

void Inbox::release(const Waiting& waiting, Fate fate) {
  bytes_ -= waiting.item().size;
  parcels_.release(waiting, fate);
}

}  // namespace edgeseal
