// Puts the messages of many senders' chunks back in the log's order.
#pragma once

#include <span>

#include "wanted.hpp"

namespace edgeseal::archive {

struct Window {
  // The first entry that may be taken. With `newest_first`, the others are older.
  EntryId from;
  bool newest_first = false;
  // The selection ends with the entry that reaches `bytes`, or that goes beyond `messages`.
  std::size_t messages = 0;
  std::size_t bytes = 0;
};

struct Selected {
  // Records, one after another.
  std::string records;
  // For each: its entry's time and sequence, its index there, and where it ends in `records`.
  std::vector<double> places;
  // The window left none out.
  bool whole = true;
};

Selected select(std::span<const std::string_view> chunks, Wanted wanted, const Window& window);

}  // namespace edgeseal::archive
