#include "pack.hpp"

#include <algorithm>
#include <unordered_map>

#include "chunk.hpp"

namespace edgeseal::archive {
namespace {

// Larger chunks compress little better, and a short read must open a whole one.
constexpr std::size_t kChunkMessages = 2048;
constexpr std::size_t kChunkBytes = 256 << 10;

std::size_t plain_bytes(const Message& message) {
  return message.topic.size() + message.payload.size() + message.other_content.size() +
         message.other_record.size();
}

void widen(Range& range, std::int64_t ms) {
  range = {std::min(range.first_ms, ms), std::max(range.last_ms, ms)};
}

// A clock that is ahead must not keep a message the latest once the clock has been put right.
std::int64_t rank_ms(const Message& message) {
  const auto received_ms = static_cast<std::int64_t>(message.received_ms);
  if (!message.has_wrong_clock()) return std::min(message.captured_ms(), received_ms);
  return received_ms - static_cast<std::int64_t>(std::min(message.age_ms, message.received_ms));
}

}  // namespace

std::vector<Chunk> pack(const Messages& messages) {
  std::unordered_map<std::string_view, std::vector<const Message*>> senders;
  for (const Message& message : messages.items) senders[message.sender].push_back(&message);

  std::vector<Chunk> chunks;
  for (const auto& [sender, own] : senders) {
    for (std::span<const Message* const> left(own); !left.empty();) {
      Chunk& chunk = chunks.emplace_back();
      chunk.sender = sender;
      chunk.captured = {left.front()->captured_ms(), left.front()->captured_ms()};
      while (chunk.messages < std::min(left.size(), kChunkMessages) && chunk.plain_bytes < kChunkBytes) {
        const Message& message = *left[chunk.messages++];
        chunk.plain_bytes += plain_bytes(message);
        widen(chunk.captured, message.captured_ms());
      }
      chunk.data = write_chunk(left.first(chunk.messages));
      left = left.subspan(chunk.messages);
    }
  }
  return chunks;
}

std::vector<Topic> survey(const Messages& messages) {
  struct Seen {
    Topic topic;
    const Message* latest = nullptr;
  };
  using Name = std::pair<std::string_view, std::string_view>;
  const auto hash = [](const Name& name) {
    return std::hash<std::string_view>()(name.first) * 31 + std::hash<std::string_view>()(name.second);
  };
  std::unordered_map<Name, Seen, decltype(hash)> seen;
  auto last = seen.end();
  for (const Message& message : messages.items) {
    const std::pair name(message.sender, message.topic);
    if (last == seen.end() || last->first != name) last = seen.try_emplace(name).first;
    auto& [topic, latest] = last->second;
    topic.received_ms = std::max(topic.received_ms, message.received_ms);
    if (message.clears_retained()) continue;
    if (latest == nullptr || rank_ms(message) >= topic.rank_ms) {
      latest = &message;
      topic.rank_ms = rank_ms(message);
    }
    if (message.has_wrong_clock()) {
      topic.wrong_captured_ms = message.captured_ms();
      topic.wrong_received_ms = message.received_ms;
    } else if (topic.captured) {
      widen(*topic.captured, message.captured_ms());
    } else {
      topic.captured = {message.captured_ms(), message.captured_ms()};
    }
  }

  std::vector<Topic> topics;
  for (auto& [name, found] : seen) {
    std::tie(found.topic.sender, found.topic.topic) = name;
    if (found.latest != nullptr) write_record(found.topic.latest, *found.latest);
    topics.push_back(std::move(found.topic));
  }
  // So that it is always the same ones that are past a limit.
  std::sort(topics.begin(), topics.end(), [](const Topic& a, const Topic& b) { return a.topic < b.topic; });
  return topics;
}

}  // namespace edgeseal::archive
