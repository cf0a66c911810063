#include "redis/topology.hpp"

#include <algorithm>

#include "contract/bytes.hpp"

namespace edgeseal::redis {
namespace {

constexpr std::int64_t kSlots = 16384;
// A replica that has been silent for longer is taken to be gone, or one stopped process would stop
// everything.
constexpr std::uint64_t kReplicaLagSeconds = 3;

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
  return crc % kSlots;
}

Layout read_layout(Connection& connection) {
  const Reply info = connection.run(Command("INFO", "cluster"));
  Layout layout;
  layout.clustered = info_field(info.text(), "cluster_enabled") == "1";
  if (!layout.clustered) {
    const Reply replication = connection.run(Command("INFO", "replication"));
    const Address primary{
        std::string(info_field(replication.text(), "master_host")),
        static_cast<std::uint16_t>(to_number(info_field(replication.text(), "master_port")))};
    layout.ranges.push_back({0, kSlots - 1, primary.host.empty() ? connection.address() : primary});
    return layout;
  }
  const Reply slots = connection.run(Command("CLUSTER", "SLOTS"));
  const auto address_of = [&](const Reply& node) {
    // An empty host means the node that was asked.
    const std::string host(node[0].text().empty() ? connection.address().host : node[0].text());
    return Address{host, static_cast<std::uint16_t>(node[1].integer())};
  };
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Reply range = slots[i];
    layout.ranges.push_back({range[0].integer(), range[1].integer(), address_of(range[2])});
    for (std::size_t node = 2; node < range.size(); ++node) add_once(layout.nodes, address_of(range[node]));
  }
  if (layout.ranges.empty()) throw Error(connection.address().text() + ": its cluster serves no slots");
  return layout;
}

std::int64_t live_replicas(std::string_view info) {
  std::int64_t live = 0;
  for (std::uint64_t i = 0;; ++i) {
    const std::string_view line = info_field(info, "slave" + std::to_string(i));
    if (line.empty()) return live;
    const std::size_t lag = line.find("lag=");
    if (line.find("state=online") != std::string_view::npos && lag != std::string_view::npos &&
        to_number(line.substr(lag + 4)) <= kReplicaLagSeconds) {
      ++live;
    }
  }
}

void Topology::advance() {
  if (is_ready(reading_)) {
    try {
      layout_ = reading_.get();
      failure_.clear();
    } catch (const Error& error) {
      failure_ = error.what();
      doubted_ = true;
      ++failures_;
    }
  }
  if (!doubted_ || reading_.valid() || Clock::now() < read_due_) return;
  doubted_ = false;
  read_due_ = Clock::now() + kRetryAfter;
  std::vector<Address> known = layout_.nodes;
  add_once(known, endpoint_.address);
  reading_ = in_background([endpoint = endpoint_, address = known[failures_ % known.size()]] {
    Connection connection(endpoint, address);
    return read_layout(connection);
  });
}

void Topology::add_to(Waits& waits) const {
  if (reading_.valid()) return waits.wake_by(Clock::now() + std::chrono::milliseconds(1));
  if (doubted_) waits.wake_by(read_due_);
}

// From "MOVED 3999 HOST:PORT" or "ASK 3999 HOST:PORT".
Address Topology::follow(std::string_view redirect, std::string_view key, const Address& asked) {
  const std::size_t start = redirect.rfind(' ') + 1;
  const std::size_t colon = redirect.rfind(':');
  const std::string_view host = redirect.substr(start, colon - start);
  Address target{host.empty() ? asked.host : std::string(host),
                 static_cast<std::uint16_t>(to_number(redirect.substr(colon + 1)))};
  if (redirect.starts_with("MOVED ")) {
    const std::int64_t slot = slot_of(key);
    std::erase_if(layout_.ranges,
                  [&](const auto& range) { return range.first == slot && range.last == slot; });
    layout_.ranges.insert(layout_.ranges.begin(), {slot, slot, target});
    doubt();
  }
  return target;
}

const Address& Topology::node_of(std::string_view key) const {
  const std::uint16_t slot = layout_.clustered ? slot_of(key) : 0;
  for (const Layout::Range& range : layout_.ranges) {
    if (range.first <= slot && slot <= range.last) return range.primary;
  }
  throw Error(failure_.empty() ? "no node of the cluster serves slot " + std::to_string(slot) : failure_);
}

}  // namespace edgeseal::redis
