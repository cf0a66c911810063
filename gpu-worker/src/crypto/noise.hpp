// The responder's half of two Noise handshakes, both with 25519_ChaChaPoly_SHA256:
//   NNpsk0           NKpsk0
//                    <- s
//                    ...
//   -> psk, e        -> psk, e, es
//   <- e, ee         <- e, ee
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "crypto/primitives.hpp"

namespace edgeseal::crypto {

class NoiseResponder {
 public:
  // With a static key, which must outlive it, the handshake is NKpsk0.
  NoiseResponder(std::string_view prologue, const Key& psk, const X25519* static_key = nullptr);

  // The payload, if the initiator holds the PSK. It may be a replay. In NNpsk0 it costs no public-key
  // operation.
  std::optional<std::string> read_first(std::string_view message);
  std::optional<std::string> write_second(const Key& ephemeral, std::string_view payload);

  // The initiator's sending key, then the responder's.
  [[nodiscard]] std::pair<Key, Key> split() const;
  [[nodiscard]] const Key& handshake_hash() const { return hash_; }

 private:
  void mix_hash(std::string_view data);
  void mix_key(std::string_view material);
  void mix_ephemeral(const Key& public_key);

  const X25519* static_key_;
  Key hash_;
  Key chaining_key_;
  Key key_;
  Key their_ephemeral_;
};

}  // namespace edgeseal::crypto
