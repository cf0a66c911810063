#include "puppet.hpp"

namespace edgeseal::sim {

Puppet::Puppet(World& world, const std::string& name)
    : name(name),
      partition(world.cluster.partition_of(name)),
      outbox(world.timeline, world.ledger, name, partition),
      world_(world),
      gateway_(world.timeline.random.pick(world.gateways)) {}

pb::Reason Puppet::greet(const crypto::Key& secret) { return greet(secret, std::nullopt); }

pb::Reason Puppet::greet(const pb::Group& group) {
  return greet(crypto::Key(group.secret()), crypto::X25519(crypto::Key(group.private_key())).public_key());
}

pb::Reason Puppet::greet(const crypto::Key& secret, const std::optional<crypto::Key>& group_key) {
  const auto session = static_cast<std::uint32_t>(world_.timeline.random.between(1, 0xffffffff));
  channel_ = std::make_unique<Channel>(name, secret, *suite, session, group_key);
  replaying_ = false;
  return send_hello();
}

pb::Reason Puppet::replay_hello() {
  replaying_ = true;
  return send_hello();
}

pb::Reason Puppet::send_hello() {
  hang_up();
  told.Clear();
  outbox.session_ended();
  answer_.reset();
  socket_ = std::make_shared<Socket>(world_.timeline, partition);
  socket_->on_frames = [this](const std::string& frames) { take_frames(frames); };
  socket_->on_close = [] {};
  gateway_.connect(socket_);
  gateway_.send(socket_, channel_->hello());
  const pb::Reason answer = await_answer();
  if (answer == kAccepted) confirmation.set_rotate(welcome.rotate());
  return answer;
}

void Puppet::send_confirm() {
  pb::ClientControl control;
  *control.mutable_confirm() = confirmation;
  send(control);
}

pb::Reason Puppet::await_answer() {
  constexpr int kPatienceMs = 3000;
  for (int waited_ms = 0; !answer_ && waited_ms < kPatienceMs; ++waited_ms) world_.run_for(1);
  return std::exchange(answer_, std::nullopt).value_or(kNoAnswer);
}

pb::Reason Puppet::confirm() {
  send_confirm();
  return await_answer();
}

void Puppet::send(const pb::ClientControl& control) {
  gateway_.send(socket_, channel_->seal(pb::FRAME_KIND_CONTROL, {control.SerializeAsString()}));
}

void Puppet::send_messages() {
  gateway_.send(socket_, channel_->seal(pb::FRAME_KIND_DATA,
                                        outbox.next_frame(told.ready().limits(), suite->tag_size)));
}

void Puppet::hang_up() {
  if (socket_) gateway_.hang_up(std::exchange(socket_, nullptr));
}

void Puppet::take_frames(std::string_view frames) {
  while (!frames.empty()) {
    const std::string_view frame =
        frames.substr(0, kFrameHeaderBytes + (read_number<std::uint32_t>(frames, 0) >> 8));
    frames.remove_prefix(frame.size());
    if (kind_of(frame) == pb::FRAME_KIND_NOTICE) {
      pb::Notice notice;
      require(parse(notice, frame.substr(kFrameHeaderBytes)), "a notice cannot be decoded");
      answer_ = notice.reason();
    } else if (kind_of(frame) != pb::FRAME_KIND_WELCOME) {
      take_sealed(std::string(frame));
    } else if (replaying_) {
      answer_ = kAccepted;
    } else {
      const auto opened = channel_->take_welcome(frame);
      require(opened.has_value(), name, " cannot open its welcome");
      welcome = opened.value_or(pb::Welcome{});
      answer_ = welcome.refusal();
    }
  }
}

void Puppet::take_sealed(std::string frame) {
  if (replaying_) return;
  const auto messages = channel_->open(frame);
  require(messages.has_value(), name, " cannot open a frame");
  for (const std::string_view message : messages.value_or(std::vector<std::string_view>{})) {
    largest_message = std::max(largest_message, message.size());
    if (kind_of(frame) == pb::FRAME_KIND_DATA) {
      require(parse(deliveries.emplace_back(), message), "a delivery cannot be decoded");
      continue;
    }
    pb::WorkerControl control;
    require(parse(control, message), "a control message cannot be decoded");
    told.MergeFrom(control);
    for (const pb::Receipt& receipt : control.receipts()) outbox.take(receipt);
    if (control.has_ready() || control.close() != kAccepted) answer_ = control.close();
  }
}

}  // namespace edgeseal::sim
