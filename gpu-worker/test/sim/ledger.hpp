// What has truly become of every message: sent, logged, receipted or lost by the store. It holds the logs and
// the receipts to their promises, and DeliveryAudit does the same for deliveries.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "contract/messages.hpp"
#include "crypto/vault.hpp"
#include "store/requests.hpp"
#include "timeline.hpp"

namespace edgeseal::sim {

inline constexpr std::uint64_t kNever = ~std::uint64_t{0};

struct Topic {
  std::string name;
  std::size_t index;
};

struct Stream;

struct Sent {
  Stream* stream;
  std::uint64_t number;
  const Topic* topic;
  std::size_t payload_hash;
  std::uint64_t enqueued_at_ms;
  pb::Reason due_refusal;  // it must be refused for this
  bool expires;
  bool retain;
  bool clears;

  bool logged = false;  // at present
  bool logged_out_of_turn = false;
  bool receipted = false;
  bool gap_reported = false;
  pb::Reason refusal = pb::REASON_UNSPECIFIED;
  std::uint64_t logged_at_ms = 0;
  std::uint64_t lost_at_ms = 0;
};

std::ostream& operator<<(std::ostream& out, const Sent& message);

struct Stream {
  std::string id;
  std::size_t index;
  std::string sender;
  std::uint32_t partition;
  std::deque<Sent> messages{};
  std::uint64_t last_logged = 0;
  std::uint64_t highest_ever_logged = 0;
};

// A rollback or a damaged value suspends some promises for one partition's clients. Each figure is the time
// before which a message must have been logged for that to apply.
struct Excuses {
  std::uint64_t logged_again = 0;
  std::uint64_t delivered_again = 0;
  std::uint64_t reported_lost = 0;
  std::uint64_t never_delivered = 0;
  bool subscriptions_lost = false;
};

class Ledger {
 public:
  Ledger(Timeline& timeline, const crypto::Key& master_key, std::uint32_t partitions)
      : excuses(partitions), timeline_(timeline), vault_(master_key), logs_(partitions) {}

  Stream& open_stream(const std::string& sender, std::uint32_t partition);
  Sent& enqueued(Stream& stream, const pb::Content& content, bool expires, pb::Reason due_refusal);
  // The entry is on the node's disk and its replicas.
  void logged(std::uint32_t partition, const store::Commit::Entry& entry);
  void rolled_back(std::uint32_t partition, std::uint64_t last_sequence);
  void receipted(Sent& message, std::uint64_t sent_at_ms, pb::Reason refusal);
  void revoked(const std::string& client) { revoked_at_ms_.emplace(client, timeline_.now_ms()); }

  // The message that a record stands for, which it must equal.
  Sent& identify(const pb::Record& record);
  void check_gaps_were_reported() const;

  [[nodiscard]] std::uint64_t revoked_at_ms(const std::string& client) const;
  [[nodiscard]] const std::deque<Stream>& streams() const { return streams_; }
  // For each topic by its index, the last retained message of each log. One of them must be the topic's
  // value.
  [[nodiscard]] std::map<std::size_t, std::vector<const Sent*>> last_retained() const;
  // The sum of the counts in the events under a topic, where one without a count is one.
  [[nodiscard]] std::uint64_t events(const std::string& topic) const;
  [[nodiscard]] std::uint64_t messages_logged() const { return messages_logged_; }

  std::vector<Excuses> excuses;  // by partition
  // A subscription that began before this may have missed retained messages, or seen some that were then
  // lost.
  std::uint64_t retained_in_doubt_until_ms = 0;
  bool any_rollback = false;
  bool refuses_clears = false;  // a client is past its limit of tombstones

 private:
  struct Logged {
    std::uint64_t sequence;
    Sent* message;
    bool retained;
  };
  struct Log {
    std::uint64_t last_sequence = 0;
    std::vector<Logged> messages;
  };

  void check_place_in_log(Sent& message, std::uint32_t partition);
  void take_event(const pb::Content& event, std::uint32_t partition);

  Timeline& timeline_;
  crypto::Vault vault_;
  std::deque<Stream> streams_;
  TextMap<Stream*> streams_by_id_;
  TextMap<Topic> topics_;
  std::vector<Log> logs_;
  TextMap<std::uint64_t> events_;
  TextMap<std::uint64_t> revoked_at_ms_;
  std::uint64_t messages_logged_ = 0;
  pb::LogBatch batch_;
};

}  // namespace edgeseal::sim
