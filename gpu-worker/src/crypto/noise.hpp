// The responder's half of Noise_NNpsk0_25519_ChaChaPoly_SHA256:
//   -> psk, e
//   <- e, ee
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "crypto/primitives.hpp"

namespace edgeseal::crypto {

class NoiseResponder {
 public:
  NoiseResponder(std::string_view prologue, const Key& psk);

  // The payload, if the initiator holds the PSK. It costs no public-key operation, and may be a replay.
  std::optional<std::string> read_first(std::string_view message);
  std::optional<std::string> write_second(const Key& ephemeral, std::string_view payload);

  // The initiator's sending key, then the responder's.
  [[nodiscard]] std::pair<Key, Key> split() const;
  [[nodiscard]] const Key& handshake_hash() const { return hash_; }

 private:
  void mix_hash(std::string_view data);
  void mix_key(std::string_view material);
  void mix_ephemeral(const Key& public_key);

  Key hash_;
  Key chaining_key_;
  Key key_;
  Key their_ephemeral_;
};

}  // namespace edgeseal::crypto
