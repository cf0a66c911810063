// One blocking connection. hiredis only parses: its packages here come without TLS.
#pragma once

#include <memory>
#include <string>

#include "redis/endpoint.hpp"
#include "redis/resp.hpp"

struct redisReader;
struct ssl_st;

namespace edgeseal::redis {

// After any Error, the connection is of no more use.
class Connection {
 public:
  static constexpr int kTimeoutSeconds = 5;

  Connection(const Endpoint& endpoint, Address address);

  void queue(const Command& command) { command.encode(unsent_); }
  void flush();
  // An error reply is returned, not thrown.
  Reply receive();
  Reply run(const Command& command);

  [[nodiscard]] int descriptor() const { return socket_.descriptor; }
  [[nodiscard]] const Address& address() const { return address_; }

 private:
  struct Socket {
    int descriptor = -1;
    Socket() = default;
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;
    ~Socket() { close(); }
    void close();
  };

  void connect();
  void start_tls(const Endpoint& endpoint);
  void require(const Command& command);
  void check_transfer(long result) const;
  [[noreturn]] void fail(std::string_view cause) const;

  Address address_;
  Socket socket_;
  std::shared_ptr<ssl_st> tls_;
  std::shared_ptr<redisReader> reader_;
  std::string unsent_;
};

}  // namespace edgeseal::redis
