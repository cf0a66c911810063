#include "crypto/vault.hpp"

#include <openssl/crypto.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <stdexcept>

#include "contract/constants.hpp"

namespace edgeseal::crypto {
namespace {

constexpr std::size_t kSaltOffset = 9;
constexpr std::size_t kCounterOffset = 25;
constexpr std::size_t kHeaderBytes = 33;
constexpr std::size_t kCachedCiphers = 1024;

std::string bind_to_place(std::string_view header, Place place) {
  std::string ad(header);
  for (const std::string_view part : {place.key, place.field}) {
    append_number(ad, static_cast<std::uint32_t>(part.size()));
    ad += part;
  }
  return ad;
}

Aead::Nonce nonce_of(std::string_view header) {
  Aead::Nonce nonce{};
  write_number(nonce.data(), read_number<std::uint64_t>(header, kCounterOffset));
  return nonce;
}

}  // namespace

Key read_master_key(const std::string& path) {
  // From here on, a core dump would put the key on disk.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::ifstream file(path);
  if (!file) {
    throw std::runtime_error("cannot read the master key from " + path + " as uid " +
                             std::to_string(getuid()) + ": " + std::strerror(errno));
  }
  std::string hex;
  file >> std::setw(256) >> hex >> std::ws;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const char* digits = hex.c_str() + (hex.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  Key key;
  std::size_t size = 0;
  const bool ok = OPENSSL_hexstr2buf_ex(key.data(), Key::kBytes, &size, digits, '\0') == 1;
  OPENSSL_cleanse(hex.data(), hex.size());
  if (!ok || size != Key::kBytes || !file.eof()) {
    throw std::runtime_error(path + " is not a master key, which is 64 hexadecimal digits");
  }
  return key;
}

Vault::Vault(const Key& master_key)
    : master_key_(master_key),
      version_and_key_id_(1, contract::kVaultVersion),
      salt_(random_bytes(kCounterOffset - kSaltOffset)) {
  version_and_key_id_ += derive(contract::kMasterKeyIdLabel).view().substr(0, kSaltOffset - 1);
}

Key Vault::derive(std::string_view label, std::string_view salt) const {
  return Hkdf(salt, {master_key_.view()}, label).next();
}

std::string Vault::seal(Place place, std::string_view plaintext) {
  std::string sealed;
  sealed.reserve(kHeaderBytes + plaintext.size() + Aead::kTagBytes);
  sealed.append(version_and_key_id_).append(salt_);
  append_number(sealed, counter_++);
  cipher_for(salt_).seal(sealed, nonce_of(sealed), bind_to_place(sealed, place), plaintext);
  return sealed;
}

std::optional<std::string> Vault::open(Place place, std::string_view sealed) {
  if (sealed.size() < kHeaderBytes || !sealed.starts_with(version_and_key_id_)) return std::nullopt;
  const std::string_view header = sealed.substr(0, kHeaderBytes);
  return cipher_for(header.substr(kSaltOffset, kCounterOffset - kSaltOffset))
      .open(nonce_of(header), bind_to_place(header, place), sealed.substr(kHeaderBytes));
}

Aead& Vault::cipher_for(std::string_view salt) {
  if (const auto found = ciphers_.find(salt); found != ciphers_.end()) return found->second;
  if (ciphers_.size() >= kCachedCiphers) ciphers_.clear();
  return ciphers_.emplace(salt, Aead(Aead::Algorithm::aes_256_gcm, derive(contract::kVaultKeyLabel, salt)))
      .first->second;
}

}  // namespace edgeseal::crypto
