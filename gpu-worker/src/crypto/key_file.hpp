// The master key's file. It holds one key, or during a rotation the old one and then the new one.
#pragma once

#include <string>
#include <vector>

#include "crypto/primitives.hpp"

namespace edgeseal::crypto {

// Also turns core dumps off. Throws, naming the path and the cause.
std::vector<Key> read_key_file(const std::string& path);

}  // namespace edgeseal::crypto
