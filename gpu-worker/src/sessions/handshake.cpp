#include "sessions/handshake.hpp"

#include "crypto/noise.hpp"

namespace edgeseal {
namespace {

std::optional<crypto::Key> secret_named(std::string_view key_id, const pb::ClientRecord& record,
                                        std::uint64_t now_ms) {
  const auto named = [&](std::string_view secret) {
    return secret.size() == contract::kSecretBytes &&
           crypto::equal_in_constant_time(key_id_of(secret), key_id);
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

Answer answer_with_notice(const Hello& hello, pb::Reason reason) {
  return {notice_frame(hello.session, reason, reason == pb::REASON_BUSY ? kBusyRetryMs : 0), reason, {}};
}

std::string prologue_of(const Hello& hello) {
  return std::string(contract::kPrologueLabel).append(hello.prefix);
}

// `offer` lacks only its keys, and counts unless there is a refusal.
Answer answer_with_welcome(const Hello& hello, crypto::NoiseResponder& noise, pb::Reason refusal,
                           Handshake offer, std::uint64_t now_ms, pb::Welcome welcome = {}) {
  const bool accepted = refusal == pb::REASON_UNSPECIFIED;
  welcome.set_refusal(refusal);
  welcome.set_rotate(accepted && offer.rotate);
  welcome.set_worker_time_ms(now_ms);
  const auto message = noise.write_second(crypto::random_key(), welcome.SerializeAsString());
  if (!message) return answer_with_notice(hello, pb::REASON_UNKNOWN_CLIENT);

  Answer answer{{}, refusal, {}};
  append_frame_header(answer.frame, pb::FRAME_KIND_WELCOME, sizeof hello.session + message->size());
  append_number(answer.frame, hello.session);
  answer.frame += *message;
  if (accepted) {
    offer.keys = derive_keys(noise);
    answer.handshake = std::move(offer);
  }
  return answer;
}

Answer answer_client(const Hello& hello, const ClientPtr& client, const crypto::Key& secret,
                     std::uint64_t now_ms) {
  crypto::NoiseResponder noise(prologue_of(hello), secret);
  if (!noise.read_first(hello.noise)) return answer_with_notice(hello, pb::REASON_UNKNOWN_CLIENT);

  const es_suite* suite = es_suite_by_id(hello.suite);
  pb::Reason refusal = client->judge(secret.view(), now_ms);
  if (refusal == pb::REASON_UNSPECIFIED && (suite == nullptr || hello.suite != client->record.suite())) {
    refusal = pb::REASON_WRONG_SUITE;
  }
  pb::Welcome welcome;
  // A relay passes an old secret's messages to a new one only if each of the two is told of the other.
  if (refusal == pb::REASON_SECRET_REPLACED) welcome.set_current_key_id(key_id_of(client->record.secret()));
  if (refusal == pb::REASON_UNSPECIFIED && client->record.fixed_secret()) {
    for (const pb::DeadSecret& dead : client->record.dead_secrets()) {
      if (dead.reason() == pb::REASON_SECRET_REPLACED) welcome.add_replaced_key_ids(key_id_of(dead.secret()));
    }
  }
  return answer_with_welcome(hello, noise, refusal,
                             {client, hello.session, suite, secret, client->must_rotate(), {}}, now_ms,
                             welcome);
}

// `namesake` is the client that has the hello's name, if any.
Answer answer_newcomer(const Hello& hello, const Group& group, const ClientPtr& namesake,
                       const Enrolments& enrolments, std::uint64_t now_ms) {
  const crypto::Key secret(group.record.secret());
  crypto::NoiseResponder noise(prologue_of(hello), secret, &group.static_key);
  if (!noise.read_first(hello.noise)) return answer_with_notice(hello, pb::REASON_UNKNOWN_CLIENT);

  const pb::Reason refusal = enrolments.objection_to(group, hello.name, hello.suite);
  // A refusal would tell the device that its link is of no more use.
  if (refusal == pb::REASON_BUSY) return answer_with_notice(hello, refusal);
  pb::Welcome welcome;
  // This tells a device that one of its candidates has won, whatever a forged notice says of that.
  if (namesake && namesake->record.group() == group.record.name() && !namesake->record.secret().empty())
    welcome.set_current_key_id(key_id_of(namesake->record.secret()));
  const auto stand_in = std::make_shared<Client>();
  stand_in->record.set_name(std::string(hello.name));
  return answer_with_welcome(hello, noise, refusal,
                             {stand_in, hello.session, es_suite_by_id(hello.suite), secret, true, {}, true},
                             now_ms, welcome);
}

}  // namespace

Answer answer_hello(const Hello& hello, const ClientPtr& client, const Enrolments& enrolments,
                    std::uint64_t now_ms) {
  if (hello.version != contract::kProtocolVersion)
    return answer_with_notice(hello, pb::REASON_UNSUPPORTED_VERSION);
  if (const auto secret = client ? secret_named(hello.key_id, client->record, now_ms) : std::nullopt)
    return answer_client(hello, client, *secret, now_ms);
  if (const GroupPtr group = enrolments.group_for(hello.key_id, hello.name))
    return answer_newcomer(hello, *group, client, enrolments, now_ms);
  // An unknown name and a wrong secret get the same answer.
  return answer_with_notice(hello, pb::REASON_UNKNOWN_CLIENT);
}

}  // namespace edgeseal
