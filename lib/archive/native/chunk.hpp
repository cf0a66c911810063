// A chunk is some of one sender's messages, in columns, compressed. proto/README.md gives the layout.
#pragma once

#include <span>

#include "message.hpp"

namespace edgeseal::archive {

// The messages must be of one sender and in order, and there must be at least one.
std::string write_chunk(std::span<const Message* const> messages);
void read_chunk(Messages& messages, std::string_view chunk);

}  // namespace edgeseal::archive
