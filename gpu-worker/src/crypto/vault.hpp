// Seals what is kept in Redis under the master key. proto/README.md gives the format.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "contract/bytes.hpp"
#include "crypto/key_ring.hpp"

namespace edgeseal::crypto {

class Vault {
 public:
  explicit Vault(const std::vector<Key>& file_keys);
  explicit Vault(const Key& master_key) : Vault(std::vector{master_key}) {}

  std::string seal(Place place, std::string_view plaintext);
  std::optional<std::string> open(Place place, std::string_view sealed);
  // The key that a value's header names, if it may open a value in that place.
  [[nodiscard]] const MasterKey* key_of(Place place, std::string_view sealed) const;

  KeyRing ring;

 private:
  Aead& cipher_for(const MasterKey& key, std::string_view header);

  std::string salt_;
  std::uint64_t counter_ = 0;
  TextMap<Aead> ciphers_;  // by the key's id and the salt
};

}  // namespace edgeseal::crypto
