// A session's life in its partition: confirmed, perhaps rotated, live, and cleared away.
#pragma once

#include <vector>

#include "delivery/subscriptions.hpp"
#include "sessions/links.hpp"
#include "sessions/presence.hpp"

namespace edgeseal {

struct Admissions {
  Context& context;
  Directory& directory;
  Links& links;
  Agenda& agenda;
  Presence& presence;
  Subscriptions& subscriptions;
  Events& events;

  // The first control message of a session.
  void confirm(const SessionPtr& session, const pb::ClientControl& control);
  // Commits the secrets that were confirmed in this step. Returns the clients whose records changed.
  std::vector<ClientPtr> rotate(redis::Client& redis);
  // Once those changes have been reviewed.
  void admit_rotated();

  // Ends the client's sessions that its record no longer allows.
  void review(Client& client) const;
  void clear_away_ended();

  std::vector<SessionPtr> rotating{};
  std::size_t live_sessions = 0;

 private:
  [[nodiscard]] pb::Reason objection_to(const Session& session) const;
  void refuse(Session& session, pb::Reason reason) const;
  bool make_room(const Session& session);
  void admit(const SessionPtr& session);
};

}  // namespace edgeseal
