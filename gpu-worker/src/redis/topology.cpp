#include "redis/topology.hpp"

#include <algorithm>

namespace edgeseal::redis {
namespace {

void add_once(std::vector<Address>& addresses, const Address& address) {
  if (std::find(addresses.begin(), addresses.end(), address) == addresses.end()) addresses.push_back(address);
}

}  // namespace

// CRC-16/XMODEM of the key's hash tag, or of the whole key, as the cluster specification has it.
std::uint16_t slot_of(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  std::uint32_t crc = 0;
  for (const char byte : key) {
    crc ^= static_cast<std::uint32_t>(static_cast<std::uint8_t>(byte)) << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
  }
  return crc % 16384;
}

void Topology::refresh() {
  for (std::size_t untried = known_.size();; --untried) {
    try {
      learn_from(*connect(known_.front()));
      return;
    } catch (const Error&) {
      std::rotate(known_.begin(), known_.begin() + 1, known_.end());
      if (untried == 1) throw;
    }
  }
}

void Topology::learn_from(Connection& connection) {
  clustered_ = info_field(connection.run(Command("INFO", "cluster")).text(), "cluster_enabled") == "1";
  if (!clustered_) return;
  const Reply slots = connection.run(Command("CLUSTER", "SLOTS"));
  const auto address_of = [&](const Reply& node) {
    // An empty host means the node that was asked.
    const std::string host(node[0].text().empty() ? connection.address().host : node[0].text());
    return Address{host, static_cast<std::uint16_t>(node[1].integer())};
  };
  ranges_.clear();
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Reply range = slots[i];
    ranges_.push_back({range[0].integer(), range[1].integer(), address_of(range[2])});
    for (std::size_t node = 2; node < range.size(); ++node) add_once(known_, address_of(range[node]));
  }
}

const Address& Topology::node_of(std::string_view key) const {
  if (!clustered_) return endpoint_.address;
  const std::uint16_t slot = slot_of(key);
  for (const Range& range : ranges_) {
    if (range.first <= slot && slot <= range.last) return range.primary;
  }
  throw Error("no node of the cluster serves slot " + std::to_string(slot));
}

std::vector<Address> Topology::primaries() const {
  if (!clustered_) return {endpoint_.address};
  std::vector<Address> addresses;
  for (const Range& range : ranges_) add_once(addresses, range.primary);
  return addresses;
}

std::unique_ptr<Connection> Topology::connect(const Address& address) const {
  return std::make_unique<Connection>(endpoint_, address);
}

}  // namespace edgeseal::redis
