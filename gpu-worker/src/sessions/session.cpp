#include "sessions/session.hpp"

#include <algorithm>
#include <utility>

#include "contract/control.hpp"

namespace edgeseal {
namespace {

LaneKey lane_key(const Handshake& handshake, const crypto::Key& key, pb::FrameKind kind, Sender sender) {
  return {handshake.suite, key, associated_data(kind, sender, handshake.session)};
}

}  // namespace

Session::Session(const Handshake& handshake, Route route, Agenda& agenda, const Context& context)
    : client(handshake.client),
      route(std::move(route)),
      number(handshake.session),
      suite(*handshake.suite),
      rotates(handshake.rotate),
      enrols(handshake.enrols),
      secret(handshake.secret),
      next_secret(handshake.keys.next_secret),
      control_in(lane_key(handshake, handshake.keys.client_control, pb::FRAME_KIND_CONTROL, Sender::client)),
      data_in(lane_key(handshake, handshake.keys.client_data, pb::FRAME_KIND_DATA, Sender::client)),
      began_at_ms(context.now.steady_ms),
      heartbeat_at_ms(context.now.steady_ms),
      agenda_(agenda),
      // At most 2^37, since a message uses at least 64 bytes of it and the counters have 32 bits.
      key_limit_(std::min(context.settings.session_bytes,
                          std::uint64_t{1} << std::min<int>(suite.data_limit_log2, 37))),
      control_out_(lane_key(handshake, handshake.keys.worker_control, pb::FRAME_KIND_CONTROL, Sender::worker),
                   pb::FRAME_KIND_CONTROL, number),
      data_out_(lane_key(handshake, handshake.keys.worker_data, pb::FRAME_KIND_DATA, Sender::worker),
                pb::FRAME_KIND_DATA, number) {}

pb::WorkerControl& Session::say() {
  join_seal_agenda();
  if (!control_) control_ = std::make_unique<pb::WorkerControl>();
  return *control_;
}

bool Session::can_take_delivery(std::size_t bytes) const {
  // Control and data share one WebSocket message.
  constexpr std::size_t kDataFrameBytes = contract::kFrameBytes - contract::kControlFrameBytes;
  // Control takes more room when it is split.
  const std::size_t room = max_delivery_bytes == 0 ? kDataFrameBytes : contract::kFrameBytes / 4;
  return data_out_.frame_bytes() == 0 || data_out_.frame_bytes() + bytes <= room;
}

void Session::deliver(const DeliveryView& delivery) {
  join_seal_agenda();
  const std::size_t bytes = delivery.size();
  delivery.write(data_out_.queue(bytes));
  route.gateway->queued_bytes += bytes;
}

void Session::end(pb::Reason reason) {
  if (state == State::ended) return;
  if (reason != pb::REASON_UNSPECIFIED) say().set_close(reason);
  // A gateway keeps an admitted socket for ever, so it must hear that this one has no session now.
  if (reason != pb::REASON_UNSPECIFIED || (live() && !hung_up)) {
    admission = pb::ADMISSION_DISMISSED;
    join_seal_agenda();
  }
  state = State::ended;
  agenda_.ended.push_back(shared_from_this());
}

void Session::add_reply_to(Batch& batch) {
  on_seal_agenda_ = false;
  if (const auto control = std::exchange(control_, nullptr)) queue_control(*control);
  pb::Reply& reply = route.gateway->reply_to(route.connection);
  reply.set_admission(std::exchange(admission, pb::ADMISSION_UNSPECIFIED));
  std::string& frames = *reply.mutable_frames();
  frames.reserve(control_out_.frame_bytes() + data_out_.frame_bytes());
  control_out_.add_frame_to(frames, batch);
  data_out_.add_frame_to(frames, batch);
}

void Session::queue_control(const pb::WorkerControl& control) {
  const std::size_t bytes = control.ByteSizeLong();
  if (max_delivery_bytes == 0 || bytes <= max_delivery_bytes) {
    control.SerializeWithCachedSizesToArray(control_out_.queue(bytes));
    return;
  }
  for (const std::string& part : split_control(control, max_delivery_bytes))
    std::ranges::copy(part, control_out_.queue(part.size()));
}

bool Session::data_is_withheld(const pb::Heartbeat& heartbeat, bool holding_back, const Context& context) {
  holding_back |= dropping_data;
  if (context.now.steady_ms - claim_.at_ms < context.settings.heartbeat_ms) return false;
  const std::uint32_t received = data_in.received();
  const bool withheld = !holding_back && received < claim_.sent && received == claim_.received;
  claim_ = {holding_back ? 0 : heartbeat.data_sent(), received, context.now.steady_ms};
  return withheld;
}

// Renewal comes at half the limit, and the window is a quarter, so no key gets past the limit.
std::uint64_t Session::window_bytes() const { return std::min(contract::kInFlightBytes, key_limit_ / 4); }

bool Session::exceeds_window(const Settings& settings) const {
  constexpr std::uint64_t kControlBytesWaiting = 16 * contract::kControlFrameBytes;
  return data_in.waiting() + held_messages > settings.in_flight_messages ||
         data_in.waiting_bytes() + held_bytes > window_bytes() ||
         key_usage(control_in.waiting(), control_in.waiting_bytes()) > kControlBytesWaiting;
}

bool Session::needs_renewal() const {
  return std::max({control_in.usage(), data_in.usage(), control_out_.usage(), data_out_.usage()}) >=
         key_limit_ / 2;
}

void Session::join_seal_agenda() {
  if (!std::exchange(on_seal_agenda_, true)) agenda_.to_seal.push_back(shared_from_this());
}

}  // namespace edgeseal
