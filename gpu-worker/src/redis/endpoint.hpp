#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace edgeseal::redis {

struct Address {
  std::string host;
  std::uint16_t port = 6379;

  [[nodiscard]] std::string text() const { return host + ':' + std::to_string(port); }
  auto operator<=>(const Address&) const = default;
};

// How to reach a server, or any node of a cluster.
struct Endpoint {
  Address address;
  std::string user;
  std::string password;
  std::uint64_t database = 0;
  bool tls = false;
  std::string ca_file;  // the system's authorities when empty

  // redis://[USER[:PASSWORD]@]HOST[:PORT][/DATABASE], or rediss:// for TLS. The error does not quote the URL.
  static Endpoint parse(const std::string& url);
};

}  // namespace edgeseal::redis
