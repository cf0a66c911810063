#include "pipeline/admissions.hpp"

#include <algorithm>
#include <utility>

namespace edgeseal {

void Admissions::confirm(const SessionPtr& session, const pb::ClientControl& control) {
  if (!control.has_confirm() || control.confirm().rotate() != session->rotates)
    return refuse(*session, pb::REASON_MALFORMED);
  // Clients rely on this bound when they drop a candidate secret.
  if (context.now.steady_ms - session->began_at_ms > contract::kHandshakeMs)
    return session->end(pb::REASON_RENEW);
  session->previous_number = control.confirm().previous_session();
  const pb::Reason objection = objection_to(*session);
  if (objection == pb::REASON_RENEW && session->rotates) {
    session->state = Session::State::rotating;
    rotating.push_back(session);
  } else if (objection != pb::REASON_UNSPECIFIED || session->rotates) {
    refuse(*session, objection != pb::REASON_UNSPECIFIED ? objection : pb::REASON_RENEW);
  } else {
    admit(session);
  }
}

// REASON_RENEW if the only one is that the secret has to be rotated.
pb::Reason Admissions::objection_to(const Session& session) const {
  const Client& client = *session.client;
  if (const pb::Reason reason = client.judge(session.secret.view(), context.now.wall_ms)) return reason;
  if (session.suite.id != client.record.suite()) return pb::REASON_WRONG_SUITE;
  return client.must_rotate() ? pb::REASON_RENEW : pb::REASON_UNSPECIFIED;
}

std::vector<ClientPtr> Admissions::rotate(redis::Client& redis) {
  if (rotating.empty()) return {};
  std::vector<redis::Command> swaps;
  std::vector<std::string> names;
  for (const SessionPtr& session : rotating) {
    swaps.push_back(directory.rotate(*session->client, session->next_secret));
    names.push_back(session->client->record.name());
  }
  const std::vector<redis::Reply> conflicts = redis.run(std::move(swaps));
  redis.await_replicas();
  for (std::size_t i = 0; i < rotating.size(); ++i) {
    if (conflicts[i].integer() == 0) rotating[i]->secret = rotating[i]->next_secret;
  }
  return directory.reload(redis, names);
}

void Admissions::admit_rotated() {
  for (const SessionPtr& session : std::exchange(rotating, {})) {
    if (session->state == Session::State::ended) continue;
    // `ready` makes the client drop its old secret, so it is never said unless the new one was stored.
    const bool stored = crypto::equal_in_constant_time(session->secret.view(), session->next_secret.view());
    const pb::Reason objection = objection_to(*session);
    if (objection == pb::REASON_UNSPECIFIED && stored) {
      admit(session);
    } else {
      refuse(*session, objection != pb::REASON_UNSPECIFIED ? objection : pb::REASON_RENEW);
    }
  }
}

void Admissions::refuse(Session& session, pb::Reason reason) const {
  if (reason != pb::REASON_RENEW) context.metrics.refused(reason);
  session.end(reason);
}

bool Admissions::make_room(const Session& session) {
  const std::vector<Session*>& others = session.client->sessions;
  for (Session* other : others) {
    if (other->number == session.previous_number || other->route == session.route) other->end();
  }
  const auto live =
      std::count_if(others.begin(), others.end(), [](const Session* other) { return other->live(); });
  if (static_cast<std::uint64_t>(live) < context.settings.sessions) return true;
  const auto silent = std::find_if(others.begin(), others.end(), [](const Session* other) {
    return other->live() && other->unanswered_heartbeats > 1;
  });
  if (silent != others.end()) refuse(**silent, pb::REASON_SILENT);
  return silent != others.end();
}

void Admissions::admit(const SessionPtr& session) {
  Client& client = *session->client;
  if (!make_room(*session)) {
    events.refused(client.record.name(), pb::REASON_TOO_MANY_SESSIONS);
    return session->end(pb::REASON_TOO_MANY_SESSIONS);
  }
  links.promote(session);
  session->state = Session::State::live;
  session->admission = pb::ADMISSION_ADMITTED;
  client.sessions.push_back(session.get());
  ++live_sessions;
  presence.arrived(client);
  context.metrics.handshakes.Increment();

  const Settings& settings = context.settings;
  pb::Limits& limits = *session->say().mutable_ready()->mutable_limits();
  limits.set_payload_bytes(settings.payload_bytes);
  limits.set_topic_bytes(settings.topic_bytes);
  limits.set_metadata_bytes(Settings::kMetadataBytes);
  limits.set_in_flight_messages(settings.in_flight_messages);
  limits.set_in_flight_bytes(session->window_bytes());
  limits.set_heartbeat_ms(settings.heartbeat_ms);
}

void Admissions::review(Client& client) const {
  for (Session* session : client.sessions) {
    if (const pb::Reason objection = objection_to(*session)) session->end(objection);
  }
}

void Admissions::clear_away_ended() {
  for (const SessionPtr& session : std::exchange(agenda.hung_up, {})) {
    session->hung_up = true;
    session->end();
  }
  for (const SessionPtr& session : std::exchange(agenda.ended, {})) {
    links.forget(*session);
    subscriptions.session_ended(*session);
    Client& client = *session->client;
    if (std::erase(client.sessions, session.get()) == 0) continue;
    --live_sessions;
    if (client.sessions.empty())
      presence.left(client, !session->hung_up && !session->said_bye && !client.revoked());
  }
}

}  // namespace edgeseal
