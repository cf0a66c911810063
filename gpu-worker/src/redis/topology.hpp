// Which node holds a key. A single server is a cluster of one.
#pragma once

#include <vector>

#include "redis/channel.hpp"

namespace edgeseal::redis {

std::uint16_t slot_of(std::string_view key);

struct Layout {
  struct Range {
    std::int64_t first;
    std::int64_t last;
    Address primary;
  };

  bool clustered = false;
  std::vector<Range> ranges;
  std::vector<Address> nodes;  // of a cluster, replicas included
};

// What that node knows. A replica outside a cluster names its primary.
Layout read_layout(Connection& connection);

// How many replicas a receipt must wait for, from INFO.
std::int64_t live_replicas(std::string_view info);

class Topology {
 public:
  explicit Topology(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // Has the layout read again, from any node that has been heard of. The last one holds meanwhile.
  void doubt() { doubted_ = true; }
  void advance();
  void add_to(Waits& waits) const;
  // For an error that begins with MOVED or ASK. Returns the node that it names.
  Address follow(std::string_view redirect, std::string_view key, const Address& asked);

  // The first reading has ended, well or not.
  [[nodiscard]] bool tried() const { return !layout_.ranges.empty() || !failure_.empty(); }
  [[nodiscard]] bool clustered() const { return layout_.clustered; }
  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  // Throws Error if that is not known.
  [[nodiscard]] const Address& node_of(std::string_view key) const;

 private:
  Endpoint endpoint_;
  Layout layout_;
  std::future<Layout> reading_;
  bool doubted_ = true;
  Clock::time_point read_due_;
  std::size_t failures_ = 0;
  std::string failure_;
};

inline bool is_redirect(std::string_view error) {
  return error.starts_with("MOVED ") || error.starts_with("ASK ");
}

}  // namespace edgeseal::redis
