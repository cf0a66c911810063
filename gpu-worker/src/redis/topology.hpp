// Which node holds a key. A single server is a cluster of one.
#pragma once

#include <memory>
#include <vector>

#include "redis/connection.hpp"

namespace edgeseal::redis {

std::uint16_t slot_of(std::string_view key);

class Topology {
 public:
  explicit Topology(Endpoint endpoint) : endpoint_(std::move(endpoint)), known_{endpoint_.address} {}

  // Asks any node that has been heard of, so the one in the URL need not stay up.
  void refresh();

  [[nodiscard]] bool clustered() const { return clustered_; }
  [[nodiscard]] const Address& node_of(std::string_view key) const;
  [[nodiscard]] std::vector<Address> primaries() const;
  [[nodiscard]] std::unique_ptr<Connection> connect(const Address& address) const;

 private:
  struct Range {
    std::int64_t first;
    std::int64_t last;
    Address primary;
  };

  void learn_from(Connection& connection);

  Endpoint endpoint_;
  std::vector<Address> known_;
  bool clustered_ = false;
  std::vector<Range> ranges_;
};

}  // namespace edgeseal::redis
