// One partition's sockets: sorts the frames that gateways relay into handshakes and sessions.
#pragma once

#include <deque>
#include <unordered_map>

#include "sessions/session.hpp"

namespace edgeseal {

class Links {
 public:
  Links(Context& context, Directory& directory, Agenda& agenda)
      : context_(context), directory_(directory), agenda_(agenda) {}

  void relay(const GatewayPtr& gateway, pb::Relayed& relayed, std::uint64_t arrived_at_ms);
  // Answers a few of the waiting hellos, so that a crowd reconnecting does not hold up everyone's messages.
  void answer_hellos();
  [[nodiscard]] bool hellos_waiting() const { return !hello_order_.empty(); }

  // Makes a confirmed session its socket's own, ending the one before.
  void promote(const SessionPtr& session);
  void forget(const Session& session);

  // Sends heartbeats, and ends the sessions that have gone quiet.
  void tick(bool holding_back);

 private:
  struct Link {
    std::string hello;
    SessionPtr unconfirmed;
    SessionPtr confirmed;
  };
  struct RouteHash {
    std::size_t operator()(const Route& route) const {
      return std::hash<GatewayPtr>{}(route.gateway) ^ route.connection;
    }
  };

  void take_event(const Route& route, pb::ConnectionEvent event);
  void take_hello(const Route& route, std::string frame);
  void take_sealed(const Route& route, pb::FrameKind kind, std::string frame, std::uint64_t arrived_at_ms);
  void refuse(Session& session, pb::Reason reason);
  void erase_if_unused(const Route& route);

  Context& context_;
  Directory& directory_;
  Agenda& agenda_;
  std::unordered_map<Route, Link, RouteHash> links_;
  std::deque<Route> hello_order_;
};

}  // namespace edgeseal
