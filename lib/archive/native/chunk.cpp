#include "chunk.hpp"

#include <unordered_map>

#include "compress.hpp"
#include "varint.hpp"

namespace edgeseal::archive {
namespace {

// Each number is stored as its difference from a guess. `visit` gets each column's field and its guess, which
// may use the message before and the columns above.
template <typename Visit>
void number_columns(Visit visit) {
  using Of = const Message&;
  visit(
      [](auto& it) -> auto& { return it.entry.time_ms; }, [](Of, Of last) { return last.entry.time_ms; });
  visit(
      [](auto& it) -> auto& { return it.entry.sequence; }, [](Of, Of last) { return last.entry.sequence; });
  visit(
      [](auto& it) -> auto& { return it.index; },
      [](Of it, Of last) { return it.entry == last.entry ? last.index + 1 : 0; });
  visit(
      [](auto& it) -> auto& { return it.number; }, [](Of, Of last) { return last.number + 1; });
  visit(
      [](auto& it) -> auto& { return it.received_ms; }, [](Of it, Of) { return it.entry.time_ms; });
  visit(
      [](auto& it) -> auto& { return it.captured; }, [](Of, Of last) { return last.captured; });
  visit(
      [](auto& it) -> auto& { return it.age_ms; }, [](Of, Of last) { return last.age_ms; });
  visit(
      [](auto& it) -> auto& { return it.expires_ms; }, [](Of, Of last) { return last.expires_ms; });
}

// These repeat, so each value is spelt out once and then goes by its number.
constexpr std::string_view Message::*kTextColumns[] = {&Message::sender, &Message::stream, &Message::topic,
                                                       &Message::other_content, &Message::other_record};

void write_texts(std::string& out, std::span<const Message* const> messages,
                 std::string_view Message::*column) {
  std::unordered_map<std::string_view, std::size_t> numbers;
  auto last = numbers.end();
  for (const Message* message : messages) {
    const std::string_view text = message->*column;
    bool added = false;
    if (numbers.empty() || last->first != text)
      std::tie(last, added) = numbers.try_emplace(text, numbers.size());
    put_number(out, added ? 0 : last->second + 1);
    if (added) put_bytes(out, text);
  }
}

void read_texts(Reader& in, std::span<Message> messages, std::string_view Message::*column) {
  std::vector<std::string_view> texts;
  for (Message& message : messages) {
    const std::uint64_t number = in.number();
    message.*column = number == 0 ? texts.emplace_back(in.bytes()) : texts.at(number - 1);
  }
}

constexpr Message kBeforeFirst{};
// The time of the last entry. It is outside the compression, so that it can be checked against the sealed
// place.
constexpr unsigned kHeaderBytes = 6;

}  // namespace

std::string write_chunk(std::span<const Message* const> messages) {
  std::string columns;
  put_number(columns, messages.size());
  number_columns([&](auto field, auto guess) {
    const Message* last = &kBeforeFirst;
    for (const Message* message : messages) {
      put_number(columns, difference(field(*message), guess(*message, *last)));
      last = message;
    }
  });
  for (const auto column : kTextColumns) write_texts(columns, messages, column);
  std::string payloads;
  for (const Message* message : messages) {
    put_number(columns, message->payload.size());
    payloads.append(message->payload);
  }
  std::string chunk;
  for (unsigned byte = 0; byte < kHeaderBytes; ++byte)
    chunk.push_back(static_cast<char>(messages.back()->entry.time_ms >> (8 * byte)));
  return chunk.append(compress({columns, payloads}));
}

void read_chunk(Messages& messages, std::string_view chunk) {
  Reader outer(chunk);
  std::uint64_t last_ms = 0;
  for (unsigned byte = 0; byte < kHeaderBytes; ++byte)
    last_ms |= std::uint64_t{static_cast<std::uint8_t>(outer.take(1).front())} << (8 * byte);
  Reader in(messages.storage.emplace_back(decompress(outer.rest())));
  const std::uint64_t count = in.number();
  // Each message takes at least a byte in each of its 14 columns.
  if (count > in.rest().size() / 14) throw std::runtime_error("stored data is cut short");
  messages.items.resize(messages.items.size() + count);
  const std::span<Message> added = std::span(messages.items).last(count);
  number_columns([&](auto field, auto guess) {
    const Message* last = &kBeforeFirst;
    for (Message& message : added) {
      field(message) = add_difference(guess(message, *last), in.number());
      last = &message;
    }
  });
  for (const auto column : kTextColumns) read_texts(in, added, column);
  Reader sizes = in;
  for (std::uint64_t i = 0; i < count; ++i) in.number();
  for (Message& message : added) {
    message.payload = in.take(sizes.number());
    if (message.entry.time_ms > last_ms) throw std::runtime_error("a chunk has a message from after its end");
  }
}

}  // namespace edgeseal::archive
