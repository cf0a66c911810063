// The messages that every reading passes through, as views into their encodings, which cost no allocation.
// They take and refuse what the generated classes do, and encode to the same bytes less any unknown field.
#pragma once

#include <vector>

#include "contract/messages.hpp"

namespace edgeseal {

struct PublishView {
  [[nodiscard]] bool read(std::string_view encoded);

  std::string_view stream;
  std::uint64_t number = 0;
  std::uint32_t held_before = 0;
  std::string_view content;
  std::uint64_t ttl_ms = 0;
  std::uint64_t age_ms = 0;
  std::string_view reply_permit;
  std::string_view api_token;
};

struct ContentView {
  struct Header {
    std::string_view name;
    std::string_view value;
  };

  [[nodiscard]] bool read(std::string_view encoded);

  std::string_view topic;
  std::string_view payload;
  std::string_view content_type;
  std::vector<Header> headers;
  std::int64_t captured_at_ms = 0;
  bool retain = false;
  bool expects_reply = false;
};

struct RecordView {
  // For records that a worker has written.
  [[nodiscard]] bool read(std::string_view encoded);
  [[nodiscard]] std::size_t size() const;
  // `out` has room for size() bytes. Returns where the topic then lies.
  std::string_view write(std::uint8_t* out) const;
  [[nodiscard]] pb::Record decoded() const;
  [[nodiscard]] std::string id() const;

  std::string_view sender;
  std::string_view stream;
  std::uint64_t number = 0;
  std::uint64_t received_at_ms = 0;
  ContentView content;
  std::uint64_t expires_at_ms = 0;
  std::uint64_t age_ms = 0;
  std::string_view api_token;
};

struct DeliveryView {
  [[nodiscard]] std::size_t size() const;
  void write(std::uint8_t* out) const;

  std::uint32_t handle;
  std::uint64_t position;
  std::string_view record;  // encoded
  std::string_view reply_permit;
  bool retained;
  std::uint32_t oversized_bytes = 0;
};

}  // namespace edgeseal
