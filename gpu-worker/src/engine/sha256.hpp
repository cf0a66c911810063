#pragma once

#include <openssl/sha.h>

#include <array>
#include <string>
#include <string_view>

#include "engine/hex.hpp"

namespace edgeseal::engine {

inline std::string sha256_hex(std::string_view data) {
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(), digest.data());
  return to_hex(digest);
}

}  // namespace edgeseal::engine
