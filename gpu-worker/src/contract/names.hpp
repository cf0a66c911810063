// Clients' names. proto/ts/names.ts and proto/ts/redis.ts have the same rules.
#pragma once

#include <cstdint>
#include <string_view>

namespace edgeseal {

// Whether a new client may have this name.
bool valid_client_name(std::string_view name);
std::uint32_t partition_of_client(std::string_view name, std::uint32_t partitions);

}  // namespace edgeseal
