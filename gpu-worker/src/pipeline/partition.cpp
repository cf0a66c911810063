#include "pipeline/partition.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace edgeseal {
namespace {

constexpr std::size_t kBatchMessages = 32768;
constexpr std::uint64_t kTicksPerSweep = 60;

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

Partition::Partition(Context& context, Commons& commons, const PartitionKeys& keys, Lease lease)
    : transaction(keys, context.vault, std::move(lease)),
      context_(context),
      commons_(commons),
      changes_(keys.changes, transaction),
      control_(keys.ingress_control, transaction),
      data_(keys.ingress_data, transaction) {}

void Partition::discard_streams() {
  transaction.write("UNLINK", keys().changes);
  transaction.write("UNLINK", keys().ingress_control);
  transaction.write("UNLINK", keys().ingress_data);
}

void Partition::load(redis::Client& redis, std::uint32_t partitions) {
  log_.load(redis);
  directory_.load(redis);
  std::unordered_set<std::string_view> client_ids;
  for (const auto& [name, client] : directory_.all()) {
    if (!client->revoked()) client_ids.insert(client->record.id());
  }
  marks_.load(redis, [&](std::string_view id) { return client_ids.contains(id); });
  marks_.forget_old();
  permits_.load(redis);
  presence_.load(redis, directory_);
  subscriptions.load(redis, directory_, partitions);
}

bool Partition::caught_up() const {
  for (std::uint32_t log = 0; log < catch_up_to.size(); ++log) {
    if (subscriptions.routed(log) < catch_up_to[log]) return false;
  }
  return true;
}

// Changes come first, so that a client's record is known before its hello. Data comes before control,
// so that a socket's last messages are seen before its closing.
void Partition::add_reads(std::vector<redis::StreamRead>& reads, bool take_data) const {
  reads.push_back(changes_.read());
  if (!caught_up()) return;
  if (take_data) reads.push_back(data_.read());
  reads.push_back(control_.read());
}

void Partition::take(const redis::StreamNews& news, redis::Client& redis, Gateways& gateways) {
  if (news.read.key == keys().changes) return take_changes(news, redis);
  take_ingress(news, news.read.key == keys().ingress_data, gateways);
}

void Partition::take_changes(const redis::StreamNews& news, redis::Client& redis) {
  std::vector<std::string> names;
  bool roles = false;
  for (const redis::StreamEntry& entry : news.entries) {
    changes_.pass(entry);
    pb::Change change;
    if (!parse(change, entry.value)) continue;
    names.insert(names.end(), change.clients().begin(), change.clients().end());
    roles |= change.roles();
  }
  const std::vector<ClientPtr> changed = directory_.reload(redis, names);
  // A record may be newer than its hint, and name a role whose own hint is still to come.
  const auto lacks_role = [&](const ClientPtr& client) { return !commons_.roles.has(client->record.role()); };
  if (roles || std::any_of(changed.begin(), changed.end(), lacks_role)) {
    commons_.roles.load(context_, redis);
    roles_hinted = true;
  }
  review(changed);
}

void Partition::take_ingress(const redis::StreamNews& news, bool data_lane, Gateways& gateways) {
  pb::IngressEntry ingress;
  for (const redis::StreamEntry& entry : news.entries) {
    (data_lane ? data_ : control_).pass(entry);
    const GatewayPtr gateway =
        parse_ingress(ingress, entry.value) ? gateways.sender_of(ingress, keys().partition) : nullptr;
    if (!gateway) {
      context_.metrics.refused(pb::REASON_MALFORMED);
      continue;
    }
    for (pb::Relayed& relayed : *ingress.mutable_relayed()) links_.relay(gateway, relayed, entry.id.time_ms);
    if (ingress.sent_bytes() == 0) continue;
    pb::IngressEcho& echo = *gateway->batch.add_echoes();
    echo.set_partition(keys().partition);
    echo.set_data_lane(data_lane);
    echo.set_sent_bytes(ingress.sent_bytes());
  }
}

void Partition::roles_changed() {
  for (const auto& [name, client] : directory_.all()) client->forget_grants();
  subscriptions.review_all();
}

void Partition::review(const std::vector<ClientPtr>& clients) {
  for (const ClientPtr& client : clients) {
    admissions_.review(*client);
    subscriptions.review(*client);
    if (client->revoked()) marks_.forget(client->record.id());
  }
}

void Partition::add_to_open(Batch& batch, std::size_t most_bytes) {
  links_.answer_hellos();
  left_to_open_ = Work::none;
  // Those that a full batch leaves out come first next time.
  std::vector<SessionPtr> served;
  for (SessionPtr& session : std::exchange(agenda_.to_open, {})) {
    if (session->state == Session::State::ended) continue;
    InLane& data = session->data_in;
    Opening opening{session, batch.size(), session->control_in.waiting(), 0,
                    data.waiting() > 0 ? data.next_arrival_ms() : 0};
    while (session->control_in.waiting() > 0) session->control_in.add_next_to(batch);
    if (!full && data.waiting() > 0) opening.data_messages = add_data(*session, batch, most_bytes);
    auto& queue = opening.data_messages > 0 ? served : agenda_.to_open;
    if (batch.size() > opening.first_job) openings_.push_back(std::move(opening));
    session->on_open_agenda = data.waiting() > 0;
    if (session->on_open_agenda) queue.push_back(std::move(session));
  }
  agenda_.to_open.insert(agenda_.to_open.end(), served.begin(), served.end());
}

std::size_t Partition::add_data(Session& session, Batch& batch, std::size_t most_bytes) {
  if (std::exchange(session.last_active_tick, ticks_) != ticks_) ++active_sessions_;
  Client& client = *session.client;
  refill(client, context_);
  const std::size_t before = batch.size();
  while (session.data_in.waiting() > 0) {
    const bool batch_full = batch.size() >= kBatchMessages || batch.bytes() >= most_bytes;
    if (batch_full || client.allowance <= 0) {
      left_to_open_ = std::max(left_to_open_, batch_full ? Work::now : Work::soon);
      break;
    }
    const std::size_t kibibytes = session.data_in.add_next_to(batch) / Settings::kKiB;
    client.allowance -= static_cast<double>(1 + kibibytes);
  }
  return batch.size() - before;
}

void Partition::admit(const Batch& batch, redis::Client& redis) {
  for (const Opening& opening : openings_) {
    Session& session = *opening.session;
    if (const pb::Reason violation = apply(opening, batch)) {
      context_.metrics.refused(violation);
      session.end(violation);
    } else if (session.said_bye) {
      session.end();
    } else if (session.needs_renewal()) {
      session.end(pb::REASON_RENEW);
    }
    session.control_in.release();
    session.data_in.release();
  }
  openings_.clear();
  review(admissions_.rotate(redis));
  admissions_.admit_rotated();
  admissions_.clear_away_ended();
}

// Marks move only here, for messages whose tags have been checked, and in each session's own order.
pb::Reason Partition::apply(const Opening& opening, const Batch& batch) {
  Session& session = *opening.session;
  for (std::size_t i = 0; i < opening.control_messages + opening.data_messages; ++i) {
    if (session.state == Session::State::ended) return pb::REASON_UNSPECIFIED;
    const es_job& job = batch[opening.first_job + i];
    if (job.status != ES_OK) return pb::REASON_FORGED;
    session.unanswered_heartbeats = 0;
    const std::string_view plaintext = plaintext_of(job, session.suite);
    const pb::Reason violation = i < opening.control_messages ? apply_control(opening.session, plaintext)
                                                              : intake_.take(session, plaintext);
    if (violation != pb::REASON_UNSPECIFIED) return violation;
  }
  if (opening.data_messages > 0) receipted_.emplace_back(opening.arrived_at_ms, opening.data_messages);
  return pb::REASON_UNSPECIFIED;
}

pb::Reason Partition::apply_control(const SessionPtr& session, std::string_view plaintext) {
  pb::ClientControl control;
  if (!parse(control, plaintext)) return pb::REASON_MALFORMED;
  if (!session->live()) {
    admissions_.confirm(session, control);
    return pb::REASON_UNSPECIFIED;
  }
  for (const pb::Ack& ack : control.acks()) subscriptions.acknowledge(*session, ack);
  for (const pb::Unsubscribe& request : control.unsubscribes()) subscriptions.unsubscribe(*session, request);
  for (const pb::Subscribe& request : control.subscribes()) {
    if (const pb::Reason violation = subscriptions.subscribe(*session, request)) return violation;
  }
  if (control.has_heartbeat() && session->data_is_withheld(control.heartbeat(), holding_back_, context_))
    return pb::REASON_OUT_OF_ORDER;
  session->said_bye |= control.bye();
  return pb::REASON_UNSPECIFIED;
}

std::optional<redis::Command> Partition::take_commit(bool everything, std::uint64_t lease_ms) {
  if (!full) events_.flush_changes();
  if (!full && everything) events_.flush_counts();
  // First, since appending is the one write that Redis could refuse, and a script is not rolled back.
  logged_ = log_.flush();
  marks_.flush();
  subscriptions.flush(everything);
  for (StreamCursor* cursor : {&changes_, &control_, &data_}) cursor->trim(everything);
  if (transaction.empty() && !everything) return std::nullopt;
  return transaction.take_commit(lease_ms);
}

std::vector<LogEntry> Partition::committed() {
  const std::uint64_t now_ms = context_.now.wall_ms;
  for (const auto& [arrived_at_ms, messages] : receipted_) {
    context_.metrics.receipted(now_ms - std::min(now_ms, arrived_at_ms), messages);
  }
  receipted_.clear();
  return std::exchange(logged_, {});
}

void Partition::add_to_seal(Batch& batch, redis::Client& redis) {
  subscriptions.courier.dispatch(redis);
  // The batch points at these sessions' keys, so they are kept until the next step.
  sealing_ = std::exchange(agenda_.to_seal, {});
  for (const SessionPtr& session : sealing_) {
    if (session->needs_renewal()) session->end(pb::REASON_RENEW);
    session->add_reply_to(batch);
  }
}

void Partition::tick(bool holding_back) {
  holding_back_ = holding_back || full;
  links_.tick(holding_back_);
  presence_.tick();
  subscriptions.tick();
  active_sessions_ = 0;
  if (++ticks_ % kTicksPerSweep != 0) return;
  marks_.forget_old();
  permits_.forget_expired();
  subscriptions.parcels.forget_old_reports();
}

void Partition::count(Census& census) const {
  census.sessions += admissions_.live_sessions;
  census.clients_online += presence_.online();
  census.undelivered_messages += subscriptions.parcels.waiting();
  census.active_sessions += active_sessions_;
  for (const SessionPtr& session : agenda_.to_open) {
    census.unopened_messages += session->data_in.waiting();
    census.unopened_bytes += session->data_in.waiting_bytes();
  }
}

Partition::Work Partition::work() const {
  const bool now = links_.hellos_waiting() || subscriptions.courier.busy() || !agenda_.ended.empty() ||
                   !transaction.empty();
  return now ? Work::now : left_to_open_;
}

}  // namespace edgeseal
