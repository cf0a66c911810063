#include "redis/connection.hpp"

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace edgeseal::redis {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{256} * 1024;

std::string_view tls_error() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "TLS failed";
}

}  // namespace

void Connection::Socket::close() {
  if (descriptor >= 0) ::close(descriptor);
  descriptor = -1;
}

Connection::Connection(const Endpoint& endpoint, Address address)
    : address_(std::move(address)), reader_(redisReaderCreate(), redisReaderFree) {
  reader_->maxbuf = 4 * kChunkBytes;
  connect();
  if (endpoint.tls) start_tls(endpoint);
  if (!endpoint.password.empty()) {
    require(Command("AUTH", endpoint.user.empty() ? "default" : endpoint.user, endpoint.password));
  }
  // A first round trip also uses up TLS session tickets, which would make the socket look readable.
  require(endpoint.database != 0 ? Command::routed_by("").add("SELECT", endpoint.database)
                                 : Command::routed_by("").add("PING"));
}

void Connection::connect() {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int status =
      getaddrinfo(address_.host.c_str(), std::to_string(address_.port).c_str(), &hints, &found);
  if (status != 0) fail(gai_strerror(status));
  const std::shared_ptr<addrinfo> addresses(found, freeaddrinfo);

  int cause = 0;
  for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
    const int descriptor = socket_.descriptor = ::socket(at->ai_family, at->ai_socktype, at->ai_protocol);
    const timeval timeout{.tv_sec = kTimeoutSeconds, .tv_usec = 0};
    const int on = 1;
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (::connect(descriptor, at->ai_addr, at->ai_addrlen) == 0) return;
    cause = errno;
    socket_.close();
  }
  fail(cause == EINPROGRESS ? "no answer" : std::strerror(cause));
}

void Connection::start_tls(const Endpoint& endpoint) {
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) fail(tls_error());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  const int loaded = endpoint.ca_file.empty()
                         ? SSL_CTX_set_default_verify_paths(context.get())
                         : SSL_CTX_load_verify_file(context.get(), endpoint.ca_file.c_str());
  if (loaded != 1) fail("cannot read certificates from " + endpoint.ca_file);

  tls_.reset(SSL_new(context.get()), SSL_free);
  const char* host = address_.host.c_str();
  if (!tls_ || SSL_set_fd(tls_.get(), descriptor()) != 1) fail(tls_error());
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), host) != 1 &&
      (SSL_set1_host(tls_.get(), host) != 1 || SSL_set_tlsext_host_name(tls_.get(), host) != 1)) {
    fail(tls_error());
  }
  if (SSL_connect(tls_.get()) == 1) return;
  const long verdict = SSL_get_verify_result(tls_.get());
  const std::string_view cause = tls_error();
  fail(verdict == X509_V_OK ? cause : X509_verify_cert_error_string(verdict));
}

void Connection::require(const Command& command) {
  if (const Reply reply = run(command); !reply.error().empty()) fail(reply.error());
}

Reply Connection::run(const Command& command) {
  std::string bytes;
  command.encode(bytes);
  if (write(bytes) < bytes.size()) fail("no answer");
  for (;;) {
    if (std::optional<Reply> reply = next_reply()) return *reply;
    if (!read()) fail("no answer");
  }
}

void Connection::stop_blocking() const { fcntl(descriptor(), F_SETFL, O_NONBLOCK); }

std::size_t Connection::write(std::string_view bytes) {
  std::size_t written = 0;
  while (written < bytes.size()) {
    const std::string_view rest = bytes.substr(written);
    errno = 0;
    const std::size_t sent = transferred(
        tls_ ? SSL_write(tls_.get(), rest.data(), static_cast<int>(std::min(rest.size(), kChunkBytes)))
             : ::write(descriptor(), rest.data(), rest.size()));
    if (sent == 0 && errno != EINTR) break;
    written += sent;
  }
  return written;
}

// A chunk is larger than a TLS record, so nothing is left behind where poll() would not see it.
bool Connection::read() {
  thread_local std::array<char, kChunkBytes> chunk;
  errno = 0;
  const std::size_t received = transferred(tls_ ? SSL_read(tls_.get(), chunk.data(), kChunkBytes)
                                                : ::read(descriptor(), chunk.data(), kChunkBytes));
  if (received == 0) return errno == EINTR;
  if (redisReaderFeed(reader_.get(), chunk.data(), received) != REDIS_OK) fail("out of memory");
  return true;
}

std::optional<Reply> Connection::next_reply() {
  void* reply = nullptr;
  if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) fail("it does not speak Redis's protocol");
  if (reply == nullptr) return std::nullopt;
  return Reply({static_cast<redisReply*>(reply), freeReplyObject});
}

std::size_t Connection::transferred(long result) const {
  if (result > 0) return result;
  const int cause = errno;
  if (cause == EINTR || cause == EAGAIN) return 0;
  ERR_clear_error();
  fail(cause == 0 ? "connection closed" : std::strerror(cause));
}

void Connection::fail(std::string_view cause) const {
  throw Error(address_.text() + ": " + std::string(cause));
}

}  // namespace edgeseal::redis
