#include "redis/commits.hpp"

#include <algorithm>

#include "store/keys.hpp"

namespace edgeseal::redis {
namespace {

// Lua's unpack() takes fewer than 8,000 values.
constexpr std::size_t kFieldsPerCommand = 2000;

// Stands in for a Command, to count what would be added to it.
struct Tally {
  std::size_t arguments = 0;
  std::size_t bytes = 0;

  template <class... Arguments>
  void add(const Arguments&... each) {
    constexpr std::size_t kFramingBytes = 32;
    arguments += sizeof...(each);
    bytes += ((kFramingBytes + size_of(each)) + ...);
  }

  static std::size_t size_of(std::string_view text) { return text.size(); }
  static std::size_t size_of(std::uint64_t /*number*/) { return 0; }
};

// One partition's part of the script's keys and arguments.
class Part {
 public:
  Part(const store::Commit& commit, std::vector<std::string_view>& all_keys)
      : commit_(commit), keys_(keys_of(commit.partition)), all_keys_(all_keys), first_key_(all_keys.size()) {
    all_keys.insert(all_keys.end(), {keys_.lease, keys_.state});
    add_writes(writes_);
    add_state(state_);
  }

  void add_to(Command& command) {
    std::uint64_t log_bytes = 0;
    for (const store::Commit::Entry& entry : commit_.log) log_bytes += entry.value.size();
    command.add(first_key_ + 1, commit_.token, commit_.commits,
                commit_.lease_ms ? std::to_string(*commit_.lease_ms) : "", log_bytes, writes_.arguments,
                state_.arguments);
    add_writes(command);
    add_state(command);
  }

  [[nodiscard]] std::size_t bytes() const {
    constexpr std::size_t kKeysAndHeaderBytes = 1024;
    return kKeysAndHeaderBytes + writes_.bytes + state_.bytes;
  }

 private:
  // From 1, as Lua counts. A key is listed at its first use.
  std::size_t index_of(std::string_view key) {
    for (std::size_t index = first_key_; index < all_keys_.size(); ++index) {
      if (all_keys_[index] == key) return index + 1;
    }
    all_keys_.push_back(key);
    return all_keys_.size();
  }

  void add_writes(auto& out) {
    // The entries first: Redis may refuse an id, and a script that fails keeps what it has written so far.
    for (const store::Commit::Entry& entry : commit_.log)
      out.add("XADD", index_of(keys_.log), 3, entry.id.text(), contract::keys::kEntryField, entry.value);
    for (const store::Commit::Hash& hash : commit_.hashes) add_hash(out, hash);
    for (const auto& [key, through] : commit_.trims) {
      if (through) {
        out.add("XTRIM", index_of(key), 2, "MINID",
                LogPosition{through->time_ms, through->sequence + 1}.text());
      } else {
        out.add("UNLINK", index_of(key), 0);
      }
    }
  }

  // Only the last command may empty the hash. While a slot moves, Redis takes a key that is gone to have
  // left, and would stop the script there with half of the commit written.
  void add_hash(auto& out, const store::Commit::Hash& hash) {
    const std::size_t key = index_of(hash.key);
    for (std::size_t i = 0; hash.key != keys_.state && i < hash.puts.size(); ++i) {
      if (i % kFieldsPerCommand == 0)
        out.add("HSET", key, 2 * std::min(hash.puts.size() - i, kFieldsPerCommand));
      out.add(hash.puts[i].first, hash.puts[i].second);
    }
    // The last field may never have been stored.
    if (hash.erasures.size() > kFieldsPerCommand) out.add("HSET", key, 2, hash.erasures.back(), "");
    for (std::size_t i = 0; i < hash.erasures.size(); ++i) {
      if (i % kFieldsPerCommand == 0)
        out.add("HDEL", key, std::min(hash.erasures.size() - i, kFieldsPerCommand));
      out.add(hash.erasures[i]);
    }
  }

  void add_state(auto& out) const {
    for (const store::Commit::Hash& hash : commit_.hashes) {
      if (hash.key != keys_.state) continue;
      for (const auto& [field, value] : hash.puts) out.add(field, value);
    }
  }

  const store::Commit& commit_;
  const PartitionKeys& keys_;
  std::vector<std::string_view>& all_keys_;
  const std::size_t first_key_;
  Tally writes_;
  Tally state_;
};

}  // namespace

Command encode_commits(std::span<const store::Commit* const> commits) {
  std::vector<std::string_view> keys;
  std::vector<Part> parts;
  parts.reserve(commits.size());
  std::size_t bytes = 0;
  for (const store::Commit* commit : commits) bytes += parts.emplace_back(*commit, keys).bytes();

  Command command = Command::script(contract::scripts::kCommit, keys.front(), keys.size());
  command.reserve(bytes);
  for (const std::string_view key : keys) command.add(key);
  for (Part& part : parts) part.add_to(command);
  return command;
}

store::Answer decode_commit(const Reply& reply, std::size_t nth) {
  const Reply result = reply[nth];
  if (!result.error().empty()) return store::Failure{std::string(result.error())};
  return store::Commit::Answer{result.integer() == 1};
}

}  // namespace edgeseal::redis
