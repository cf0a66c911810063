// Holds what one subscription is given against the ledger: everything, once, in each stream's order, or else
// a reported loss.
#pragma once

#include <deque>
#include <set>

#include "ledger.hpp"
#include "settings.hpp"

namespace edgeseal::sim {

class DeliveryAudit {
 public:
  struct Terms {
    std::string client;
    std::uint32_t partition;
    std::string filter;
    bool durable;
    std::uint32_t window;
    bool may_overflow;  // the inbox's limits are within the traffic's reach
  };

  DeliveryAudit(Timeline& timeline, Ledger& ledger, Terms terms)
      : timeline_(timeline), ledger_(ledger), terms_(std::move(terms)), began_at_ms_(timeline.now_ms()) {}

  // `asked_at_ms` is when the Subscribe was sent.
  void subscribed(const std::string& id, std::uint64_t asked_at_ms);
  void handled(const pb::Delivery& delivery);
  void told_of(const pb::Loss& loss);
  void client_crashed();

  // What the subscription still waits for; empty once all that was logged has been handled or reported lost.
  [[nodiscard]] std::string outstanding();
  // Once nothing is outstanding: the last that it saw of each retained topic is that topic's value.
  void check_retained();

  // Null if it has seen none.
  [[nodiscard]] const Sent* last_retained(std::string_view topic) const;
  [[nodiscard]] const Terms& terms() const { return terms_; }

  std::uint64_t deliveries = 0;
  std::uint64_t repeats = 0;
  std::uint64_t told_expired = 0;
  std::uint64_t told_overflowed = 0;

 private:
  struct Progress {
    std::uint64_t owed_after = 0;  // what was logged before the subscription began may come, but need not
    std::uint64_t handled = 0;
  };
  struct Missing {
    std::uint64_t count = 0;
    std::uint64_t without_expiry = 0;
    const Sent* example = nullptr;
  };

  bool matches(const Topic& topic);
  Progress& progress_of(const Stream& stream);
  void check_repeat(const Sent& message);
  // Counts the messages that are owed, from the last one handled up to this number.
  void add_missing(Missing& missing, const Stream& stream, std::uint64_t through);
  [[nodiscard]] const Excuses& excuses() const { return ledger_.excuses[terms_.partition]; }

  Timeline& timeline_;
  Ledger& ledger_;
  const Terms terms_;
  std::string id_;
  std::uint64_t began_at_ms_;
  std::vector<Progress> progress_;            // by stream
  std::vector<std::optional<bool>> matches_;  // by topic
  Missing skipped_;
  // The worker sends a delivery only once it has the acknowledgement of the one a window before. So a crash
  // of the client can repeat only the last window.
  std::deque<const Sent*> last_window_;
  std::set<const Sent*> may_repeat_;
  TextMap<const Sent*> retained_;
};

}  // namespace edgeseal::sim
