#include "crypto/vault.hpp"

#include "contract/constants.hpp"
#include "crypto/vault_format.hpp"

namespace edgeseal::crypto {
namespace {

using namespace vault_format;

constexpr std::size_t kCachedCiphers = 1024;

}  // namespace

Vault::Vault(const std::vector<Key>& file_keys)
    : ring(file_keys), salt_(random_bytes(kCounterOffset - kSaltOffset)) {}

std::string Vault::seal(Place place, std::string_view plaintext) {
  std::string sealed;
  sealed.reserve(kHeaderBytes + plaintext.size() + Aead::kTagBytes);
  sealed.append(1, contract::kVaultVersion).append(ring.current().id()).append(salt_);
  append_number(sealed, counter_++);
  cipher_for(ring.current(), sealed)
      .seal(sealed, nonce_of(sealed), associated_data(sealed, place.key, place.field), plaintext);
  return sealed;
}

const MasterKey* Vault::key_of(Place place, std::string_view sealed) const {
  if (sealed.size() < kHeaderBytes || sealed.front() != contract::kVaultVersion) return nullptr;
  return ring.find(sealed.substr(kKeyIdOffset, MasterKey::kIdBytes), place);
}

std::optional<std::string> Vault::open(Place place, std::string_view sealed) {
  const MasterKey* key = key_of(place, sealed);
  if (key == nullptr) return std::nullopt;
  const std::string_view header = sealed.substr(0, kHeaderBytes);
  return cipher_for(*key, header)
      .open(nonce_of(header), associated_data(header, place.key, place.field), sealed.substr(kHeaderBytes));
}

Aead& Vault::cipher_for(const MasterKey& key, std::string_view header) {
  const std::string_view name = header.substr(kKeyIdOffset, kCounterOffset - kKeyIdOffset);
  if (const auto found = ciphers_.find(name); found != ciphers_.end()) return found->second;
  if (ciphers_.size() >= kCachedCiphers) ciphers_.clear();
  const Key subkey = key.derive(contract::kVaultKeyLabel, name.substr(MasterKey::kIdBytes));
  return ciphers_.emplace(name, Aead(Aead::Algorithm::aes_256_gcm, subkey)).first->second;
}

}  // namespace edgeseal::crypto
