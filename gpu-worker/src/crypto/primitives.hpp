// The OpenSSL calls behind the handshake and the vault.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_cipher_ctx_st;
struct evp_pkey_st;

namespace edgeseal::crypto {

// 32 bytes that are wiped when they go.
class Key {
 public:
  static constexpr std::size_t kBytes = 32;

  Key() = default;
  explicit Key(std::string_view bytes);
  Key(const Key&) = default;
  Key& operator=(const Key&) = default;
  ~Key();

  std::uint8_t* data() { return bytes_.data(); }
  [[nodiscard]] const std::uint8_t* data() const { return bytes_.data(); }
  [[nodiscard]] std::string_view view() const;

 private:
  std::array<std::uint8_t, kBytes> bytes_{};
};

using Parts = std::initializer_list<std::string_view>;

std::string random_bytes(std::size_t size);
Key random_key();
Key sha256(Parts parts);
Key hmac(std::string_view key, Parts parts);
bool equal_in_constant_time(std::string_view a, std::string_view b);

// HKDF-SHA-256 (RFC 5869), a block at a time.
class Hkdf {
 public:
  Hkdf(std::string_view salt, Parts key, std::string_view info) : key_(hmac(salt, key)), info_(info) {}
  Key next();

 private:
  Key key_;
  std::string_view info_;
  Key block_;
  char count_ = 0;
};

class X25519 {
 public:
  explicit X25519(const Key& private_key);
  [[nodiscard]] Key public_key() const;
  // Nothing if the other key is one of the few that give no secret.
  [[nodiscard]] std::optional<Key> agree(const Key& other_public_key) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

class Aead {
 public:
  enum class Algorithm { aes_256_gcm, chacha20_poly1305 };
  using Nonce = std::array<std::uint8_t, 12>;
  static constexpr std::size_t kTagBytes = 16;

  Aead(Algorithm algorithm, const Key& key);
  // Appends the ciphertext and the tag to `out`.
  void seal(std::string& out, const Nonce& nonce, std::string_view ad, std::string_view plaintext);
  std::optional<std::string> open(const Nonce& nonce, std::string_view ad, std::string_view sealed);

 private:
  void transform(std::uint8_t* out, bool sealing, const Nonce& nonce, std::string_view ad,
                 std::string_view in);

  std::shared_ptr<evp_cipher_ctx_st> context_;
};

}  // namespace edgeseal::crypto
