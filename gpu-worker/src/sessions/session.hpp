// One handshake's keys and counters, and what is waiting to go out under them.
#pragma once

#include <memory>
#include <vector>

#include "contract/views.hpp"
#include "sessions/gateways.hpp"
#include "sessions/handshake.hpp"
#include "sessions/lanes.hpp"

namespace edgeseal {

// A socket at a gateway.
struct Route {
  GatewayPtr gateway;
  std::uint32_t connection;
  bool operator==(const Route&) const = default;
};

using SessionPtr = std::shared_ptr<Session>;

// The sessions that a step has to attend to, so that it need not look at the idle ones.
struct Agenda {
  std::vector<SessionPtr> to_open;
  std::vector<SessionPtr> to_seal;
  std::vector<SessionPtr> hung_up;
  std::vector<SessionPtr> ended;
};

class Session : public std::enable_shared_from_this<Session> {
 public:
  enum class State { unconfirmed, rotating, live, ended };

  Session(const Handshake& handshake, Route route, Agenda& agenda, const Context& context);

  // The control message of this step.
  pb::WorkerControl& say();
  [[nodiscard]] bool can_take_delivery(std::size_t bytes) const;
  void deliver(const DeliveryView& delivery);
  // Without a reason, the client is told nothing: it or its socket has moved on.
  void end(pb::Reason reason = pb::REASON_UNSPECIFIED);

  // Puts what there is to say into the gateway's batch, to be sealed there.
  void add_reply_to(Batch& batch);

  // Whether data that the client sent a heartbeat or more ago is still missing, with none arriving since.
  bool data_is_withheld(const pb::Heartbeat& heartbeat, bool holding_back, const Context& context);

  [[nodiscard]] bool live() const { return state == State::live; }
  [[nodiscard]] std::uint64_t window_bytes() const;
  [[nodiscard]] bool exceeds_window(const Settings& settings) const;
  // Some of the client's data waits here, or has been dropped.
  [[nodiscard]] bool held_back() const { return data_in.waiting() > 0 || held_messages > 0 || dropping_data; }
  [[nodiscard]] bool needs_renewal() const;
  [[nodiscard]] std::uint32_t deliveries_sent() const { return data_out_.sent(); }

  ClientPtr client;  // changes only when a session that enrols gets its record
  const Route route;
  const std::uint32_t number;
  const es_suite& suite;
  const bool rotates;
  const bool enrols;
  crypto::Key secret;  // the one by which the client stands now
  const crypto::Key next_secret;
  InLane control_in;
  InLane data_in;

  State state = State::unconfirmed;
  pb::Admission admission = pb::ADMISSION_UNSPECIFIED;  // to go out with the next reply
  std::string page;                                     // the device page's settings, as they were last sent
  // From its Confirm.
  std::uint32_t previous_number = 0;
  std::uint32_t max_delivery_bytes = 0;  // zero is no limit. It bounds control messages too
  std::optional<std::uint64_t> kept_stream;

  pb::Reason not_enrolled = pb::REASON_UNSPECIFIED;  // why its group made no record
  std::uint64_t last_active_tick = 0;
  bool on_open_agenda = false;
  bool congested = false;
  bool hung_up = false;
  bool said_bye = false;
  // Opened messages that wait for memory. See ingest/holds.hpp.
  std::size_t held_messages = 0;
  std::uint64_t held_bytes = 0;
  bool dropping_data = false;
  const std::uint64_t began_at_ms;
  std::uint64_t heartbeat_at_ms;
  // Counted rather than timed, so that a worker that stood still does not blame its clients.
  std::uint32_t unanswered_heartbeats = 0;

 private:
  void join_seal_agenda();
  void queue_control(const pb::WorkerControl& control);

  Agenda& agenda_;
  const std::uint64_t key_limit_;
  OutLane control_out_;
  OutLane data_out_;
  std::unique_ptr<pb::WorkerControl> control_;
  bool on_seal_agenda_ = false;

  // The data counters of the client and of the worker at an earlier heartbeat from the client.
  struct Claim {
    std::uint32_t sent = 0;
    std::uint32_t received = 0;
    std::uint64_t at_ms = 0;
  } claim_;
};

}  // namespace edgeseal
