#include "store/transaction.hpp"

#include <algorithm>

namespace edgeseal {
namespace {

// Lua's unpack() takes fewer than 8,000 values.
constexpr std::size_t kFieldsPerCommand = 2000;

}  // namespace

void Transaction::put(std::string_view key, std::string_view field, std::string_view plaintext) {
  hashes_[key].insert_or_assign(std::string(field), vault_.seal({key, field}, plaintext));
}

void Transaction::erase(std::string_view key, std::string_view field) {
  hashes_[key].insert_or_assign(std::string(field), std::nullopt);
}

redis::Command Transaction::take_commit(std::uint64_t lease_ms) {
  for (const auto& [key, fields] : hashes_) {
    write_fields(key, fields, true);
    write_fields(key, fields, false);
  }
  auto command = redis::Command::script(contract::scripts::kCommit, keys_.lease, written_keys_.size());
  for (const std::string_view key : written_keys_) command.add(key);
  command.add(lease_.token, lease_.commits++, lease_ms).add_arguments_of(writes_);

  written_keys_.resize(2);
  writes_ = redis::Command::routed_by("");
  hashes_.clear();
  return command;
}

// From 1, as Lua counts.
std::size_t Transaction::index_of(std::string_view key) {
  const auto found = std::find(written_keys_.begin(), written_keys_.end(), key);
  if (found != written_keys_.end()) return found - written_keys_.begin() + 1;
  written_keys_.push_back(key);
  return written_keys_.size();
}

void Transaction::write_fields(std::string_view key, const Fields& fields, bool erasing) {
  const auto chosen = [&](const auto& entry) { return entry.second.has_value() != erasing; };
  std::size_t left = std::count_if(fields.begin(), fields.end(), chosen);
  std::size_t room = 0;
  for (const auto& entry : fields) {
    if (!chosen(entry)) continue;
    if (room == 0) {
      room = std::min(left, kFieldsPerCommand);
      left -= room;
      writes_.add(erasing ? "HDEL" : "HSET", index_of(key), erasing ? room : 2 * room);
    }
    --room;
    writes_.add(entry.first);
    if (const auto& value = entry.second) writes_.add(*value);
  }
}

}  // namespace edgeseal
