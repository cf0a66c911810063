// The writes of one partition since its last commit.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "contract/bytes.hpp"
#include "contract/messages.hpp"
#include "crypto/vault.hpp"
#include "redis/resp.hpp"
#include "store/keys.hpp"

namespace edgeseal {

// What commit.lua checks.
struct Lease {
  std::string token;
  std::uint64_t commits = 0;
};

// Every `key` passed in is one of `keys`, and is kept by reference.
class Transaction {
 public:
  Transaction(const PartitionKeys& keys, crypto::Vault& vault, Lease lease)
      : keys_(keys), vault_(vault), lease_(std::move(lease)) {}

  [[nodiscard]] const PartitionKeys& keys() const { return keys_; }
  [[nodiscard]] bool empty() const { return writes_.empty() && hashes_.empty(); }

  // The last put() or erase() of a field wins.
  void put(std::string_view key, std::string_view field, std::string_view plaintext);
  void put(std::string_view key, std::string_view field, const Message& value) {
    put(key, field, value.SerializeAsString());
  }
  void erase(std::string_view key, std::string_view field);

  // Any other command. These run first, in order.
  template <class... Arguments>
  void write(std::string_view command, std::string_view key, const Arguments&... arguments) {
    writes_.add(command, index_of(key), sizeof...(arguments), arguments...);
  }

  // The script call that applies all of it. It answers 1 on success; after anything else, the
  // partition's state in memory is ahead of Redis and must be thrown away.
  redis::Command take_commit(std::uint64_t lease_ms);

 private:
  using Fields = TextMap<std::optional<std::string>>;

  std::size_t index_of(std::string_view key);
  void write_fields(std::string_view key, const Fields& fields, bool erasing);

  const PartitionKeys& keys_;
  crypto::Vault& vault_;
  Lease lease_;
  std::vector<std::string_view> written_keys_{keys_.lease, keys_.state};
  redis::Command writes_ = redis::Command::routed_by("");
  std::map<std::string_view, Fields> hashes_;
};

}  // namespace edgeseal
