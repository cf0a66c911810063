// A device that does only what a scenario tells it, one frame at a time, and keeps all that it is told.
#pragma once

#include "world.hpp"

namespace edgeseal::sim {

class Puppet {
 public:
  // What a step returns if the worker goes along with it, and if nothing comes.
  static constexpr pb::Reason kAccepted = pb::REASON_UNSPECIFIED;
  static constexpr pb::Reason kNoAnswer = pb::REASON_SILENT;

  Puppet(World& world, const std::string& name);
  Puppet(const Puppet&) = delete;
  Puppet& operator=(const Puppet&) = delete;
  ~Puppet() { hang_up(); }

  // Each of these uses a new socket, and returns the welcome's refusal or a notice's reason.
  pb::Reason greet(const crypto::Key& secret);
  pb::Reason greet(const pb::Group& group);
  pb::Reason replay_hello();

  void send_confirm();
  // For `ready`, a `close` or a notice.
  pb::Reason await_answer();
  pb::Reason confirm();
  // A whole handshake.
  template <class Secret>
  pb::Reason connect(const Secret& secret) {
    const pb::Reason refusal = greet(secret);
    return refusal != kAccepted ? refusal : confirm();
  }

  void send(const pb::ClientControl& control);
  // Sends what is in the outbox.
  void send_messages();
  void hang_up();

  [[nodiscard]] const crypto::Key& candidate() const { return channel_->next_secret; }

  const std::string name;
  std::uint32_t partition;  // that the gateway puts its frames into
  const es_suite* suite = es_suite_at(0);
  pb::Confirm confirmation;  // a welcome sets its `rotate`
  Outbox outbox;

  pb::Welcome welcome;
  pb::WorkerControl told;  // in this session, all merged
  std::vector<pb::Delivery> deliveries;
  std::size_t largest_message = 0;

 private:
  pb::Reason greet(const crypto::Key& secret, const std::optional<crypto::Key>& group_key);
  pb::Reason send_hello();
  void take_frames(std::string_view frames);
  void take_sealed(std::string frame);

  World& world_;
  Gateway& gateway_;
  SocketPtr socket_;
  std::unique_ptr<Channel> channel_;
  bool replaying_ = false;
  std::optional<pb::Reason> answer_;
};

}  // namespace edgeseal::sim
