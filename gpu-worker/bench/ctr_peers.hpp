#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace edgeseal::bench {

// CTR under a key that is already set up. Each call starts again from its counter block.
using Ctr = std::function<void(const std::uint8_t* counter, std::uint8_t* output,
                               std::span<const std::uint8_t> input)>;

// Crypto++'s version of a cipher, which is LEA, HIGHT or CHAM. Empty if this build lacks Crypto++.
Ctr start_cryptopp(std::string_view cipher, std::span<const std::uint8_t> key);

}  // namespace edgeseal::bench
