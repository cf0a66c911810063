// One Redis node in memory, which answers requests as the scripts in proto/redis/ do.
// A copy is a snapshot: it shares the entries of streams, which never change.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store/requests.hpp"

namespace edgeseal::store {

class Model {
 public:
  using Hash = std::map<std::string, std::string, std::less<>>;

  // `name` is what a Survey gives as the node.
  explicit Model(std::string name = "model") : name_(std::move(name)) {}

  // No one listens to a Publish.
  Answer run(const Request& request);
  // Leases and the roll lapse by this clock, and append() takes its ids from it.
  void set_time(std::uint64_t wall_ms) { now_ms_ = wall_ms; }

  // What gateways and the console do: XADD with the id `*`, HSET, HDEL, HGET, HGETALL and XREAD.
  LogPosition append(std::string_view key, std::string value);
  void put(std::string_view key, std::string_view field, std::string value);
  void erase(std::string_view key, std::string_view field);
  [[nodiscard]] std::string get(std::string_view key, std::string_view field) const;
  [[nodiscard]] const Hash& hash(std::string_view key) const;
  [[nodiscard]] std::optional<StreamNews> read(const StreamRead& read, std::size_t count) const;

  // Flips a bit of a stream's last entry, as a bad disk would.
  void damage_last_entry(std::string_view key);

  // Zero is no limit.
  void set_limit(std::uint64_t bytes) { limit_bytes_ = bytes; }
  [[nodiscard]] std::uint64_t limit_bytes() const { return limit_bytes_; }
  // The bytes of every field and entry, and kItemBytes more for each.
  [[nodiscard]] std::uint64_t used_bytes() const { return used_bytes_; }
  // Redis then refuses a plain write. append() and put() do not check, so their caller must.
  [[nodiscard]] bool full() const { return limit_bytes_ != 0 && used_bytes_ > limit_bytes_; }

  static constexpr std::uint64_t kItemBytes = 64;

 private:
  struct Entry {
    LogPosition id;
    std::shared_ptr<const std::string> value;
  };
  struct Stream {
    std::deque<Entry> entries;
    LogPosition last_id;
  };
  struct Lease {
    std::string token;
    std::uint64_t until_ms = 0;
  };

  Answer answer(const Acquire& request);
  Answer answer(const Commit& request);
  Answer answer(const SwapClient& request);
  Answer answer(const TakeSeat& request);
  Answer answer(const TrimLog& request);
  Answer answer(const Get& request) const;
  Answer answer(const Exists& request) const;
  Answer answer(const Erase& request);
  Answer answer(const Scan& request) const;
  Answer answer(const ReadLog& request) const;
  Answer answer(const LastIds& request) const;
  Answer answer(const Survey& request);
  Answer answer(const Measure& request) const;
  Answer answer(const RollCall& request);
  Answer answer(const CreateFormat& request);
  static Answer answer(const Publish& request);

  std::string lease_holder(std::uint32_t partition);
  [[nodiscard]] std::uint64_t number(std::string_view key, std::string_view field) const;
  Stream& stream(std::string_view key);
  void add(Stream& stream, LogPosition id, std::string value);
  void remove_oldest(Stream& stream);
  void trim(const Commit::Trim& trim);

  std::string name_;
  std::uint64_t now_ms_ = 0;
  std::uint64_t limit_bytes_ = 0;
  std::uint64_t used_bytes_ = 0;
  std::map<std::string, Hash, std::less<>> hashes_;
  std::map<std::string, Stream, std::less<>> streams_;
  std::map<std::uint32_t, Lease> leases_;
  std::map<std::string, std::uint64_t> roll_;  // when each worker lapses
};

}  // namespace edgeseal::store
