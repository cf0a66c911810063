#include "redis/resp.hpp"

#include <hiredis/hiredis.h>
#include <openssl/sha.h>

#include <array>

#include "contract/bytes.hpp"

namespace edgeseal::redis {

Command Command::script(std::string_view source, std::string_view first_key, std::size_t key_count) {
  thread_local std::unordered_map<const char*, std::string> names;
  std::string& name = names[source.data()];
  if (name.empty()) {
    std::array<std::uint8_t, SHA_DIGEST_LENGTH> digest{};
    name = to_hex(text_of(SHA1(bytes_of(source), source.size(), digest.data()), digest.size()));
  }
  Command command(first_key);
  command.script_source_ = source;
  command.add("EVALSHA", name, key_count);
  return command;
}

void Command::add_one(std::string_view argument) {
  // Else a long argument would be copied again for the line end that follows it.
  constexpr std::size_t kLongBytes = 4096;
  const std::size_t needed = arguments_.size() + argument.size() + kLongBytes;
  if (argument.size() > kLongBytes && needed > arguments_.capacity()) arguments_.reserve(needed);
  arguments_.append("$")
      .append(std::to_string(argument.size()))
      .append("\r\n")
      .append(argument)
      .append("\r\n");
  ++count_;
}

void Command::encode(std::string& out) const {
  out.append("*").append(std::to_string(count_)).append("\r\n").append(arguments_);
}

bool Reply::nil() const { return reply_->type == REDIS_REPLY_NIL; }

std::string_view Reply::error() const {
  return reply_->type == REDIS_REPLY_ERROR ? std::string_view(reply_->str, reply_->len) : "";
}

std::string_view Reply::text() const {
  if (nil()) return "";
  if (reply_->type != REDIS_REPLY_STATUS) expect(REDIS_REPLY_STRING);
  return {reply_->str, reply_->len};
}

std::int64_t Reply::integer() const {
  expect(REDIS_REPLY_INTEGER);
  return reply_->integer;
}

std::size_t Reply::size() const {
  if (nil()) return 0;
  expect(REDIS_REPLY_ARRAY);
  return reply_->elements;
}

Reply Reply::operator[](std::size_t index) const {
  if (index >= size()) throw Error("a reply was shorter than expected");
  return Reply({reply_, reply_->element[index]});
}

void Reply::expect(int type) const {
  if (reply_->type == type) return;
  throw Error(error().empty() ? "a reply was not of the expected type" : std::string(error()));
}

std::string_view info_field(std::string_view info, std::string_view name) {
  const std::string label = '\n' + std::string(name) + ':';
  const std::size_t start = info.find(label);
  if (start == std::string_view::npos) return "";
  info.remove_prefix(start + label.size());
  return info.substr(0, info.find('\r'));
}

}  // namespace edgeseal::redis
