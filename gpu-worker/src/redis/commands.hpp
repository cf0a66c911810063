// The store's requests as Redis commands, and the replies as their answers. proto/redis/ has the scripts.
#pragma once

#include <functional>

#include "redis/endpoint.hpp"
#include "redis/resp.hpp"
#include "store/requests.hpp"

namespace edgeseal::redis {

struct Encoded {
  Command command;
  // Throws Error if the reply has another shape.
  std::function<store::Answer(const Reply&, const Address& node)> decode;
};

Encoded encode(const store::Request& request);

// From the id of a stream's entry.
LogPosition position_of(std::string_view id);

// From the reply to an XREAD of these streams.
std::vector<store::StreamNews> decode_news(const Reply& streams, const std::vector<store::StreamRead>& reads);

}  // namespace edgeseal::redis
