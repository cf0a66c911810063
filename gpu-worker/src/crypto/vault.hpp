// Seals what is kept in Redis under the master key. proto/README.md gives the format.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "contract/bytes.hpp"
#include "crypto/primitives.hpp"

namespace edgeseal::crypto {

// Where a value belongs: a key, and a hash field or stream entry id. It opens nowhere else.
struct Place {
  std::string_view key;
  std::string_view field;
};

// Also turns core dumps off. Throws, naming the path and the cause.
Key read_master_key(const std::string& path);

class Vault {
 public:
  explicit Vault(const Key& master_key);

  // A key for another purpose, the same at every start.
  [[nodiscard]] Key derive(std::string_view label, std::string_view salt = {}) const;

  std::string seal(Place place, std::string_view plaintext);
  std::optional<std::string> open(Place place, std::string_view sealed);

 private:
  Aead& cipher_for(std::string_view salt);

  Key master_key_;
  std::string version_and_key_id_;
  std::string salt_;
  std::uint64_t counter_ = 0;
  TextMap<Aead> ciphers_;
};

}  // namespace edgeseal::crypto
