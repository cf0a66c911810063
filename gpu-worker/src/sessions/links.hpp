// One partition's sockets, and the sessions on each.
#pragma once

#include <unordered_map>

#include "sessions/session.hpp"

namespace edgeseal {

struct Link {
  std::string hello;  // waiting for its answer
  SessionPtr unconfirmed;
  SessionPtr confirmed;
};

struct RouteHash {
  std::size_t operator()(const Route& route) const {
    return (std::size_t{route.gateway->serial} << 32) ^ route.connection;
  }
};

using Links = std::unordered_map<Route, Link, RouteHash>;

}  // namespace edgeseal
