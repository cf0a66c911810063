#include "channel.hpp"

#include "contract/bytes.hpp"
#include "contract/constants.hpp"

namespace edgeseal::sim {
namespace {

constexpr auto kNoiseCipher = crypto::Aead::Algorithm::chacha20_poly1305;

}  // namespace

Channel::Channel(std::string_view name, const crypto::Key& secret, const es_suite& suite,
                 std::uint32_t session, const std::optional<crypto::Key>& group_key)
    : session(session), suite(suite) {
  std::string prefix{static_cast<char>(contract::kProtocolVersion), static_cast<char>(suite.id)};
  append_number(prefix, session);
  prefix += crypto::hmac(secret.view(), {contract::kKeyIdLabel}).view().substr(0, contract::kKeyIdBytes);
  prefix.append(name).append(contract::kNameBytes - name.size(), '\0');

  chaining_key_ = hash_ =
      crypto::sha256({group_key ? "Noise_NKpsk0" : "Noise_NNpsk0", "_25519_ChaChaPoly_SHA256"});
  mix_hash(std::string(contract::kPrologueLabel) + prefix);
  if (group_key) mix_hash(group_key->view());
  mix_key(secret.view());
  mix_hash(key_.view());
  const crypto::Key public_key = ephemeral_.public_key();
  mix_hash(public_key.view());
  mix_key(public_key.view());
  if (const auto shared = group_key ? ephemeral_.agree(*group_key) : std::nullopt) mix_key(shared->view());
  std::string tag;
  crypto::Aead(kNoiseCipher, key_).seal(tag, {}, hash_.view(), "");
  mix_hash(tag);

  append_frame_header(hello_, pb::FRAME_KIND_HELLO, contract::kHelloBytes);
  hello_.append(prefix).append(public_key.view()).append(tag);
}

std::optional<pb::Welcome> Channel::take_welcome(std::string_view frame) {
  frame.remove_prefix(kFrameHeaderBytes + sizeof session);
  const crypto::Key theirs(frame.substr(0, crypto::Key::kBytes));
  const std::string_view sealed = frame.substr(crypto::Key::kBytes);
  const auto shared = ephemeral_.agree(theirs);
  if (!shared) return std::nullopt;
  mix_hash(theirs.view());
  mix_key(theirs.view());
  mix_key(shared->view());
  const auto payload = crypto::Aead(kNoiseCipher, key_).open({}, hash_.view(), sealed);
  pb::Welcome welcome;
  if (!payload || !parse(welcome, *payload)) return std::nullopt;
  mix_hash(sealed);

  mix_key("");  // Noise's Split()
  crypto::Hkdf keys(hash_.view(), {chaining_key_.view(), key_.view()}, contract::kSessionKeysLabel);
  for (Lane* lane : {&data_out_, &control_out_, &data_in_, &control_in_}) lane->key = keys.next();
  next_secret = keys.next();
  return welcome;
}

void Channel::mix_hash(std::string_view data) { hash_ = crypto::sha256({hash_.view(), data}); }

void Channel::mix_key(std::string_view material) {
  crypto::Hkdf outputs(chaining_key_.view(), {material}, "");
  chaining_key_ = outputs.next();
  key_ = outputs.next();
}

std::string Channel::seal(pb::FrameKind kind, const std::vector<std::string>& messages) {
  Lane& lane = kind == pb::FRAME_KIND_DATA ? data_out_ : control_out_;
  std::size_t bytes = kSealedHeaderBytes;
  for (const std::string& message : messages) bytes += kSizeBytes + message.size() + suite.tag_size;
  std::string frame;
  frame.reserve(bytes);
  append_frame_header(frame, kind, bytes - kFrameHeaderBytes);
  append_number(frame, session);
  append_number(frame, lane.counter);
  for (const std::string& message : messages) {
    append_number(frame, static_cast<std::uint32_t>(message.size() + suite.tag_size));
    frame.append(message).append(suite.tag_size, '\0');
  }
  transform(frame, lane, Sender::client);
  return frame;
}

std::optional<std::vector<std::string_view>> Channel::open(std::string& frame) {
  Lane& lane = kind_of(frame) == pb::FRAME_KIND_DATA ? data_in_ : control_in_;
  const auto header = parse_sealed(frame);
  if (!header || header->counter != lane.counter) return std::nullopt;
  return transform(frame, lane, Sender::worker);
}

bool Channel::misses_a_frame(std::string_view frame) const {
  const auto header = parse_sealed(frame);
  return header && header->counter > (kind_of(frame) == pb::FRAME_KIND_DATA ? data_in_ : control_in_).counter;
}

// Seals the client's frame or opens the worker's, in place. Returns where the plaintexts lie.
std::optional<std::vector<std::string_view>> Channel::transform(std::string& frame, Lane& lane,
                                                                Sender sender) {
  const AssociatedData ad = associated_data(kind_of(frame), sender, session);
  std::vector<std::string_view> plaintexts;
  for (std::size_t offset = kSealedHeaderBytes; offset < frame.size();) {
    const std::size_t sealed_size = read_number<std::uint32_t>(frame, offset);
    plaintexts.emplace_back(&frame[offset + kSizeBytes], sealed_size - suite.tag_size);
    offset += kSizeBytes + sealed_size;
  }
  std::vector<std::array<std::uint8_t, ES_MAX_NONCE_SIZE>> nonces(plaintexts.size());
  std::vector<es_job> jobs(plaintexts.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    write_number(nonces[i].data(), lane.counter++);
    es_job& job = jobs[i];
    job.input = job.output = writable(frame) + (plaintexts[i].data() - frame.data());
    job.input_size = plaintexts[i].size() + (sender == Sender::worker ? suite.tag_size : 0);
    job.key = lane.key.data();
    job.nonce = nonces[i].data();
    job.ad = ad.data();
    job.ad_size = ad.size();
    job.suite = suite.id;
  }
  (sender == Sender::client ? es_seal_batch : es_open_batch)(jobs.data(), jobs.size());
  for (const es_job& job : jobs) {
    if (job.status != ES_OK) return std::nullopt;
  }
  return plaintexts;
}

}  // namespace edgeseal::sim
