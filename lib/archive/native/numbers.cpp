#include "numbers.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <charconv>
#include <cmath>

namespace edgeseal::archive {
namespace {

constexpr std::size_t kMostFields = 256;
constexpr std::size_t kMostNameBytes = 256;
// A longer array is a waveform or an image, and would crowd the readings out.
constexpr std::size_t kMostElements = 32;
// The parser recurses.
constexpr std::size_t kMostDepth = 64;
// No sum of these overflows.
constexpr double kLargest = 1e290;

}  // namespace

std::span<const Numbers::Field> Numbers::of(std::string_view payload) {
  levels_.clear();
  path_.clear();
  count_ = 0;
  rapidjson::MemoryStream bytes(payload.data(), payload.size());
  rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> text(bytes);
  // RapidJSON's own conversion is not exact, and it takes a zero byte for the end.
  const bool json = !reader_.Parse<rapidjson::kParseNumbersAsStringsFlag>(text, *this).IsError() &&
                    bytes.Tell() == payload.size();
  return std::span(fields_).first(json ? count_ : 0);
}

bool Numbers::name_next() {
  if (levels_.empty()) return true;
  Level& level = levels_.back();
  if (level.ignored || (level.array && level.elements == kMostElements)) return false;
  if (level.array) {
    path_.resize(level.name_starts);
    path_.append(std::to_string(level.elements++));
  }
  return path_.size() <= kMostNameBytes;
}

bool Numbers::Default() {
  name_next();
  return true;
}

bool Numbers::Bool(bool value) {
  if (name_next()) add(value ? 1 : 0);
  return true;
}

bool Numbers::RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
  double value = 0;
  if (name_next() && std::from_chars(text, text + size, value).ec == std::errc() &&
      std::abs(value) <= kLargest)
    add(value);
  return true;
}

bool Numbers::Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
  path_.resize(levels_.back().name_starts);
  path_.append(text, size);
  return true;
}

bool Numbers::enter(bool array) {
  const bool ignored = !name_next();
  if (!levels_.empty()) path_.push_back('.');
  levels_.push_back({path_.size(), array, ignored});
  return levels_.size() <= kMostDepth;
}

bool Numbers::leave() {
  levels_.pop_back();
  return true;
}

void Numbers::add(double value) {
  if (count_ == kMostFields) return;
  if (count_ == fields_.size()) fields_.emplace_back();
  Field& field = fields_[count_++];
  field.name.assign(path_.empty() ? std::string_view("value") : path_);
  field.value = value;
}

}  // namespace edgeseal::archive
