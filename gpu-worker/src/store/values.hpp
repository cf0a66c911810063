// Reading sealed values.
#pragma once

#include "context.hpp"
#include "contract/messages.hpp"
#include "redis/client.hpp"

namespace edgeseal {

// False for a missing value, and for one that was altered or moved, which is also counted and logged.
bool open_value(Context& context, Message& message, crypto::Place place, std::string_view sealed);

// Calls visit(field, value) for each value of a hash that opens, perhaps twice.
template <class Value, class Visit>
void scan_values(Context& context, redis::Client& redis, std::string_view key, Visit visit) {
  redis.scan_hash(key, [&](std::string_view field, std::string_view sealed) {
    Value value;
    if (open_value(context, value, {key, field}, sealed)) visit(field, value);
  });
}

inline redis::StreamId stream_id(const pb::LogPosition& position) {
  return {position.time_ms(), position.sequence()};
}

inline pb::LogPosition log_position(redis::StreamId id) {
  pb::LogPosition position;
  position.set_time_ms(id.time_ms);
  position.set_sequence(id.sequence);
  return position;
}

}  // namespace edgeseal
