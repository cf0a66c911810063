#include "vault.hpp"

#include <openssl/evp.h>

#include <stdexcept>

#include "crypto/vault_format.hpp"

namespace edgeseal::archive {
namespace {

using namespace crypto::vault_format;

constexpr std::size_t kKeyBytes = 32;
constexpr std::size_t kTagBytes = 16;

void check(int status) {
  if (status != 1) throw std::runtime_error("OpenSSL failed on a stored value");
}

}  // namespace

Cipher::Cipher() : context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  check(context_ ? EVP_DecryptInit_ex(context_.get(), EVP_aes_256_gcm(), nullptr, nullptr, nullptr) : 0);
}

bool Cipher::open(std::string& plaintext, std::string_view key, Place place, std::string_view sealed) {
  if (sealed.size() < kHeaderBytes + kTagBytes) return false;
  begin(false, key, sealed.substr(0, kHeaderBytes), place);
  append(plaintext, sealed.substr(kHeaderBytes, sealed.size() - kHeaderBytes - kTagBytes));
  std::string tag(sealed.substr(sealed.size() - kTagBytes));
  check(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, tag.data()));
  int size = 0;
  return EVP_CipherFinal_ex(context_.get(), writable(tag), &size) == 1;
}

void Cipher::seal(std::string& out, std::string_view key, std::string_view first_header, std::size_t index,
                  Place place, std::string_view plaintext) {
  if (first_header.size() != kHeaderBytes) throw std::invalid_argument("a header has the wrong size");
  std::string header(first_header.substr(0, kCounterOffset));
  append_number<std::uint64_t>(header, read_number<std::uint64_t>(first_header, kCounterOffset) + index);
  begin(true, key, header, place);
  out += header;
  append(out, plaintext);
  std::string tag(kTagBytes, '\0');
  int size = 0;
  check(EVP_CipherFinal_ex(context_.get(), writable(tag), &size));
  check(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag.data()));
  out += tag;
}

void Cipher::begin(bool sealing, std::string_view key, std::string_view header, Place place) {
  if (key.size() != kKeyBytes) throw std::invalid_argument("a key has the wrong size");
  // A writer's values share one key, which is expanded once.
  const unsigned char* new_key = key.data() == last_key_ ? nullptr : bytes_of(key);
  check(EVP_CipherInit_ex(context_.get(), nullptr, nullptr, new_key, nonce_of(header).data(),
                          static_cast<int>(sealing)));
  last_key_ = key.data();
  const std::string associated = associated_data(header, place.key, place.field);
  int size = 0;
  check(EVP_CipherUpdate(context_.get(), nullptr, &size, bytes_of(associated),
                         static_cast<int>(associated.size())));
}

void Cipher::append(std::string& out, std::string_view input) {
  if (input.empty()) return;
  out.resize(out.size() + input.size());
  int size = 0;
  check(EVP_CipherUpdate(context_.get(), writable(out) + out.size() - input.size(), &size, bytes_of(input),
                         static_cast<int>(input.size())));
}

}  // namespace edgeseal::archive
