#include "contract/topics.hpp"

#include <algorithm>

namespace edgeseal {
namespace {

bool is_control(char byte) { return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f; }
bool is_wildcard(char byte) { return byte == '+' || byte == '#'; }

}  // namespace

bool valid_topic(std::string_view topic) {
  return !topic.empty() && std::none_of(topic.begin(), topic.end(),
                                        [](char byte) { return is_control(byte) || is_wildcard(byte); });
}

bool valid_filter(std::string_view filter) {
  for (Levels levels(filter); !levels.done();) {
    const std::string_view level = levels.next();
    if (level.size() > 1 && std::any_of(level.begin(), level.end(), is_wildcard)) return false;
    if (level == "#" && !levels.done()) return false;
  }
  return !filter.empty() && std::none_of(filter.begin(), filter.end(), is_control);
}

bool covers(std::string_view filter, std::string_view other) {
  if (other.starts_with('$') && !filter.empty() && is_wildcard(filter.front())) return false;
  Levels wanted(other);
  for (Levels levels(filter); !levels.done();) {
    const std::string_view level = levels.next();
    if (level == "#") return true;
    if (wanted.done()) return false;
    const std::string_view against = wanted.next();
    if (against == "#" || (level != "+" && level != against)) return false;
  }
  return wanted.done();
}

}  // namespace edgeseal
