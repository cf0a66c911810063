// All that a worker holds for one partition while it has the lease. The methods follow the order of a step.
#pragma once

#include <optional>
#include <vector>

#include "intake/intake.hpp"
#include "pipeline/admissions.hpp"
#include "store/stream_cursor.hpp"

namespace edgeseal {

// What a worker's partitions add up to.
struct Census {
  std::size_t sessions = 0;
  std::size_t clients_online = 0;
  std::size_t unopened_messages = 0;
  std::size_t unopened_bytes = 0;
  std::size_t undelivered_messages = 0;
  std::size_t active_sessions = 0;  // that have published since the last tick
};

class Partition {
 public:
  Partition(Context& context, Commons& commons, const PartitionKeys& keys, Lease lease);

  // The streams that the last owner left are of no use: its sessions went with it, and load() reads the
  // records that the hints are about. This goes through a commit, and must come before load().
  void discard_streams();
  void load(redis::Client& redis, std::uint32_t partitions);

  void add_reads(std::vector<redis::StreamRead>& reads, bool take_data) const;
  void take(const redis::StreamNews& news, redis::Client& redis, Gateways& gateways);
  void roles_changed();

  static constexpr std::size_t kBatchBytes = 16 * Settings::kMiB;
  void add_to_open(Batch& batch, std::size_t most_bytes = kBatchBytes);
  void admit(const Batch& batch, redis::Client& redis);

  // Nothing if there is nothing to write. `lease_ms` as for commit.lua.
  std::optional<redis::Command> take_commit(bool everything, std::uint64_t lease_ms);
  // The log entries of the commit that has just succeeded.
  std::vector<LogEntry> committed();

  void add_to_seal(Batch& batch, redis::Client& redis);

  void tick(bool holding_back);
  void count(Census& census) const;

  enum class Work { none, soon, now };
  // Whether another step is needed even if nothing arrives.
  [[nodiscard]] Work work() const;

  [[nodiscard]] const PartitionKeys& keys() const { return transaction.keys(); }
  [[nodiscard]] redis::StreamId log_head() const { return log_.head(); }

  // Set when take() has read the roles again, which every partition must then hear of.
  bool roles_hinted = false;
  // While it is, data waits unopened.
  bool full = false;
  // Clients are served once the logs have been matched this far, so that a new subscription gets nothing old.
  std::vector<redis::StreamId> catch_up_to;
  Transaction transaction;

 private:
  struct Opening {
    SessionPtr session;
    std::size_t first_job;
    std::size_t control_messages;
    std::size_t data_messages;
    std::uint64_t arrived_at_ms;
  };

  void take_changes(const redis::StreamNews& news, redis::Client& redis);
  void take_ingress(const redis::StreamNews& news, bool data_lane, Gateways& gateways);
  void review(const std::vector<ClientPtr>& clients);
  std::size_t add_data(Session& session, Batch& batch, std::size_t most_bytes);
  pb::Reason apply(const Opening& opening, const Batch& batch);
  pb::Reason apply_control(const SessionPtr& session, std::string_view plaintext);
  [[nodiscard]] bool caught_up() const;

  Context& context_;
  Commons& commons_;
  StreamCursor changes_;
  StreamCursor control_;
  StreamCursor data_;
  LogWriter log_{context_, transaction};
  Events events_{context_, log_};
  Marks marks_{context_, transaction};
  Permits permits_{context_, transaction};
  Directory directory_{context_, transaction.keys()};
  Presence presence_{context_, transaction, events_};
  Agenda agenda_;
  Links links_{context_, directory_, agenda_};

 public:
  Subscriptions subscriptions{context_, commons_, transaction, permits_, events_};

 private:
  Intake intake_{context_, commons_.roles, commons_.retained, transaction, log_, marks_, permits_, events_};
  Admissions admissions_{context_, directory_, links_, agenda_, presence_, subscriptions, events_};

  std::vector<Opening> openings_;
  std::vector<SessionPtr> sealing_;
  std::vector<std::pair<std::uint64_t, std::size_t>> receipted_;  // arrival time, and messages
  std::vector<LogEntry> logged_;
  Work left_to_open_ = Work::none;
  bool holding_back_ = false;
  std::uint64_t ticks_ = 1;
  std::size_t active_sessions_ = 0;
};

}  // namespace edgeseal
