#include "contract/names.hpp"

#include <algorithm>

#include "contract/bytes.hpp"
#include "contract/constants.hpp"
#include "crypto/primitives.hpp"

namespace edgeseal {

bool valid_client_name(std::string_view name) {
  const auto alphanumeric = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
  };
  const auto allowed = [&](char c) {
    return alphanumeric(c) || c == '.' || c == '_' || c == ':' || c == '-';
  };
  return !name.empty() && name.size() <= contract::kNameBytes && name != "all" &&
         alphanumeric(name.front()) && std::all_of(name.begin(), name.end(), allowed);
}

std::uint32_t partition_of_client(std::string_view name, std::uint32_t partitions) {
  return read_number<std::uint32_t>(crypto::sha256({name}).view(), 0) % partitions;
}

}  // namespace edgeseal
