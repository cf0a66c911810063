// A client's messages, from enqueue() until their receipts. It outlasts the client's crashes.
#pragma once

#include <deque>

#include "ledger.hpp"

namespace edgeseal::sim {

struct Draft {
  std::string topic;
  std::size_t payload_bytes = 16;
  bool retain = false;
  std::uint64_t ttl_ms = 0;
  std::int64_t captured_at_ms = 0;
  pb::Reason due_refusal = pb::REASON_UNSPECIFIED;
  std::size_t metadata_bytes = 0;
};

class Outbox {
 public:
  Outbox(Timeline& timeline, Ledger& ledger, std::string client, std::uint32_t partition)
      : timeline_(timeline), ledger_(ledger), client_(std::move(client)), partition_(partition) {}

  const Sent& enqueue(const Draft& draft);
  // The encoded messages of one frame, as far as the window allows.
  std::vector<std::string> next_frame(const pb::Limits& limits, std::size_t tag_bytes);
  void take(const pb::Receipt& receipt);

  // Breaks the protocol: the last message goes out under a number that is not its turn.
  void misnumber_last() { waiting_.back().misnumbered = true; }
  void discard_all() { waiting_.clear(); }

  void session_ended() { in_flight_ = in_flight_bytes_ = 0; }
  void client_crashed() { stream_ = nullptr; }

  [[nodiscard]] std::size_t size() const { return waiting_.size(); }
  [[nodiscard]] const Sent& oldest() const { return *waiting_.front().message; }

 private:
  struct Waiting {
    Sent* message;
    std::string content;
    std::uint64_t ttl_ms;
    std::uint64_t sent_at_ms = 0;
    std::size_t sealed_bytes = 0;
    bool misnumbered = false;
  };

  Timeline& timeline_;
  Ledger& ledger_;
  const std::string client_;
  const std::uint32_t partition_;
  Stream* stream_ = nullptr;
  std::deque<Waiting> waiting_;
  std::size_t in_flight_ = 0;  // the first so many
  std::size_t in_flight_bytes_ = 0;
  pb::Content content_;
  pb::Publish publish_;
};

}  // namespace edgeseal::sim
