#include "sessions/links.hpp"

#include <utility>

namespace edgeseal {
namespace {

constexpr std::size_t kHellosPerStep = 16;
constexpr std::size_t kHellosWaiting = 512;
constexpr std::uint32_t kBusyRetryMs = 2000;
constexpr std::uint64_t kControlBytesWaiting = 16 * contract::kControlFrameBytes;
constexpr std::uint32_t kSilentHeartbeats = 3;

}  // namespace

void Links::relay(const GatewayPtr& gateway, pb::Relayed& relayed, std::uint64_t arrived_at_ms) {
  const Route route{gateway, relayed.connection()};
  if (relayed.event() != pb::CONNECTION_EVENT_UNSPECIFIED) return take_event(route, relayed.event());
  std::string frame = std::move(*relayed.mutable_frame());
  const pb::FrameKind kind = kind_of(frame);
  if (kind == pb::FRAME_KIND_HELLO) return take_hello(route, std::move(frame));
  if (kind == pb::FRAME_KIND_CONTROL || kind == pb::FRAME_KIND_DATA) {
    return take_sealed(route, kind, std::move(frame), arrived_at_ms);
  }
  context_.metrics.refused(pb::REASON_MALFORMED);
}

void Links::take_event(const Route& route, pb::ConnectionEvent event) {
  const auto found = links_.find(route);
  if (found == links_.end()) return;
  Link& link = found->second;
  for (const SessionPtr& session : {link.unconfirmed, link.confirmed}) {
    if (!session) continue;
    session->congested = event == pb::CONNECTION_EVENT_CONGESTED;
    // What the client said before it hung up, its last acknowledgements above all, is still to be opened.
    if (event == pb::CONNECTION_EVENT_CLOSED) agenda_.hung_up.push_back(session);
  }
  if (event == pb::CONNECTION_EVENT_CLOSED) links_.erase(found);
}

void Links::take_hello(const Route& route, std::string frame) {
  const auto hello = parse_hello(frame);
  if (!hello) return context_.metrics.refused(pb::REASON_MALFORMED);
  if (hello_order_.size() >= kHellosWaiting) {
    context_.metrics.refused(pb::REASON_BUSY);
    route.gateway->reply_to(route.connection)
        .set_frames(notice_frame(hello->session, pb::REASON_BUSY, kBusyRetryMs));
    return;
  }
  Link& link = links_[route];
  if (link.hello.empty()) hello_order_.push_back(route);
  link.hello = std::move(frame);
}

void Links::answer_hellos() {
  for (std::size_t answered = 0; answered < kHellosPerStep && !hello_order_.empty(); ++answered) {
    const Route route = std::move(hello_order_.front());
    hello_order_.pop_front();
    const auto found = links_.find(route);
    if (found == links_.end()) continue;
    Link& link = found->second;
    const std::string frame = std::exchange(link.hello, {});
    const auto hello = parse_hello(frame);
    if (!hello) continue;

    // The directory holds this partition's clients alone, so a hello put in the wrong stream finds no one.
    Answer answer = answer_hello(*hello, directory_.find(hello->name), context_.now.wall_ms);
    context_.metrics.refused(answer.refusal);
    route.gateway->reply_to(route.connection).set_frames(std::move(answer.frame));
    if (answer.handshake) {
      if (link.unconfirmed) link.unconfirmed->end();
      link.unconfirmed = std::make_shared<Session>(*answer.handshake, route, agenda_, context_);
    }
    erase_if_unused(route);
  }
}

void Links::take_sealed(const Route& route, pb::FrameKind kind, std::string frame,
                        std::uint64_t arrived_at_ms) {
  const auto header = parse_sealed(frame);
  const auto found = links_.find(route);
  if (found == links_.end()) {
    context_.metrics.refused(header ? pb::REASON_SESSION_LOST : pb::REASON_MALFORMED);
    pb::Reply& reply = route.gateway->reply_to(route.connection);
    reply.set_frames(notice_frame(header ? header->session : 0, pb::REASON_SESSION_LOST));
    reply.set_admission(pb::ADMISSION_DISMISSED);
    return;
  }
  const Link& link = found->second;
  if (!header) {
    if (link.confirmed) return refuse(*link.confirmed, pb::REASON_MALFORMED);
    return context_.metrics.refused(pb::REASON_MALFORMED);
  }
  const auto named = [&](const SessionPtr& session) { return session && session->number == header->session; };
  const SessionPtr session = named(link.confirmed) ? link.confirmed : link.unconfirmed;
  // The lanes travel apart, so an earlier session's last frames can arrive after a new hello.
  if (!named(session)) return context_.metrics.refused(pb::REASON_SESSION_LOST);
  if (session->state == Session::State::ended) return;

  InLane& lane = kind == pb::FRAME_KIND_DATA ? session->data_in : session->control_in;
  if (const pb::Reason refusal = lane.accept(std::move(frame), *header, arrived_at_ms))
    return refuse(*session, refusal);
  if (!session->live() && (session->data_in.received() > 0 || session->control_in.received() > 1)) {
    return refuse(*session, pb::REASON_OUT_OF_ORDER);
  }
  if (session->data_in.waiting() > context_.settings.in_flight_messages ||
      session->data_in.waiting_bytes() > session->window_bytes() ||
      key_usage(session->control_in.waiting(), session->control_in.waiting_bytes()) > kControlBytesWaiting) {
    return refuse(*session, pb::REASON_WINDOW_EXCEEDED);
  }
  if (!std::exchange(session->on_open_agenda, true)) agenda_.to_open.push_back(session);
}

void Links::refuse(Session& session, pb::Reason reason) {
  context_.metrics.refused(reason);
  session.end(reason);
}

void Links::promote(const SessionPtr& session) {
  const auto found = links_.find(session->route);
  if (found == links_.end() || found->second.unconfirmed != session) return;
  Link& link = found->second;
  if (link.confirmed) {
    session->congested = link.confirmed->congested;
    link.confirmed->end();
    link.confirmed->admission = pb::ADMISSION_UNSPECIFIED;
  }
  link.confirmed = std::exchange(link.unconfirmed, nullptr);
}

void Links::forget(const Session& session) {
  const auto found = links_.find(session.route);
  if (found == links_.end()) return;
  Link& link = found->second;
  if (link.unconfirmed.get() == &session) link.unconfirmed = nullptr;
  if (link.confirmed.get() == &session) link.confirmed = nullptr;
  erase_if_unused(session.route);
}

void Links::erase_if_unused(const Route& route) {
  const Link& link = links_.at(route);
  if (link.hello.empty() && !link.unconfirmed && !link.confirmed) links_.erase(route);
}

void Links::tick(bool holding_back) {
  const std::uint64_t now_ms = context_.now.steady_ms;
  const std::uint64_t interval_ms = context_.settings.heartbeat_ms;
  for (const auto& [route, link] : links_) {
    if (link.unconfirmed && now_ms - link.unconfirmed->began_at_ms > contract::kHandshakeMs)
      link.unconfirmed->end();
    if (!link.confirmed || !link.confirmed->live()) continue;
    Session& session = *link.confirmed;
    if (route.gateway->gone) {
      session.end();
    } else if (now_ms - session.heartbeat_at_ms >= interval_ms) {
      session.heartbeat_at_ms = now_ms;
      if (session.unanswered_heartbeats++ == kSilentHeartbeats) {
        refuse(session, pb::REASON_SILENT);
        continue;
      }
      pb::Heartbeat& heartbeat = *session.say().mutable_heartbeat();
      heartbeat.set_data_sent(session.deliveries_sent());
      heartbeat.set_data_received(session.data_in.received());
      heartbeat.set_holding_back(holding_back || session.data_in.waiting() > 0);
    }
  }
}

}  // namespace edgeseal
