// A client's life: its socket, its handshakes, and what it sends. client_receive.cpp has what it is told.
#include "client.hpp"

#include "contract/constants.hpp"

namespace edgeseal::sim {

Client::Client(Timeline& timeline, Ledger& ledger, std::deque<Gateway>& gateways, Identity identity)
    : identity(std::move(identity)),
      timeline_(timeline),
      ledger_(ledger),
      gateways_(gateways),
      outbox_(timeline, ledger, this->identity.name, this->identity.partition) {}

const Sent& Client::publish(const Draft& draft) {
  send_soon();
  return outbox_.enqueue(draft);
}

DeliveryAudit& Client::subscribe(const std::string& filter, bool durable, std::uint32_t window,
                                 bool may_overflow) {
  send_soon();
  subscriptions_.push_back(
      {{timeline_, ledger_, {identity.name, identity.partition, filter, durable, window, may_overflow}}});
  return subscriptions_.back().audit;
}

void Client::start() {
  if (state_ == State::down) shake_hands();
}

void Client::crash() {
  if (told_revoked()) return;
  end_session(State::down);
  close_socket();
  previous_session_ = 0;
  outbox_.client_crashed();
  for (Subscription& subscription : subscriptions_) {
    subscription.id.clear();
    subscription.handled_position = 0;
    subscription.audit.client_crashed();
  }
}

void Client::block_handlers(bool blocked) {
  handlers_blocked_ = blocked;
  if (blocked) return;
  for (Subscription& subscription : subscriptions_) {
    for (const pb::Delivery& delivery : std::exchange(subscription.unhandled, {}))
      handle(subscription, delivery);
  }
}

void Client::disturb_link(std::uint64_t duration_ms) {
  if (!socket_) return;
  switch (timeline_.random.below(5)) {
    case 0:
      return retry("its socket was cut", false, 1000);
    case 1:
      socket_->to_client.cut();
      return socket_->to_gateway.cut();
    case 2:
      return socket_->to_gateway.stall(duration_ms);
    case 3:
      return socket_->to_client.stall(duration_ms);
    default:
      return gateway_->congest(socket_, duration_ms);
  }
}

void Client::send_nonsense() {
  if (!online()) return;
  sent_nonsense_ = true;
  send(pb::FRAME_KIND_DATA, {"nonsense"});
}

void Client::shake_hands() {
  end_session(State::greeting);
  if (!socket_) {
    socket_ = std::make_shared<Socket>(timeline_, identity.partition);
    socket_->on_frames = [this](const std::string& frames) { take_frames(frames); };
    socket_->on_close = [this] { retry("its socket was closed", false, 1000); };
    gateway_ = &timeline_.random.pick(gateways_);
    gateway_->connect(socket_);
  }
  const auto session = static_cast<std::uint32_t>(timeline_.random.between(1, 0xffffffff));
  channel_ = std::make_unique<Channel>(identity.name, identity.secret, *identity.suite, session);
  gateway_->send(socket_, channel_->hello());
  greeted_at_ms_ = timeline_.now_ms();
  timeline_.after(contract::kHandshakeMs, attempt_, [this] {
    if (!online()) retry("its handshake timed out", false, 1000);
  });
}

void Client::end_session(State next) {
  if (online()) previous_session_ = channel_->session;
  state_ = next;
  std::exchange(attempt_, {}).end();
  send_scheduled_ = heartbeat_due_ = sent_nonsense_ = false;
  data_sent_ = data_arrived_ = 0;
  outbox_.session_ended();
  for (Subscription& subscription : subscriptions_) {
    subscription.asked_at_ms = 0;
    subscription.attached = subscription.ack_due = subscription.loss_seen = false;
    subscription.unhandled.clear();
  }
}

void Client::retry(std::string_view cause, bool on_same_socket, std::uint64_t within_ms) {
  timeline_.trace(identity.name, " tries again: ", cause);
  end_session(State::waiting);
  if (!on_same_socket) close_socket();
  timeline_.after(timeline_.random.between(1, 1 + within_ms), attempt_, [this] { shake_hands(); });
}

void Client::close_socket() {
  if (socket_) gateway_->hang_up(std::exchange(socket_, nullptr));
}

void Client::watch_for_silence() {
  const std::uint64_t give_up_at_ms = heard_at_ms_ + std::uint64_t{limits_.heartbeat_ms()} * 5 / 2;
  if (timeline_.now_ms() >= give_up_at_ms) return retry("the worker is silent", false, 1000);
  timeline_.after(give_up_at_ms - timeline_.now_ms(), attempt_, [this] { watch_for_silence(); });
}

void Client::send_soon() {
  if (online() && !std::exchange(send_scheduled_, true))
    timeline_.after(timeline_.random.between(0, 3), attempt_, [this] { send_due(); });
}

void Client::send_due() {
  send_scheduled_ = false;
  pb::ClientControl control;
  for (std::uint32_t handle = 0; handle < subscriptions_.size(); ++handle) {
    Subscription& subscription = subscriptions_[handle];
    if (std::exchange(subscription.ack_due, false)) {
      pb::Ack& ack = *control.add_acks();
      ack.set_handle(handle);
      ack.set_position(subscription.handled_position);
      ack.set_loss(std::exchange(subscription.loss_seen, false));
    }
    if (subscription.asked_at_ms != 0) continue;
    subscription.asked_at_ms = timeline_.now_ms();
    pb::Subscribe& request = *control.add_subscribes();
    request.set_handle(handle);
    request.set_filter(subscription.audit.terms().filter);
    request.set_durable(subscription.audit.terms().durable);
    request.set_window(subscription.audit.terms().window);
    request.set_resume_id(subscription.id);
    request.set_resume_position(subscription.handled_position);
  }
  if (std::exchange(heartbeat_due_, false)) {
    control.mutable_heartbeat()->set_data_sent(channel_->data_sent());
    control.mutable_heartbeat()->set_data_received(channel_->data_received());
  }
  if (control.ByteSizeLong() > 0) send(pb::FRAME_KIND_CONTROL, {control.SerializeAsString()});
  for (std::vector<std::string> messages;
       !(messages = outbox_.next_frame(limits_, identity.suite->tag_size)).empty();)
    send(pb::FRAME_KIND_DATA, messages);
}

void Client::send(pb::FrameKind kind, const std::vector<std::string>& messages) {
  gateway_->send(socket_, channel_->seal(kind, messages));
}

std::string Client::outstanding() {
  if (ledger_.revoked_at_ms(identity.name) != kNever)
    return told_revoked() ? "" : identity.name + " has not been told that it is revoked";
  if (!online()) return identity.name + " has no session";
  if (unreceipted() > 0) return join(outbox_.oldest(), " has no receipt");
  for (Subscription& subscription : subscriptions_) {
    if (!subscription.attached) return identity.name + " has no answer to its Subscribe";
    if (std::string lacking = subscription.audit.outstanding(); !lacking.empty()) return lacking;
  }
  return "";
}

void Client::check_retained() {
  if (told_revoked()) return;
  for (Subscription& subscription : subscriptions_) subscription.audit.check_retained();
}

std::uint64_t Client::deliveries() const {
  std::uint64_t deliveries = 0;
  for (const Subscription& subscription : subscriptions_) deliveries += subscription.audit.deliveries;
  return deliveries;
}

}  // namespace edgeseal::sim
