#include "timeline.hpp"

#include <algorithm>
#include <cstdio>
#include <tuple>

namespace edgeseal::sim {

bool Timeline::later(const Event& a, const Event& b) {
  return std::tie(a.due_ms, a.order) > std::tie(b.due_ms, b.order);
}

void Timeline::after(std::uint64_t delay_ms, const Lifetime& lifetime, Action action) {
  events_.push_back({now_ms_ + delay_ms, ++scheduled_, lifetime, std::move(action)});
  std::push_heap(events_.begin(), events_.end(), later);
}

void Timeline::run_for(std::uint64_t duration_ms) {
  const std::uint64_t end_ms = now_ms_ + duration_ms;
  while (!events_.empty() && events_.front().due_ms <= end_ms) {
    std::pop_heap(events_.begin(), events_.end(), later);
    const Event event = std::move(events_.back());
    events_.pop_back();
    now_ms_ = event.due_ms;
    if (event.lifetime.alive()) event.action();
  }
  now_ms_ = end_ms;
}

void Timeline::add_to_fingerprint(std::string_view bytes) {
  fingerprint_ = Random(fingerprint_ ^ now_ms_ ^ std::hash<std::string_view>{}(bytes)).next();
}

void Timeline::print(const std::string& line) const {
  std::printf("%9.3f  %s\n", static_cast<double>(now_ms_) / 1000, line.c_str());
}

void Wire::send(Action arrive) {
  stall(timeline_->random.between(0, most_delay_ms_));
  timeline_->after(last_due_ms_ - timeline_->now_ms(), lifetime, std::move(arrive));
}

void Wire::stall(std::uint64_t duration_ms) {
  last_due_ms_ = std::max(last_due_ms_, timeline_->now_ms() + duration_ms);
}

}  // namespace edgeseal::sim
