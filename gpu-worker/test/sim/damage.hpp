// Alters values in the store, and says which promises each one suspends.
#pragma once

#include "world.hpp"

namespace edgeseal::sim {

// Flips a bit of a value. The result puts it right, unless it has been written or removed since.
Action damage(Node& node, std::string_view key, const std::string& field);

// Does that to any sealed value of any partition. Its effects must be over by `felt_until_ms`.
Action damage_a_value(World& world, std::uint64_t felt_until_ms);

}  // namespace edgeseal::sim
