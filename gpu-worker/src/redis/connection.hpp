// One connection, which blocks until it is told not to. hiredis only parses: its packages here come without
// TLS.
#pragma once

#include <memory>
#include <optional>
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

  // An error reply is returned, not thrown.
  Reply run(const Command& command);

  void stop_blocking() const;
  // Returns how many of the bytes have left. The rest must be offered again.
  std::size_t write(std::string_view bytes);
  // Takes in what has arrived, and says whether there was any.
  bool read();
  std::optional<Reply> next_reply();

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
  [[nodiscard]] std::size_t transferred(long result) const;
  [[noreturn]] void fail(std::string_view cause) const;

  Address address_;
  Socket socket_;
  std::shared_ptr<ssl_st> tls_;
  std::shared_ptr<redisReader> reader_;
};

}  // namespace edgeseal::redis
