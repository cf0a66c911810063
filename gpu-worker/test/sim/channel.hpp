// A client's end of one session: the handshake, and the sealed lanes. It follows docs/protocol.md.
#pragma once

#include <edgeseal/cipher.h>

#include <optional>
#include <vector>

#include "contract/frames.hpp"
#include "crypto/primitives.hpp"

namespace edgeseal::sim {

class Channel {
 public:
  // With a `group_key`, the public key of a group's link, the secret is that group's.
  Channel(std::string_view name, const crypto::Key& secret, const es_suite& suite, std::uint32_t session,
          const std::optional<crypto::Key>& group_key = {});

  [[nodiscard]] const std::string& hello() const { return hello_; }
  // Derives the keys from a welcome frame. Nothing if it does not open.
  std::optional<pb::Welcome> take_welcome(std::string_view frame);

  // One frame.
  std::string seal(pb::FrameKind kind, const std::vector<std::string>& messages);
  // The messages, opened where they lie. Nothing if it is not its lane's next, or does not open.
  std::optional<std::vector<std::string_view>> open(std::string& frame);
  // Whether a frame before this one has not come.
  [[nodiscard]] bool misses_a_frame(std::string_view frame) const;

  [[nodiscard]] std::uint32_t data_sent() const { return data_out_.counter; }
  [[nodiscard]] std::uint32_t data_received() const { return data_in_.counter; }

  const std::uint32_t session;
  const es_suite& suite;
  crypto::Key next_secret;  // once the welcome has come

 private:
  struct Lane {
    crypto::Key key;
    std::uint32_t counter = 0;
  };

  void mix_hash(std::string_view data);
  void mix_key(std::string_view material);
  std::optional<std::vector<std::string_view>> transform(std::string& frame, Lane& lane, Sender sender);

  const crypto::X25519 ephemeral_{crypto::random_key()};
  crypto::Key hash_, chaining_key_, key_;
  std::string hello_;
  Lane data_out_, control_out_, data_in_, control_in_;
};

}  // namespace edgeseal::sim
