#include "sessions/handshake.hpp"

#include "crypto/noise.hpp"

namespace edgeseal {
namespace {

std::optional<crypto::Key> secret_named(std::string_view key_id, const pb::ClientRecord& record,
                                        std::uint64_t now_ms) {
  const auto named = [&](std::string_view secret) {
    return secret.size() == contract::kSecretBytes &&
           crypto::equal_in_constant_time(
               crypto::hmac(secret, {contract::kKeyIdLabel}).view().substr(0, contract::kKeyIdBytes), key_id);
  };
  if (named(record.secret())) return crypto::Key(record.secret());
  for (const pb::DeadSecret& dead : record.dead_secrets()) {
    if (now_ms < dead.died_at_ms() + contract::kDeadSecretMs && named(dead.secret()))
      return crypto::Key(dead.secret());
  }
  return std::nullopt;
}

SessionKeys derive_keys(const crypto::NoiseResponder& noise) {
  const auto [first, second] = noise.split();
  crypto::Hkdf keys(noise.handshake_hash().view(), {first.view(), second.view()},
                    contract::kSessionKeysLabel);
  // Braces evaluate left to right.
  return {keys.next(), keys.next(), keys.next(), keys.next(), keys.next()};
}

}  // namespace

Answer answer_hello(const Hello& hello, const ClientPtr& client, std::uint64_t now_ms) {
  const auto notice = [&](pb::Reason reason) {
    return Answer{notice_frame(hello.session, reason), reason, {}};
  };
  if (hello.version != contract::kProtocolVersion) return notice(pb::REASON_UNSUPPORTED_VERSION);

  // An unknown name and a wrong secret get the same answer.
  const auto secret = client ? secret_named(hello.key_id, client->record, now_ms) : std::nullopt;
  if (!secret) return notice(pb::REASON_UNKNOWN_CLIENT);
  crypto::NoiseResponder noise(std::string(contract::kPrologueLabel).append(hello.prefix), *secret);
  if (!noise.read_first(hello.noise)) return notice(pb::REASON_UNKNOWN_CLIENT);

  const es_suite* suite = es_suite_by_id(hello.suite);
  pb::Reason refusal = client->judge(secret->view(), now_ms);
  if (refusal == pb::REASON_UNSPECIFIED && (suite == nullptr || hello.suite != client->record.suite())) {
    refusal = pb::REASON_WRONG_SUITE;
  }
  const bool accepted = refusal == pb::REASON_UNSPECIFIED;

  pb::Welcome welcome;
  welcome.set_refusal(refusal);
  welcome.set_rotate(accepted && client->must_rotate());
  welcome.set_worker_time_ms(now_ms);
  const auto message = noise.write_second(crypto::random_key(), welcome.SerializeAsString());
  if (!message) return notice(pb::REASON_UNKNOWN_CLIENT);

  Answer answer{{}, refusal, {}};
  append_frame_header(answer.frame, pb::FRAME_KIND_WELCOME, sizeof hello.session + message->size());
  append_number(answer.frame, hello.session);
  answer.frame += *message;
  if (accepted)
    answer.handshake = Handshake{client, hello.session, suite, *secret, welcome.rotate(), derive_keys(noise)};
  return answer;
}

}  // namespace edgeseal
