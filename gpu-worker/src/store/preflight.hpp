// What is checked each time the worker reaches Redis, before it changes anything.
#pragma once

#include "context.hpp"
#include "redis/client.hpp"

namespace edgeseal {

// Throws std::runtime_error, naming the setting, if Redis could lose what has been receipted.
void check_redis_settings(const Settings& settings, const redis::Topology& topology, redis::Client& redis);

// The number of partitions, recorded now if Redis is empty. Throws std::runtime_error if the data
// is under another master key or in a newer format.
std::uint32_t agree_on_format(Context& context, redis::Client& redis);

}  // namespace edgeseal
