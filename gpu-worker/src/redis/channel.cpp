#include "redis/channel.hpp"

#include <algorithm>
#include <utility>

namespace edgeseal::redis {

bool Waits::stirred(int descriptor) const {
  return std::any_of(sockets.begin(), sockets.end(),
                     [&](const pollfd& socket) { return socket.fd == descriptor && socket.revents != 0; });
}

Channel::Channel(const Endpoint& endpoint, const Address& address, Check check)
    : address_(address), connecting_(in_background([endpoint, address, check = std::move(check)] {
        auto connection = std::make_unique<Connection>(endpoint, address);
        if (check) check(*connection);
        connection->stop_blocking();
        return connection;
      })) {}

void Channel::add(const Command& command) {
  command.encode(unsent_);
  ++expected_;
}

void Channel::send(std::chrono::milliseconds blocking) {
  patience_ = blocking + std::chrono::seconds(Connection::kTimeoutSeconds);
  overdue_at_ = Clock::now() + patience_;
  if (connected()) write();
}

void Channel::write() {
  constexpr std::size_t kKeptBytes = std::size_t{16} << 20;
  const std::size_t written = connection_->write(std::string_view(unsent_).substr(written_));
  if (written > 0) overdue_at_ = Clock::now() + patience_;
  written_ += written;
  if (written_ < unsent_.size()) return;
  written_ = 0;
  unsent_.clear();
  if (unsent_.capacity() > kKeptBytes) unsent_.shrink_to_fit();
}

std::optional<std::vector<Reply>> Channel::advance(const Waits& waits) {
  if (!connected()) {
    if (!is_ready(connecting_)) return std::nullopt;
    connection_ = connecting_.get();
    write();
  }
  // If it was this process that stood still, the replies are waiting.
  const bool overdue = !idle() && Clock::now() > overdue_at_;
  if (!overdue && (eager_ || idle()) && !waits.stirred(connection_->descriptor())) return std::nullopt;
  if (!unsent_.empty()) write();
  while ((idle() || replies_.size() < expected_) && connection_->read()) {
    overdue_at_ = Clock::now() + patience_;
    while (std::optional<Reply> reply = connection_->next_reply()) replies_.push_back(std::move(*reply));
    if (replies_.size() > expected_) throw Error(address_.text() + ": it answers what was not asked");
  }
  if (idle()) return std::nullopt;
  if (replies_.size() == expected_) {
    expected_ = 0;
    return std::exchange(replies_, {});
  }
  if (Clock::now() > overdue_at_) throw Error(address_.text() + ": no answer");
  return std::nullopt;
}

void Channel::add_to(Waits& waits, bool eager) {
  eager_ = eager;
  if (!connected()) return waits.wake_by(Clock::now() + std::chrono::milliseconds(1));
  const int events = POLLRDHUP | (eager ? POLLIN : 0) | (unsent_.empty() ? 0 : POLLOUT);
  waits.sockets.push_back({connection_->descriptor(), static_cast<short>(events), 0});
  if (!idle()) waits.wake_by(overdue_at_);
}

}  // namespace edgeseal::redis
