#include "delivery/inbox.hpp"

#include <algorithm>

namespace edgeseal {

void Inbox::sort() {
  std::sort(unsent_.begin(), unsent_.end(),
            [](const Waiting& a, const Waiting& b) { return a.item().position < b.item().position; });
}

void Inbox::push(const Waiting& waiting) {
  bytes_ += waiting.item().size;
  next_expiry_ms_ = std::min(next_expiry_ms_, waiting.item().expires_at_ms);
  // A message can arrive already expired, and must still be counted after a restart.
  if (waiting.item().expires_at_ms <= cursor.swept_at_ms())
    cursor.set_swept_at_ms(waiting.item().expires_at_ms - 1);
  unsent_.push_back(waiting);
}

std::uint64_t Inbox::shed(std::uint64_t most_messages, std::uint64_t most_bytes) {
  std::uint64_t lost = 0;
  while ((sent_.size() + unsent_.size() > most_messages || bytes_ > most_bytes) && !unsent_.empty())
    lost += drop_next();
  return lost;
}

std::uint64_t Inbox::drop_next() {
  if (sent_.empty()) cursor.set_position(unsent_.front().item().position);
  release(unsent_.front(), Fate::dropped);
  unsent_.pop_front();
  cursor.set_overflowed(cursor.overflowed() + 1);
  return 1;
}

std::uint64_t Inbox::expire(std::uint64_t now_ms) {
  const std::uint64_t lost = std::erase_if(unsent_, [&](const Waiting& waiting) {
    const bool expired = waiting.item().expires_at_ms <= now_ms;
    if (expired) release(waiting, Fate::expired);
    return expired;
  });
  cursor.set_expired(cursor.expired() + lost);

  // One that is in flight is left to its ack. The cursor stops short of it, so a restart may count
  // some twice but passes over none.
  next_expiry_ms_ = std::numeric_limits<std::uint64_t>::max();
  for (const Waiting& waiting : sent_)
    next_expiry_ms_ = std::min(next_expiry_ms_, waiting.item().expires_at_ms);
  for (const Waiting& waiting : unsent_)
    next_expiry_ms_ = std::min(next_expiry_ms_, waiting.item().expires_at_ms);
  cursor.set_swept_at_ms(std::min(now_ms, next_expiry_ms_ - 1));
  return lost;
}

bool Inbox::acknowledge(std::uint64_t position) {
  bool stored = false;
  const auto settle = [&](const Waiting& waiting) {
    if (waiting.item().position > position) return false;
    cursor.set_position(waiting.item().position);
    stored |= waiting.segment->state == Segment::State::stored || waiting.item().report != nullptr;
    unsaved += waiting.segment->state == Segment::State::transient ? 0 : 1;
    release(waiting, waiting.acknowledged_as);
    return true;
  };
  auto kept = sent_.begin();
  for (; kept != sent_.end() && settle(*kept); ++kept) sent_bytes_ -= kept->item().size;
  sent_.erase(sent_.begin(), kept);
  // A resumed subscription acknowledges what an earlier session was sent.
  while (!unsent_.empty() && settle(unsent_.front())) unsent_.pop_front();
  return stored;
}

std::uint64_t Inbox::clear() {
  rewind();
  const std::uint64_t count = unsent_.size();
  for (const Waiting& waiting : unsent_) release(waiting, Fate::dropped);
  unsent_.clear();
  return count;
}

void Inbox::mark_sent(Fate fate) {
  unsent_.front().acknowledged_as = fate;
  sent_bytes_ += unsent_.front().item().size;
  sent_.push_back(std::move(unsent_.front()));
  unsent_.pop_front();
}

void Inbox::rewind() {
  unsent_.insert(unsent_.begin(), sent_.begin(), sent_.end());
  std::vector<Waiting>().swap(sent_);
  sent_bytes_ = 0;
}

void Inbox::release(const Waiting& waiting, Fate fate) {
  bytes_ -= waiting.item().size;
  segments_.release(waiting, fate);
}

}  // namespace edgeseal
