// What a client does with the frames that it is sent.
#include "client.hpp"

namespace edgeseal::sim {

void Client::take_frames(std::string_view frames) {
  const SocketPtr socket = socket_;
  while (!frames.empty() && socket_ == socket) {
    const std::string_view frame =
        frames.substr(0, kFrameHeaderBytes + (read_number<std::uint32_t>(frames, 0) >> 8));
    frames.remove_prefix(frame.size());
    if (state_ == State::waiting) continue;
    const pb::FrameKind kind = kind_of(frame);
    if (kind == pb::FRAME_KIND_NOTICE) {
      take_notice(frame);
    } else if (read_number<std::uint32_t>(frame, kFrameHeaderBytes) != channel_->session) {
      continue;
    } else if (kind == pb::FRAME_KIND_WELCOME) {
      take_welcome(frame);
    } else if (state_ != State::greeting) {
      take_sealed(std::string(frame));
    }
  }
}

void Client::take_notice(std::string_view frame) {
  pb::Notice notice;
  require(parse(notice, frame.substr(kFrameHeaderBytes)), "a notice cannot be decoded");
  if (notice.session() != 0 && notice.session() != channel_->session) return;
  const bool lost = notice.reason() == pb::REASON_SESSION_LOST;
  retry(reason_name(notice.reason()), true, notice.retry_after_ms() + (lost ? 0 : 2000));
}

void Client::take_welcome(std::string_view frame) {
  // A worker that has lost its lease, and does not know yet, may answer the same hello as its successor.
  if (state_ != State::greeting) return;
  const auto welcome = channel_->take_welcome(frame);
  if (!welcome) throw BrokenPromise("a welcome does not open");
  if (welcome->refusal() != pb::REASON_UNSPECIFIED) return closed_by_worker(welcome->refusal());
  state_ = State::confirming;
  pb::ClientControl control;
  control.mutable_confirm()->set_previous_session(previous_session_);
  send(pb::FRAME_KIND_CONTROL, {control.SerializeAsString()});
}

void Client::take_sealed(std::string frame) {
  const auto messages = channel_->open(frame);
  if (!messages) {
    // The second worker to answer a hello has other keys.
    require(channel_->misses_a_frame(frame) || socket_->welcomes > 1,
            "a worker's frame is repeated, or does not open");
    return retry("a frame is missing, or is another worker's", true, 300);
  }
  heard_at_ms_ = timeline_.now_ms();
  const Lifetime session = attempt_;
  for (const std::string_view message : *messages) {
    if (!session.alive()) return;
    if (kind_of(frame) == pb::FRAME_KIND_DATA) {
      take_delivery(message);
      continue;
    }
    pb::WorkerControl control;
    require(parse(control, message), "a control message cannot be decoded");
    take_control(control);
  }
  send_soon();
}

void Client::take_control(const pb::WorkerControl& control) {
  if (control.has_ready()) {
    require(greeted_at_ms_ <= ledger_.revoked_at_ms(identity.name), identity.name,
            " is revoked, and was admitted");
    state_ = State::online;
    limits_ = control.ready().limits();
    ++sessions;
    timeline_.trace(identity.name, " is online");
    watch_for_silence();
  }
  for (const pb::Receipt& receipt : control.receipts()) outbox_.take(receipt);
  for (const pb::Subscribed& subscribed : control.subscribed()) {
    Subscription& subscription = subscriptions_.at(subscribed.handle());
    if (std::exchange(subscription.id, subscribed.id()) != subscribed.id()) subscription.handled_position = 0;
    subscription.attached = true;
    subscription.audit.subscribed(subscribed.id(), subscription.asked_at_ms);
  }
  for (const pb::Loss& loss : control.losses()) {
    Subscription& subscription = subscriptions_.at(loss.handle());
    subscription.audit.told_of(loss);
    subscription.ack_due = subscription.loss_seen = true;
  }
  for (const pb::Ended& ended : control.ended())
    require(ended.reason() == pb::REASON_REVOKED, identity.name,
            "'s subscription ended: ", reason_name(ended.reason()));
  if (control.close() != pb::REASON_UNSPECIFIED) return closed_by_worker(control.close());
  if (control.has_heartbeat()) take_heartbeat(control.heartbeat());
}

void Client::take_heartbeat(const pb::Heartbeat& heartbeat) {
  if (heartbeat.data_sent() > channel_->data_received()) return retry("a delivery is missing", false, 1000);
  const bool stuck = heartbeat.data_received() < data_sent_ && heartbeat.data_received() == data_arrived_;
  if (stuck && !heartbeat.holding_back()) return retry("its data does not arrive", false, 1000);
  data_sent_ = channel_->data_sent();
  data_arrived_ = heartbeat.data_received();
  heartbeat_due_ = true;
}

void Client::take_delivery(std::string_view encoded) {
  require(parse(delivery_, encoded), "a delivery cannot be decoded");
  Subscription& subscription = subscriptions_.at(delivery_.handle());
  if (!subscription.attached) return retry("a delivery came before its Subscribed", true, 300);
  if (!handlers_blocked_) return handle(subscription, delivery_);
  subscription.unhandled.push_back(delivery_);
  require(subscription.unhandled.size() <= subscription.audit.terms().window, identity.name,
          " was sent more than its window");
}

void Client::handle(Subscription& subscription, const pb::Delivery& delivery) {
  subscription.audit.handled(delivery);
  subscription.handled_position = delivery.position();
  subscription.ack_due = true;
  send_soon();
}

void Client::closed_by_worker(pb::Reason reason) {
  if (reason == pb::REASON_REVOKED) {
    end_session(State::revoked);
    return close_socket();
  }
  // Frames that a fault has lost or delayed explain these. Any other blames a client that did no wrong.
  const bool explained =
      reason == pb::REASON_RENEW || reason == pb::REASON_OUT_OF_ORDER || reason == pb::REASON_SILENT ||
      (sent_nonsense_ && (reason == pb::REASON_MALFORMED || reason == pb::REASON_WINDOW_EXCEEDED));
  require(explained, identity.name, "'s session was closed as ", reason_name(reason));
  retry(reason_name(reason), true, 1000);
}

}  // namespace edgeseal::sim
