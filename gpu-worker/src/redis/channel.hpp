// A connection that never blocks. It takes one round of commands at a time, and gives their replies together.
#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "redis/background.hpp"
#include "redis/connection.hpp"

namespace edgeseal::redis {

// What the shell sleeps on.
struct Waits {
  std::vector<pollfd> sockets;
  Clock::time_point until = Clock::time_point::max();

  void wake_by(Clock::time_point time) { until = std::min(until, time); }
  // What the last poll() found.
  [[nodiscard]] bool stirred(int descriptor) const;
};

// After any Error, the channel is of no more use.
class Channel {
 public:
  using Check = std::function<void(Connection&)>;

  // Begins to connect. `check` runs on another thread, and what it throws comes out of advance().
  Channel(const Endpoint& endpoint, const Address& address, Check check = {});

  void add(const Command& command);
  // `blocking` is for how long Redis may rightly say nothing.
  void send(std::chrono::milliseconds blocking = {});
  // The replies to the round, once all are in.
  std::optional<std::vector<Reply>> advance(const Waits& waits);
  // Without `eager`, replies do not end the sleep, but are looked for after it.
  void add_to(Waits& waits, bool eager = true);

  [[nodiscard]] bool connected() const { return connection_ != nullptr; }
  [[nodiscard]] bool sending() const { return !unsent_.empty(); }
  [[nodiscard]] bool idle() const { return expected_ == 0; }
  [[nodiscard]] const Address& address() const { return address_; }

 private:
  void write();

  Address address_;
  std::future<std::unique_ptr<Connection>> connecting_;
  std::unique_ptr<Connection> connection_;
  std::string unsent_;
  std::size_t written_ = 0;
  std::size_t expected_ = 0;
  std::vector<Reply> replies_;
  bool eager_ = true;
  Clock::duration patience_{};
  Clock::time_point overdue_at_;
};

}  // namespace edgeseal::redis
