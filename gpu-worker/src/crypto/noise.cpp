#include "crypto/noise.hpp"

namespace edgeseal::crypto {
namespace {

constexpr std::string_view kNameOfNN = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
constexpr std::string_view kNameOfNK = "Noise_NKpsk0_25519_ChaChaPoly_SHA256";
static_assert(kNameOfNN.size() > Key::kBytes, "a shorter name would be padded, not hashed");

// Each handshake key encrypts one payload only.
constexpr Aead::Nonce kFirstNonce{};

}  // namespace

NoiseResponder::NoiseResponder(std::string_view prologue, const Key& psk, const X25519* static_key)
    : static_key_(static_key),
      hash_(sha256({static_key != nullptr ? kNameOfNK : kNameOfNN})),
      chaining_key_(hash_) {
  mix_hash(prologue);
  if (static_key != nullptr) mix_hash(static_key->public_key().view());
  // MixKeyAndHash. Its third output would be replaced before any use.
  Hkdf outputs(chaining_key_.view(), {psk.view()}, "");
  chaining_key_ = outputs.next();
  mix_hash(outputs.next().view());
}

std::optional<std::string> NoiseResponder::read_first(std::string_view message) {
  if (message.size() < Key::kBytes) return std::nullopt;
  their_ephemeral_ = Key(message.substr(0, Key::kBytes));
  mix_ephemeral(their_ephemeral_);
  if (static_key_ != nullptr) {
    const auto shared = static_key_->agree(their_ephemeral_);
    if (!shared) return std::nullopt;
    mix_key(shared->view());
  }
  const std::string_view sealed = message.substr(Key::kBytes);
  auto payload = Aead(Aead::Algorithm::chacha20_poly1305, key_).open(kFirstNonce, hash_.view(), sealed);
  mix_hash(sealed);
  return payload;
}

std::optional<std::string> NoiseResponder::write_second(const Key& ephemeral, std::string_view payload) {
  const X25519 ours(ephemeral);
  const auto shared = ours.agree(their_ephemeral_);
  if (!shared) return std::nullopt;
  const Key public_key = ours.public_key();
  mix_ephemeral(public_key);
  mix_key(shared->view());
  std::string message(public_key.view());
  Aead(Aead::Algorithm::chacha20_poly1305, key_).seal(message, kFirstNonce, hash_.view(), payload);
  mix_hash(std::string_view(message).substr(Key::kBytes));
  return message;
}

std::pair<Key, Key> NoiseResponder::split() const {
  Hkdf outputs(chaining_key_.view(), {}, "");
  const Key first = outputs.next();
  return {first, outputs.next()};
}

void NoiseResponder::mix_hash(std::string_view data) { hash_ = sha256({hash_.view(), data}); }

void NoiseResponder::mix_key(std::string_view material) {
  Hkdf outputs(chaining_key_.view(), {material}, "");
  chaining_key_ = outputs.next();
  key_ = outputs.next();
}

// With a PSK, an ephemeral key goes into the chaining key too (Noise, section 9.2).
void NoiseResponder::mix_ephemeral(const Key& public_key) {
  mix_hash(public_key.view());
  mix_key(public_key.view());
}

}  // namespace edgeseal::crypto
