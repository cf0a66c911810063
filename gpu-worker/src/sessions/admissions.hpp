// A session's life in its partition: greeted, confirmed, perhaps rotated or enrolled, live, and cleared away.
#pragma once

#include <deque>
#include <vector>

#include "sessions/links.hpp"
#include "sessions/presence.hpp"

namespace edgeseal {

struct Admissions {
  Context& context;
  const Roles& roles;
  Directory& directory;
  Enrolments& enrolments;
  Links& links;
  Agenda& agenda;
  Presence& presence;
  Events& events;
  // The last number that has been taken from a stream of this client.
  std::function<std::uint64_t(const Client&, std::uint64_t stream)> last_number;

  void take_hello(const Route& route, std::string frame);
  // Answers a few of the waiting hellos, so that a crowd reconnecting does not hold up everyone's messages.
  void answer_hellos();
  // The first control message of a session.
  void confirm(const SessionPtr& session, const pb::ClientControl& control);
  // Admits or refuses the sessions whose new secrets the store has answered for.
  void admit_rotated();

  // Ends the client's sessions that its record no longer allows.
  void review(Client& client) const;
  // Tells the client's sessions the device page's settings, if they have changed.
  void update_page(const Client& client) const;
  // Sends heartbeats, and ends the sessions that have gone quiet or whose client's time is up.
  void tick(bool holding_back);
  // For a session that has ended.
  void clear_away(Session& session);

  [[nodiscard]] bool busy() const { return !hellos.empty() || !rotated.empty(); }

  std::deque<Route> hellos{};
  std::vector<SessionPtr> rotated{};
  std::size_t live_sessions = 0;

 private:
  [[nodiscard]] pb::Reason objection_to(const Session& session) const;
  void enrol(const SessionPtr& session);
  pb::Reason take_up_enrolled(Session& session) const;
  void refuse(Session& session, pb::Reason reason) const;
  bool find_place(const Session& session);
  void admit(const SessionPtr& session);
  void promote(const SessionPtr& session);
  void erase_if_unused(Links::iterator link);
};

}  // namespace edgeseal
