// What is checked each time the worker reaches a node, before it changes anything there.
#pragma once

#include "redis/connection.hpp"

namespace edgeseal::redis {

// Throws Error if the node cannot be used for now. Throws std::runtime_error, naming the setting, if it could
// lose what has been receipted.
void check_node(Connection& connection, bool relaxed);

}  // namespace edgeseal::redis
