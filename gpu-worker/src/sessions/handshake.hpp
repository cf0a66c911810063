// Answers a hello. Nothing changes here: a session counts only once its client has confirmed it.
#pragma once

#include <optional>
#include <string>

#include "contract/frames.hpp"
#include "sessions/enrolments.hpp"

namespace edgeseal {

inline constexpr std::uint32_t kBusyRetryMs = 2000;

struct SessionKeys {
  crypto::Key client_data;
  crypto::Key client_control;
  crypto::Key worker_data;
  crypto::Key worker_control;
  crypto::Key next_secret;
};

struct Handshake {
  ClientPtr client;  // if it enrols, a stand-in that has only the name
  std::uint32_t session;
  const es_suite* suite;
  crypto::Key secret;
  bool rotate;
  SessionKeys keys;
  bool enrols = false;  // the secret is a group's
};

struct Answer {
  std::string frame;  // a welcome or a notice
  pb::Reason refusal = pb::REASON_UNSPECIFIED;
  std::optional<Handshake> handshake;
};

// `client` is the one that the hello names, if there is one.
Answer answer_hello(const Hello& hello, const ClientPtr& client, const Enrolments& enrolments,
                    std::uint64_t now_ms);

}  // namespace edgeseal
