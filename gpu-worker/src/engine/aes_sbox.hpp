// The AES S-box as a table. Only for comparisons: a look-up by a secret leaks timing.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace edgeseal::engine {

constexpr std::uint8_t times_two(std::uint8_t x) {
  return static_cast<std::uint8_t>(x << 1 ^ (x >> 7) * 0x1b);
}

inline constexpr std::array<std::uint8_t, 256> kAesSbox = [] {
  std::array<std::uint8_t, 256> powers_of_3{1};
  for (int i = 1; i < 256; i++) powers_of_3[i] = powers_of_3[i - 1] ^ times_two(powers_of_3[i - 1]);
  std::array<std::uint8_t, 256> sbox{0x63};
  for (int i = 0; i < 255; i++) {
    const std::uint8_t y = powers_of_3[255 - i];  // the inverse
    sbox[powers_of_3[i]] = y ^ std::rotl(y, 1) ^ std::rotl(y, 2) ^ std::rotl(y, 3) ^ std::rotl(y, 4) ^ 0x63;
  }
  return sbox;
}();

}  // namespace edgeseal::engine
