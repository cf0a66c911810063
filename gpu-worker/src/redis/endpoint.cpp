#include "redis/endpoint.hpp"

#include <openssl/http.h>

#include <charconv>
#include <memory>
#include <stdexcept>

#include "contract/bytes.hpp"

namespace edgeseal::redis {
namespace {

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16).ptr == &text[i + 1] + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return decoded;
}

struct UrlPart {
  char* text = nullptr;
  UrlPart() = default;
  UrlPart(const UrlPart&) = delete;
  UrlPart& operator=(const UrlPart&) = delete;
  ~UrlPart() { OPENSSL_free(text); }
};

}  // namespace

Endpoint Endpoint::parse(const std::string& url) {
  UrlPart user;
  UrlPart host;
  UrlPart path;
  int port = 0;
  Endpoint endpoint;
  endpoint.tls = url.starts_with("rediss://");
  if ((!endpoint.tls && !url.starts_with("redis://")) ||
      OSSL_parse_url(url.c_str(), nullptr, &user.text, &host.text, nullptr, &port, &path.text, nullptr,
                     nullptr) != 1 ||
      *host.text == '\0') {
    throw std::runtime_error("--redis must look like redis://HOST:PORT");
  }
  const std::string_view name = host.text;
  endpoint.address.host = name.starts_with('[') ? name.substr(1, name.size() - 2) : name;
  if (port != 0) endpoint.address.port = static_cast<std::uint16_t>(port);
  const std::string_view credentials = user.text;
  const std::size_t colon = credentials.find(':');
  endpoint.user = percent_decode(credentials.substr(0, colon));
  if (colon != std::string_view::npos) endpoint.password = percent_decode(credentials.substr(colon + 1));
  endpoint.database = to_number(std::string_view(path.text).substr(1));
  return endpoint;
}

}  // namespace edgeseal::redis
