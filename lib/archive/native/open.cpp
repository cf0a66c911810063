#include "open.hpp"

#include <openssl/evp.h>

#include <stdexcept>

namespace edgeseal::archive {
namespace {

constexpr std::size_t kKeyBytes = 32;
constexpr std::size_t kNonceBytes = 12;
constexpr std::size_t kTagBytes = 16;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void check(int status) {
  if (status != 1) throw std::runtime_error("OpenSSL failed to open a log entry");
}

}  // namespace

Opener::Opener() : context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  check(context_ ? EVP_DecryptInit_ex(context_.get(), EVP_aes_256_gcm(), nullptr, nullptr, nullptr) : 0);
}

bool Opener::open(std::string& plaintext, const Sealed& sealed) {
  if (sealed.key.size() != kKeyBytes || sealed.nonce.size() != kNonceBytes || sealed.tag.size() != kTagBytes)
    return false;
  EVP_CIPHER_CTX* context = context_.get();
  // A writer's entries share one key, which is expanded once.
  const unsigned char* key = sealed.key.data() == last_key_ ? nullptr : bytes_of(sealed.key);
  check(EVP_DecryptInit_ex(context, nullptr, nullptr, key, bytes_of(sealed.nonce)));
  last_key_ = sealed.key.data();

  plaintext.resize(sealed.ciphertext.size());
  auto* out = reinterpret_cast<unsigned char*>(plaintext.data());
  int size = 0;
  check(EVP_DecryptUpdate(context, nullptr, &size, bytes_of(sealed.associated),
                          static_cast<int>(sealed.associated.size())));
  if (!plaintext.empty())
    check(EVP_DecryptUpdate(context, out, &size, bytes_of(sealed.ciphertext),
                            static_cast<int>(plaintext.size())));
  check(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, kTagBytes, std::string(sealed.tag).data()));
  return EVP_DecryptFinal_ex(context, out + plaintext.size(), &size) == 1;
}

}  // namespace edgeseal::archive
