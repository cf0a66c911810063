// The stored format is checked before a worker changes anything.
#pragma once

#include <optional>

#include "crypto/vault.hpp"
#include "settings.hpp"
#include "store/requests.hpp"

namespace edgeseal {

store::Get read_format();
store::CreateFormat create_format(crypto::Vault& vault, std::uint32_t partitions);

// Has the vault adopt its key ring, and gives the number of partitions, or nothing if the store is empty.
// Throws std::runtime_error if the data is under another master key, in a newer format, or half restored.
std::optional<std::uint32_t> check_format(const Settings& settings, crypto::Vault& vault,
                                          const store::Get::Answer& stored);
// Adopts the key ring if it opens. A format that does not is left for the next check_format().
void follow_format(crypto::Vault& vault, const store::Get::Answer& stored);

}  // namespace edgeseal
