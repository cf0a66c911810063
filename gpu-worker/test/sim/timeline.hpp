// Virtual time. Everything in a simulation is an action on one Timeline, and all chance comes from its seed.
#pragma once

#include <functional>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "random.hpp"

namespace edgeseal::sim {

using Action = std::function<void()>;

template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

struct BrokenPromise : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
void require(bool kept, const Parts&... otherwise) {
  if (!kept) throw BrokenPromise(join(otherwise...));
}

// Of a process or a connection. Its pending actions end with it. Copies stand for the same one.
class Lifetime {
 public:
  void end() const { *alive_ = false; }
  [[nodiscard]] bool alive() const { return *alive_; }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

class Timeline {
 public:
  Timeline(std::uint64_t seed, bool tracing) : random(seed), tracing_(tracing) {
    seed_openssl(random.next());
  }

  [[nodiscard]] std::uint64_t now_ms() const { return now_ms_; }
  // What a clock shows that is wrong by `error_ms`.
  [[nodiscard]] std::uint64_t wall_ms(std::int64_t error_ms = 0) const {
    return kEpochMs + now_ms_ + error_ms;
  }

  void after(std::uint64_t delay_ms, const Lifetime& lifetime, Action action);
  void after(std::uint64_t delay_ms, Action action) { after(delay_ms, for_ever_, std::move(action)); }
  void run_for(std::uint64_t duration_ms);

  template <class... Parts>
  void trace(const Parts&... parts) const {
    if (tracing_) print(join(parts...));
  }

  // Two runs went the same way if their fingerprints are equal.
  void add_to_fingerprint(std::string_view bytes);
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

  Random random;

 private:
  static constexpr std::uint64_t kEpochMs = 1'900'000'000'000;

  struct Event {
    std::uint64_t due_ms;
    std::uint64_t order;
    Lifetime lifetime;
    Action action;
  };

  static bool later(const Event& a, const Event& b);
  void print(const std::string& line) const;

  const bool tracing_;
  const Lifetime for_ever_;
  std::uint64_t now_ms_ = 1000;
  std::uint64_t scheduled_ = 0;
  std::uint64_t fingerprint_ = 0;
  std::vector<Event> events_;  // a heap
};

// One direction of a connection: what is sent arrives in order, a little later, or never once it is cut.
class Wire {
 public:
  explicit Wire(Timeline& timeline, std::uint64_t most_delay_ms = 2)
      : timeline_(&timeline), most_delay_ms_(most_delay_ms) {}

  void send(Action arrive);
  // Nothing that is sent from now on arrives sooner than this.
  void stall(std::uint64_t duration_ms);
  void cut() const { lifetime.end(); }

  Lifetime lifetime;

 private:
  Timeline* timeline_;
  std::uint64_t most_delay_ms_;
  std::uint64_t last_due_ms_ = 0;
};

}  // namespace edgeseal::sim
