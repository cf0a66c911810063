// A client that keeps to docs/protocol.md, and reports to the ledger all that it is told.
#pragma once

#include "channel.hpp"
#include "delivery_audit.hpp"
#include "gateway.hpp"
#include "outbox.hpp"

namespace edgeseal::sim {

class Client {
 public:
  struct Identity {
    std::string name;
    std::uint32_t partition;
    crypto::Key secret;
    const es_suite* suite;
  };

  Client(Timeline& timeline, Ledger& ledger, std::deque<Gateway>& gateways, Identity identity);

  const Sent& publish(const Draft& draft);
  DeliveryAudit& subscribe(const std::string& filter, bool durable, std::uint32_t window,
                           bool may_overflow = false);

  // Does nothing if it is running, or has been told that it is revoked.
  void start();
  // It keeps its outbox, and forgets its stream and its places in its subscriptions.
  void crash();
  // While its handlers are blocked, deliveries wait unacknowledged.
  void block_handlers(bool blocked);
  // Its socket is cut, goes silent, is delayed or stops draining.
  void disturb_link(std::uint64_t duration_ms);
  // Sends a sealed message that is no Publish.
  void send_nonsense();
  // For tests of a client that cheats.
  Outbox& outbox() { return outbox_; }

  [[nodiscard]] bool online() const { return state_ == State::online; }
  [[nodiscard]] bool told_revoked() const { return state_ == State::revoked; }
  [[nodiscard]] std::size_t unreceipted() const { return outbox_.size(); }
  // What it still waits for; empty if nothing.
  [[nodiscard]] std::string outstanding();
  void check_retained();
  [[nodiscard]] std::uint64_t deliveries() const;

  const Identity identity;
  std::uint64_t sessions = 0;

 private:
  enum class State { down, waiting, greeting, confirming, online, revoked };

  struct Subscription {
    DeliveryAudit audit;
    std::string id{};
    std::uint64_t handled_position = 0;
    // In this session.
    std::uint64_t asked_at_ms = 0;
    bool attached = false;
    bool ack_due = false;
    bool loss_seen = false;
    std::deque<pb::Delivery> unhandled{};
  };

  void shake_hands();
  void end_session(State next);
  void retry(std::string_view cause, bool on_same_socket, std::uint64_t within_ms);
  void close_socket();
  void watch_for_silence();

  void take_frames(std::string_view frames);
  void take_notice(std::string_view frame);
  void take_welcome(std::string_view frame);
  void take_sealed(std::string frame);
  void take_control(const pb::WorkerControl& control);
  void take_heartbeat(const pb::Heartbeat& heartbeat);
  void take_delivery(std::string_view encoded);
  void closed_by_worker(pb::Reason reason);
  void handle(Subscription& subscription, const pb::Delivery& delivery);

  void send_soon();
  void send_due();
  void send(pb::FrameKind kind, const std::vector<std::string>& messages);

  Timeline& timeline_;
  Ledger& ledger_;
  std::deque<Gateway>& gateways_;
  Outbox outbox_;
  std::deque<Subscription> subscriptions_;  // a handle is an index
  bool handlers_blocked_ = false;

  State state_ = State::down;
  Gateway* gateway_ = nullptr;
  SocketPtr socket_;
  std::unique_ptr<Channel> channel_;
  Lifetime attempt_;  // of the session, or of the wait for the next
  std::uint32_t previous_session_ = 0;
  pb::Limits limits_;
  std::uint64_t greeted_at_ms_ = 0;
  std::uint64_t heard_at_ms_ = 0;
  bool send_scheduled_ = false;
  bool heartbeat_due_ = false;
  bool sent_nonsense_ = false;
  // As of the last heartbeat.
  std::uint32_t data_sent_ = 0;
  std::uint32_t data_arrived_ = 0;
  pb::Delivery delivery_;
};

}  // namespace edgeseal::sim
