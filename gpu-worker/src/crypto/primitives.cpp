#include "crypto/primitives.hpp"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <stdexcept>

#include "contract/bytes.hpp"

namespace edgeseal::crypto {
namespace {

void check(bool ok) {
  if (!ok) throw std::runtime_error(std::string("OpenSSL: ") + ERR_error_string(ERR_get_error(), nullptr));
}

template <class Handle>
std::shared_ptr<Handle> own(Handle* handle, void (*release)(Handle*)) {
  check(handle != nullptr);
  return {handle, release};
}

// Looking an algorithm up costs more than using it on a few bytes, so each is looked up once.
EVP_MAC_CTX* hmac_context() {
  thread_local const auto context = [] {
    const auto algorithm = own(EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free);
    auto made = own(EVP_MAC_CTX_new(algorithm.get()), EVP_MAC_CTX_free);
    std::string digest = "SHA256";
    const std::array parameters{OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0),
                                OSSL_PARAM_construct_end()};
    check(EVP_MAC_CTX_set_params(made.get(), parameters.data()) == 1);
    return made;
  }();
  return context.get();
}

}  // namespace

Key::Key(std::string_view bytes) {
  if (bytes.size() != kBytes) throw std::invalid_argument("a key is 32 bytes");
  std::copy_n(bytes_of(bytes), kBytes, bytes_.begin());
}

Key::~Key() { OPENSSL_cleanse(bytes_.data(), kBytes); }

std::string_view Key::view() const { return text_of(bytes_.data(), kBytes); }

std::string random_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  check(RAND_bytes(writable(bytes), static_cast<int>(size)) == 1);
  return bytes;
}

Key random_key() {
  Key key;
  check(RAND_priv_bytes(key.data(), Key::kBytes) == 1);
  return key;
}

Key sha256(Parts parts) {
  static const auto algorithm = own(EVP_MD_fetch(nullptr, "SHA256", nullptr), EVP_MD_free);
  const auto context = own(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(EVP_DigestInit_ex(context.get(), algorithm.get(), nullptr) == 1);
  for (const auto part : parts) check(EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1);
  Key digest;
  check(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1);
  return digest;
}

Key hmac(std::string_view key, Parts parts) {
  // OpenSSL takes an empty key to mean the last one. HMAC pads with zeros, so a zero byte is the same as
  // none.
  if (key.empty()) key = std::string_view("\0", 1);
  EVP_MAC_CTX* context = hmac_context();
  check(EVP_MAC_init(context, bytes_of(key), key.size(), nullptr) == 1);
  for (const auto part : parts) check(EVP_MAC_update(context, bytes_of(part), part.size()) == 1);
  Key mac;
  std::size_t size = 0;
  check(EVP_MAC_final(context, mac.data(), &size, Key::kBytes) == 1);
  return mac;
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

Key Hkdf::next() {
  const std::string_view previous = count_++ == 0 ? "" : block_.view();
  block_ = hmac(key_.view(), {previous, info_, {&count_, 1}});
  return block_;
}

X25519::X25519(const Key& private_key)
    : key_(own(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, private_key.data(), Key::kBytes),
               EVP_PKEY_free)) {}

Key X25519::public_key() const {
  Key key;
  std::size_t size = Key::kBytes;
  check(EVP_PKEY_get_raw_public_key(key_.get(), key.data(), &size) == 1);
  return key;
}

std::optional<Key> X25519::agree(const Key& other_public_key) const {
  const auto other =
      own(EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, other_public_key.data(), Key::kBytes),
          EVP_PKEY_free);
  const auto context = own(EVP_PKEY_CTX_new(key_.get(), nullptr), EVP_PKEY_CTX_free);
  Key shared;
  std::size_t size = Key::kBytes;
  if (EVP_PKEY_derive_init(context.get()) == 1 && EVP_PKEY_derive_set_peer(context.get(), other.get()) == 1 &&
      EVP_PKEY_derive(context.get(), shared.data(), &size) == 1) {
    return shared;
  }
  ERR_clear_error();
  return std::nullopt;
}

Aead::Aead(Algorithm algorithm, const Key& key) : context_(own(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free)) {
  static const auto gcm = own(EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr), EVP_CIPHER_free);
  static const auto chacha = own(EVP_CIPHER_fetch(nullptr, "ChaCha20-Poly1305", nullptr), EVP_CIPHER_free);
  const auto& cipher = algorithm == Algorithm::aes_256_gcm ? gcm : chacha;
  check(EVP_CipherInit_ex(context_.get(), cipher.get(), nullptr, key.data(), nullptr, 1) == 1);
}

void Aead::transform(std::uint8_t* out, bool sealing, const Nonce& nonce, std::string_view ad,
                     std::string_view in) {
  EVP_CIPHER_CTX* context = context_.get();
  int size = 0;
  check(EVP_CipherInit_ex(context, nullptr, nullptr, nullptr, nonce.data(), sealing ? 1 : 0) == 1);
  check(EVP_CipherUpdate(context, nullptr, &size, bytes_of(ad), static_cast<int>(ad.size())) == 1);
  check(in.empty() || EVP_CipherUpdate(context, out, &size, bytes_of(in), static_cast<int>(in.size())) == 1);
}

void Aead::seal(std::string& out, const Nonce& nonce, std::string_view ad, std::string_view plaintext) {
  const std::size_t start = out.size();
  out.resize(start + plaintext.size() + kTagBytes);
  std::uint8_t* tag = writable(out) + start + plaintext.size();
  transform(writable(out) + start, true, nonce, ad, plaintext);
  int size = 0;
  check(EVP_CipherFinal_ex(context_.get(), tag, &size) == 1);
  check(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_GET_TAG, kTagBytes, tag) == 1);
}

std::optional<std::string> Aead::open(const Nonce& nonce, std::string_view ad, std::string_view sealed) {
  if (sealed.size() < kTagBytes) return std::nullopt;
  std::string plaintext(sealed.size() - kTagBytes, '\0');
  std::string tag(sealed.substr(plaintext.size()));
  transform(writable(plaintext), false, nonce, ad, sealed.substr(0, plaintext.size()));
  check(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag.data()) == 1);
  int size = 0;
  if (EVP_CipherFinal_ex(context_.get(), writable(tag), &size) == 1) return plaintext;
  OPENSSL_cleanse(plaintext.data(), plaintext.size());
  ERR_clear_error();
  return std::nullopt;
}

}  // namespace edgeseal::crypto
