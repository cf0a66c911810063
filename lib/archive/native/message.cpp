#include "message.hpp"

#include <algorithm>

#include "contract.hpp"
#include "varint.hpp"

namespace edgeseal::archive {
namespace {

constexpr std::int64_t kYear1Ms = -62'135'596'800'000;
constexpr std::int64_t kLastDayOf9999Ms = 253'402'214'400'000;

enum WireType : unsigned { kNumber = 0, kFixed64 = 1, kBytes = 2, kGroup = 3, kGroupEnd = 4, kFixed32 = 5 };

constexpr std::uint64_t number_tag(unsigned field) { return std::uint64_t{field} << 3 | kNumber; }
constexpr std::uint64_t bytes_tag(unsigned field) { return std::uint64_t{field} << 3 | kBytes; }

void skip(Reader& in, std::uint64_t tag) {
  for (int groups = 0;; tag = in.number()) {
    const unsigned type = tag & 7;
    if (type == kNumber) in.number();
    if (type == kBytes) in.bytes();
    if (type == kFixed64 || type == kFixed32) in.take(type == kFixed64 ? 8 : 4);
    groups += static_cast<int>(type == kGroup) - static_cast<int>(type == kGroupEnd);
    if (groups <= 0) return;
  }
}

// Offers each field's tag to `take`. Returns those that it did not take, which are appended to `spare`.
template <typename Take>
std::string_view read_fields(std::string_view encoded, std::string& spare, Take take) {
  const std::size_t start = spare.size();
  for (Reader in(encoded); !in.done();) {
    const std::string_view from_tag = in.rest();
    const std::uint64_t tag = in.number();
    if (take(tag, in)) continue;
    skip(in, tag);
    spare.append(from_tag.substr(0, from_tag.size() - in.rest().size()));
  }
  return std::string_view(spare).substr(start);
}

void read_record(Message& message, std::string_view record, std::string& spare) {
  std::string_view content;
  message.other_record = read_fields(record, spare, [&](std::uint64_t tag, Reader& in) {
    switch (tag) {
      case bytes_tag(field::sender):
        message.sender = in.bytes();
        return true;
      case bytes_tag(field::stream):
        message.stream = in.bytes();
        return true;
      case number_tag(field::number):
        message.number = in.number();
        return true;
      case number_tag(field::received_at_ms):
        message.received_ms = in.number();
        return true;
      case bytes_tag(field::content):
        content = in.bytes();
        return true;
      case number_tag(field::expires_at_ms):
        message.expires_ms = in.number();
        return true;
      case number_tag(field::age_ms):
        message.age_ms = in.number();
        return true;
      default:
        return false;
    }
  });
  message.other_content = read_fields(content, spare, [&](std::uint64_t tag, Reader& in) {
    switch (tag) {
      case bytes_tag(field::topic):
        message.topic = in.bytes();
        return true;
      case bytes_tag(field::payload):
        message.payload = in.bytes();
        return true;
      case number_tag(field::captured_at_ms):
        message.captured = in.number();
        return true;
      default:
        return false;
    }
  });
}

void write_field(std::string& out, unsigned field, std::uint64_t value) {
  if (value == 0) return;
  put_number(out, number_tag(field));
  put_number(out, value);
}

void write_field(std::string& out, unsigned field, std::string_view value) {
  if (value.empty()) return;
  put_number(out, bytes_tag(field));
  put_bytes(out, value);
}

}  // namespace

std::int64_t Message::captured_ms() const {
  return std::clamp(static_cast<std::int64_t>(captured), kYear1Ms, kLastDayOf9999Ms);
}

bool Message::has_wrong_clock() const {
  // The allowance is more than any error of time zone.
  return captured_ms() < kEarliestCaptureMs ||
         captured_ms() - kCaptureAheadMs > static_cast<std::int64_t>(received_ms);
}

bool Message::clears_retained() const {
  if (!payload.empty()) return false;
  bool retain = false;
  std::string spare;
  read_fields(other_content, spare, [&](std::uint64_t tag, Reader& in) {
    if (tag == number_tag(field::retain)) retain = in.number() != 0;
    return tag == number_tag(field::retain);
  });
  return retain;
}

void read_entry(Messages& messages, EntryId entry, std::string_view batch) {
  std::string& spare = messages.storage.emplace_back();
  // It must never move, and can get no more than the batch holds.
  spare.reserve(batch.size());
  std::uint64_t index = 0;
  for (Reader in(batch); !in.done();) {
    const std::uint64_t tag = in.number();
    if (tag != bytes_tag(field::records)) {
      skip(in, tag);
      continue;
    }
    Message& message = messages.items.emplace_back();
    message.entry = entry;
    message.index = index++;
    read_record(message, in.bytes(), spare);
  }
}

void write_record(std::string& out, const Message& message) {
  thread_local std::string content;
  content.clear();
  write_field(content, field::topic, message.topic);
  write_field(content, field::payload, message.payload);
  write_field(content, field::captured_at_ms, message.captured);
  content.append(message.other_content);

  write_field(out, field::sender, message.sender);
  write_field(out, field::stream, message.stream);
  write_field(out, field::number, message.number);
  write_field(out, field::received_at_ms, message.received_ms);
  write_field(out, field::content, content);
  write_field(out, field::expires_at_ms, message.expires_ms);
  write_field(out, field::age_ms, message.age_ms);
  out.append(message.other_record);
}

}  // namespace edgeseal::archive
