#include "select.hpp"

#include <algorithm>

#include "chunk.hpp"

namespace edgeseal::archive {

Selected select(std::span<const std::string_view> chunks, Wanted wanted, const Window& window) {
  const auto precedes = [&](EntryId a, EntryId b) { return window.newest_first ? b < a : a < b; };
  const auto in_order = [&](const Message* a, const Message* b) {
    return a->entry == b->entry ? a->index < b->index : precedes(a->entry, b->entry);
  };

  Messages messages;
  for (const std::string_view chunk : chunks) {
    const auto before = static_cast<std::ptrdiff_t>(messages.items.size());
    read_chunk(messages, chunk);
    const auto unwanted = [&](const Message& it) {
      return precedes(it.entry, window.from) || !wanted.has(it);
    };
    messages.items.erase(std::remove_if(messages.items.begin() + before, messages.items.end(), unwanted),
                         messages.items.end());
  }
  std::vector<const Message*> found;
  found.reserve(messages.items.size());
  for (const Message& message : messages.items) found.push_back(&message);

  // Only the window need be sorted.
  if (found.size() > window.messages) {
    const auto edge = found.begin() + static_cast<std::ptrdiff_t>(window.messages);
    std::nth_element(found.begin(), edge, found.end(), in_order);
    std::erase_if(found, [&, last = (*edge)->entry](const Message* it) { return precedes(last, it->entry); });
  }
  std::sort(found.begin(), found.end(), in_order);

  Selected selected;
  std::size_t taken = 0;
  for (; taken < found.size(); ++taken) {
    const Message& message = *found[taken];
    if (taken > 0 && selected.records.size() >= window.bytes && found[taken - 1]->entry != message.entry)
      break;
    write_record(selected.records, message);
    for (const std::uint64_t number : {message.entry.time_ms, message.entry.sequence, message.index,
                                       std::uint64_t{selected.records.size()}})
      selected.places.push_back(static_cast<double>(number));
  }
  selected.whole = taken == messages.items.size();
  return selected;
}

}  // namespace edgeseal::archive
