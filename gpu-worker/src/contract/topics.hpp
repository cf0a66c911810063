// Topics and filters in MQTT's syntax. proto/vectors/topics.json holds this and the SDK to the same rules.
#pragma once

#include <string_view>

namespace edgeseal {

// Walks the levels of a topic or filter.
class Levels {
 public:
  explicit Levels(std::string_view text) : rest_(text) {}
  [[nodiscard]] bool done() const { return done_; }

  std::string_view next() {
    const std::size_t slash = rest_.find('/');
    const std::string_view level = rest_.substr(0, slash);
    done_ = slash == std::string_view::npos;
    rest_.remove_prefix(done_ ? rest_.size() : slash + 1);
    return level;
  }

 private:
  std::string_view rest_;
  bool done_ = false;
};

// Protobuf has already checked that the text is UTF-8.
bool valid_topic(std::string_view topic);
bool valid_filter(std::string_view filter);

// Whether `filter` matches every topic that `other` does. `other` may be a plain topic.
bool covers(std::string_view filter, std::string_view other);

}  // namespace edgeseal
