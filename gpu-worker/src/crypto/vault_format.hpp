// The layout of a sealed value, as proto/README.md gives it. The archive's addon uses this too.
#pragma once

#include <array>

#include "contract/bytes.hpp"

namespace edgeseal::crypto::vault_format {

inline constexpr std::size_t kKeyIdOffset = 1;
inline constexpr std::size_t kSaltOffset = 9;
inline constexpr std::size_t kCounterOffset = 25;
inline constexpr std::size_t kHeaderBytes = 33;

inline std::string associated_data(std::string_view header, std::string_view key, std::string_view field) {
  std::string data;
  data.reserve(header.size() + key.size() + field.size() + 2 * sizeof(std::uint32_t));
  data += header;
  for (const std::string_view part : {key, field}) {
    append_number(data, static_cast<std::uint32_t>(part.size()));
    data += part;
  }
  return data;
}

inline std::array<std::uint8_t, 12> nonce_of(std::string_view header) {
  std::array<std::uint8_t, 12> nonce{};
  write_number(nonce.data(), read_number<std::uint64_t>(header, kCounterOffset));
  return nonce;
}

}  // namespace edgeseal::crypto::vault_format
