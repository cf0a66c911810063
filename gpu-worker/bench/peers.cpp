// The usual choices, on the same jobs. They take 12 bytes of the nonce, and 32-byte keys run on into
// the next message's.
#include <openssl/evp.h>
#ifdef HAVE_SODIUM
#include <sodium.h>
#endif

#include <stdexcept>

#include "bench.hpp"

namespace edgeseal::bench {
namespace {

constexpr int kTagSize = 16;

bool run_gcm(EVP_CIPHER_CTX* context, bool sealing, const es_job& job) {
  const int size = static_cast<int>(job.input_size) - (sealing ? 0 : kTagSize);
  int written = 0;
  return EVP_CipherInit_ex(context, nullptr, nullptr, job.key, job.nonce, sealing ? 1 : 0) == 1 &&
         EVP_CipherUpdate(context, nullptr, &written, job.ad, static_cast<int>(job.ad_size)) == 1 &&
         EVP_CipherUpdate(context, job.output, &written, job.input, size) == 1 &&
         (sealing || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, kTagSize,
                                         const_cast<std::uint8_t*>(job.input + size)) == 1) &&
         EVP_CipherFinal_ex(context, job.output + size, &written) == 1 &&
         (!sealing || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, kTagSize, job.output + size) == 1);
}

// One context, with its cipher looked up once: a message pays only for its key and nonce.
RunBatch start_openssl() {
  const std::shared_ptr<EVP_CIPHER_CTX> context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  if (EVP_CipherInit_ex(context.get(), EVP_aes_128_gcm(), nullptr, nullptr, nullptr, 1) != 1) {
    throw std::runtime_error("OpenSSL has no AES-128-GCM");
  }
  return [context](Direction direction, std::span<es_job> jobs) {
    for (es_job& job : jobs)
      job.status = run_gcm(context.get(), direction == Direction::seal, job) ? ES_OK : ES_FORGED;
  };
}

#ifdef HAVE_SODIUM

template <auto encrypt, auto decrypt>
RunBatch start_sodium() {
  if (sodium_init() < 0) throw std::runtime_error("libsodium did not start");
  return [](Direction direction, std::span<es_job> jobs) {
    for (es_job& j : jobs) {
      const int result =
          direction == Direction::seal
              ? encrypt(j.output, nullptr, j.input, j.input_size, j.ad, j.ad_size, nullptr, j.nonce, j.key)
              : decrypt(j.output, nullptr, nullptr, j.input, j.input_size, j.ad, j.ad_size, j.nonce, j.key);
      j.status = result == 0 ? ES_OK : ES_FORGED;
    }
  };
}

RunBatch start_sodium_gcm() {
  RunBatch run = start_sodium<crypto_aead_aes256gcm_encrypt, crypto_aead_aes256gcm_decrypt>();
  if (crypto_aead_aes256gcm_is_available() == 0)
    throw std::runtime_error("libsodium has no AES-GCM on this processor");
  return run;
}

RunBatch start_sodium_chacha() {
  return start_sodium<crypto_aead_chacha20poly1305_ietf_encrypt, crypto_aead_chacha20poly1305_ietf_decrypt>();
}

#else

RunBatch start_sodium_gcm() { throw std::runtime_error("libsodium was not installed when this was built"); }
RunBatch start_sodium_chacha() { return start_sodium_gcm(); }

#endif

}  // namespace

std::vector<Subject> peer_subjects() {
  const std::uint8_t suite = es_suite_by_name("estate-tweaes")->id;
  return {{"peer:libsodium-aes-256-gcm", suite, true, Scope::everything, start_sodium_gcm},
          {"peer:libsodium-chacha20-poly1305", suite, true, Scope::everything, start_sodium_chacha},
          {"peer:openssl-aes-128-gcm", suite, true, Scope::everything, start_openssl}};
}

}  // namespace edgeseal::bench
