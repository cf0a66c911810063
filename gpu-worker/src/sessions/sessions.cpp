#include "sessions/sessions.hpp"

#include <algorithm>
#include <utility>

namespace edgeseal {
namespace {

constexpr std::size_t kBatchMessages = 32768;
constexpr std::size_t kBatchBytes = 16 * Settings::kMiB;
constexpr std::size_t kReadsWaiting = 16;

std::string_view plaintext_of(const es_job& job, const es_suite& suite) {
  return text_of(job.output, job.input_size - suite.tag_size);
}

// A client may save up a second of its rate.
void refill(Client& client, const Context& context) {
  const auto rate = static_cast<double>(context.settings.rate);
  const auto elapsed_ms = static_cast<double>(context.now.steady_ms -
                                              std::exchange(client.refilled_at_ms, context.now.steady_ms));
  client.allowance = std::min(rate, client.allowance + rate * elapsed_ms / 1000);
}

}  // namespace

Sessions::Sessions(Context& context, store::Caller& caller, Transaction& transaction, Events& events,
                   Roles& roles, Gateways& gateways, Listener& listener, std::uint64_t generation)
    : context_(context),
      caller_(caller),
      keys_(transaction.keys()),
      roles_(roles),
      gateways_(gateways),
      listener_(listener),
      changes_(keys_.changes, generation, transaction),
      control_(keys_.ingress_control, generation, transaction),
      data_(keys_.ingress_data, generation, transaction),
      directory_(context, caller, keys_, roles, events),
      enrolments_(context, caller, keys_.partition, roles, directory_),
      presence_(context, transaction, events),
      admissions_{context,     roles,  directory_,
                  enrolments_, links_, agenda_,
                  presence_,   events, std::bind_front(&Listener::last_number, &listener)} {}

void Sessions::discard_streams() {
  for (StreamCursor* cursor : {&changes_, &control_, &data_}) cursor->discard();
}

void Sessions::load(std::function<void()> then) {
  directory_.load([this, then = std::move(then)] { presence_.load(caller_, directory_, then); });
}

// Changes come first, so that a client's record is known before its hello. Data comes before control,
// so that a socket's last messages are seen before its closing.
void Sessions::add_reads(std::vector<store::StreamRead>& reads, Intake intake) const {
  if (turn_ != Turn::had) return;
  reads.push_back(changes_.read());
  if (ingress_.size() >= kReadsWaiting) return;
  if (intake >= Intake::data) reads.push_back(data_.read());
  if (intake >= Intake::control) reads.push_back(control_.read());
}

// Frames are kept for add_to_open(), since answering one now could overtake what a commit holds back.
void Sessions::take(const store::StreamNews& news) {
  if (data_.pass(news) || control_.pass(news)) return ingress_.push_back(news);
  if (!changes_.pass(news)) return;
  pb::Change all;
  for (const store::StreamEntry& entry : news.entries) {
    if (pb::Change change; parse(change, entry.value)) all.MergeFrom(change);
  }
  directory_.reload(all);
  if (all.audit()) listener_.audited();
  turn_ = Turn::to_admit;
}

bool Sessions::apply_changes() {
  if (!directory_.fresh()) return false;
  if (std::exchange(roles_version_, roles_.version()) != roles_.version()) {
    for (const auto& [name, client] : directory_.all()) {
      client->forget_grants();
      if (client->suspended(roles_)) admissions_.review(*client);
      admissions_.update_page(*client);
    }
    listener_.roles_changed();
  }
  for (const ClientPtr& client : directory_.take_changed()) {
    admissions_.review(*client);
    listener_.client_changed(*client);
  }
  return true;
}

void Sessions::take_ingress(const store::StreamNews& news) {
  pb::IngressEntry ingress;
  for (const store::StreamEntry& entry : news.entries) {
    const GatewayPtr gateway =
        parse_ingress(ingress, entry.value) ? gateways_.sender_of(ingress, keys_.partition) : nullptr;
    if (!gateway) {
      context_.metrics.refused(pb::REASON_MALFORMED);
      continue;
    }
    for (pb::Relayed& relayed : *ingress.mutable_relayed())
      relay({gateway, relayed.connection()}, relayed, entry.id.time_ms);
    if (ingress.sent_bytes() == 0) continue;
    pb::IngressEcho& echo = *gateway->batch.add_echoes();
    echo.set_partition(keys_.partition);
    echo.set_data_lane(news.read.key == keys_.ingress_data);
    echo.set_sent_bytes(ingress.sent_bytes());
  }
}

void Sessions::relay(const Route& route, pb::Relayed& relayed, std::uint64_t arrived_at_ms) {
  if (relayed.event() != pb::CONNECTION_EVENT_UNSPECIFIED) return take_event(route, relayed.event());
  std::string frame = std::move(*relayed.mutable_frame());
  const pb::FrameKind kind = kind_of(frame);
  if (kind == pb::FRAME_KIND_HELLO) return admissions_.take_hello(route, std::move(frame));
  if (kind == pb::FRAME_KIND_CONTROL || kind == pb::FRAME_KIND_DATA)
    return take_sealed(route, kind, std::move(frame), arrived_at_ms);
  context_.metrics.refused(pb::REASON_MALFORMED);
}

void Sessions::take_event(const Route& route, pb::ConnectionEvent event) {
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

void Sessions::take_sealed(const Route& route, pb::FrameKind kind, std::string frame,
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
  const bool is_data = kind == pb::FRAME_KIND_DATA;
  if (session->state == Session::State::ended || (is_data && session->dropping_data)) return;

  InLane& lane = is_data ? session->data_in : session->control_in;
  if (const pb::Reason refusal = lane.accept(std::move(frame), *header, arrived_at_ms))
    return refuse(*session, refusal);
  if (!session->live() && (session->data_in.received() > 0 || session->control_in.received() > 1))
    return refuse(*session, pb::REASON_OUT_OF_ORDER);
  if (session->exceeds_window(context_.settings)) return refuse(*session, pb::REASON_WINDOW_EXCEEDED);
  if (!std::exchange(session->on_open_agenda, true)) agenda_.to_open.push_back(session);
}

void Sessions::add_to_open(Batch& batch, bool take_data) {
  if (turn_ == Turn::to_admit) turn_ = Turn::to_seal;
  for (const store::StreamNews& news : std::exchange(ingress_, {})) take_ingress(news);
  admissions_.answer_hellos();
  left_to_open_ = Work::none;
  // Those that a full batch leaves out come first next time.
  std::vector<SessionPtr> served;
  for (SessionPtr& session : std::exchange(agenda_.to_open, {})) {
    if (session->state == Session::State::ended) continue;
    InLane& data = session->data_in;
    Opening opening{session, batch.size(), session->control_in.waiting(), 0,
                    data.waiting() > 0 ? data.next_arrival_ms() : 0};
    while (session->control_in.waiting() > 0) session->control_in.add_next_to(batch);
    if (take_data && data.waiting() > 0) opening.data_messages = add_data(*session, batch);
    auto& queue = opening.data_messages > 0 ? served : agenda_.to_open;
    if (batch.size() > opening.first_job) openings_.push_back(std::move(opening));
    session->on_open_agenda = data.waiting() > 0;
    if (session->on_open_agenda) queue.push_back(std::move(session));
  }
  agenda_.to_open.insert(agenda_.to_open.end(), served.begin(), served.end());
  if (!agenda_.to_open.empty()) left_to_open_ = std::max(left_to_open_, Work::soon);
}

std::size_t Sessions::add_data(Session& session, Batch& batch) {
  if (std::exchange(session.last_active_tick, ticks_) != ticks_) ++active_sessions_;
  Client& client = *session.client;
  refill(client, context_);
  const std::size_t before = batch.size();
  while (session.data_in.waiting() > 0 && client.allowance > 0) {
    if (batch.size() >= kBatchMessages || batch.bytes() >= kBatchBytes) {
      left_to_open_ = Work::now;
      break;
    }
    const std::size_t kibibytes = session.data_in.add_next_to(batch) / Settings::kKiB;
    client.allowance -= static_cast<double>(1 + kibibytes);
  }
  return batch.size() - before;
}

void Sessions::admit(const Batch& batch) {
  admissions_.admit_rotated();
  for (const Opening& opening : openings_) {
    Session& session = *opening.session;
    if (const pb::Reason violation = apply(opening, batch)) {
      refuse(session, violation);
    } else if (session.said_bye) {
      session.end();
    } else if (session.needs_renewal()) {
      session.end(pb::REASON_RENEW);
    }
    session.control_in.release();
    session.data_in.release();
  }
  openings_.clear();
  for (const SessionPtr& session : std::exchange(agenda_.hung_up, {})) {
    session->hung_up = true;
    session->end();
  }
  for (const SessionPtr& session : std::exchange(agenda_.ended, {})) {
    listener_.ended(*session);
    admissions_.clear_away(*session);
  }
}

pb::Reason Sessions::apply(const Opening& opening, const Batch& batch) {
  Session& session = *opening.session;
  for (std::size_t i = 0; i < opening.control_messages + opening.data_messages; ++i) {
    if (session.state == Session::State::ended) return pb::REASON_UNSPECIFIED;
    const es_job& job = batch[opening.first_job + i];
    if (job.status != ES_OK) return pb::REASON_FORGED;
    session.unanswered_heartbeats = 0;
    const std::string_view plaintext = plaintext_of(job, session.suite);
    const pb::Reason violation = i < opening.control_messages
                                     ? apply_control(opening.session, plaintext)
                                     : listener_.published(opening.session, plaintext, opening.arrived_at_ms);
    if (violation != pb::REASON_UNSPECIFIED) return violation;
  }
  return pb::REASON_UNSPECIFIED;
}

pb::Reason Sessions::apply_control(const SessionPtr& session, std::string_view plaintext) {
  pb::ClientControl control;
  if (!parse(control, plaintext)) return pb::REASON_MALFORMED;
  if (!session->live()) {
    admissions_.confirm(session, control);
    return pb::REASON_UNSPECIFIED;
  }
  if (const pb::Reason violation = listener_.controlled(*session, control)) return violation;
  if (control.has_heartbeat() && session->data_is_withheld(control.heartbeat(), holding_back_, context_))
    return pb::REASON_OUT_OF_ORDER;
  session->said_bye |= control.bye();
  return pb::REASON_UNSPECIFIED;
}

void Sessions::refuse(Session& session, pb::Reason reason) {
  context_.metrics.refused(reason);
  session.end(reason);
}

void Sessions::flush(bool everything) {
  for (StreamCursor* cursor : {&changes_, &control_, &data_}) cursor->trim(everything);
}

void Sessions::add_to_seal(Batch& batch, Durable /*durable*/) {
  if (turn_ == Turn::to_seal) turn_ = Turn::had;
  // The batch points at these sessions' keys, so they are kept until the next step.
  sealing_ = std::exchange(agenda_.to_seal, {});
  for (const SessionPtr& session : sealing_) {
    if (session->needs_renewal()) session->end(pb::REASON_RENEW);
    session->add_reply_to(batch);
  }
}

void Sessions::tick(bool holding_back) {
  holding_back_ = holding_back;
  admissions_.tick(holding_back);
  presence_.tick();
  active_sessions_ = 0;
  ++ticks_;
}

void Sessions::count(Census& census) const {
  census.sessions += admissions_.live_sessions;
  census.clients_online += presence_.online();
  census.active_sessions += active_sessions_;
  for (const SessionPtr& session : agenda_.to_open) {
    census.unopened_messages += session->data_in.waiting();
    census.unopened_bytes += session->data_in.waiting_bytes();
  }
}

Work Sessions::work() const {
  const bool now = !ingress_.empty() || admissions_.busy() || !agenda_.ended.empty() || turn_ != Turn::had;
  return now ? Work::now : left_to_open_;
}

}  // namespace edgeseal
