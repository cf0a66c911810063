#pragma once

#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

namespace edgeseal {

inline nlohmann::json read_vectors(const std::string& name) {
  return nlohmann::json::parse(std::ifstream(VECTORS_DIR "/" + name));
}

inline std::string from_hex(const std::string& hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2)
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  return bytes;
}

}  // namespace edgeseal
