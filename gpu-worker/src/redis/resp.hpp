// Commands and replies.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct redisReply;

namespace edgeseal::redis {

// Redis is unreachable, or answered with an error or in the wrong shape. A write may or may not have
// happened.
class Error : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Command {
 public:
  // `key` picks the node of a cluster, and is not sent unless it is among the arguments too.
  static Command routed_by(std::string_view key) { return Command(key); }

  // For the usual command, whose first argument is its key.
  template <class... Arguments>
  Command(std::string_view name, std::string_view key, const Arguments&... arguments) : key_(key) {
    add(name, key, arguments...);
  }

  // The caller adds `key_count` keys, then the arguments. `source` must outlive the command.
  static Command script(std::string_view source, std::string_view first_key, std::size_t key_count);

  template <class... Arguments>
  Command& add(const Arguments&... arguments) {
    (add_one(arguments), ...);
    return *this;
  }
  void reserve(std::size_t bytes) { arguments_.reserve(bytes); }

  void encode(std::string& out) const;
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::string_view script_source() const { return script_source_; }

 private:
  explicit Command(std::string_view key) : key_(key) {}
  void add_one(std::string_view argument);
  void add_one(std::uint64_t number) { add_one(std::to_string(number)); }

  std::string key_;
  std::string_view script_source_;
  std::string arguments_;
  std::size_t count_ = 0;
};

// Any part of a reply keeps the whole alive. Asking for the wrong type throws Error.
class Reply {
 public:
  explicit Reply(std::shared_ptr<const redisReply> reply) : reply_(std::move(reply)) {}

  [[nodiscard]] bool nil() const;
  [[nodiscard]] std::string_view error() const;  // empty if it is not one
  [[nodiscard]] std::string_view text() const;   // empty for nil
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::size_t size() const;  // zero for nil
  Reply operator[](std::size_t index) const;

 private:
  void expect(int type) const;

  std::shared_ptr<const redisReply> reply_;
};

// The value of one line of INFO, or nothing.
std::string_view info_field(std::string_view info, std::string_view name);

}  // namespace edgeseal::redis
