// Sorts messages into chunks by sender, and notes what each topic has had.
#pragma once

#include <optional>

#include "message.hpp"

namespace edgeseal::archive {

struct Range {
  std::int64_t first_ms;
  std::int64_t last_ms;
};

struct Chunk {
  std::string sender;
  std::string data;
  std::size_t messages = 0;
  std::size_t plain_bytes = 0;
  Range captured{};
};

struct Topic {
  std::string sender;
  std::string topic;
  std::uint64_t received_ms = 0;
  // The Record with the highest rank. It is empty if the topic was only cleared.
  std::string latest;
  // When that was captured, as far as can be believed.
  std::int64_t rank_ms = 0;
  // Of the messages whose clocks are believable.
  std::optional<Range> captured;
  // The last of the others.
  std::optional<std::int64_t> wrong_captured_ms;
  std::uint64_t wrong_received_ms = 0;
};

// Each sender's messages must be in the log's order.
std::vector<Chunk> pack(const Messages& messages);
std::vector<Topic> survey(const Messages& messages);

}  // namespace edgeseal::archive
