// The door between one partition and its clients: frames come in and are opened, and replies are sealed.
#pragma once

#include <vector>

#include "sessions/admissions.hpp"
#include "store/stream_cursor.hpp"

namespace edgeseal {

// What a worker's partitions add up to.
struct Census {
  std::size_t sessions = 0;
  std::size_t clients_online = 0;
  std::size_t unopened_messages = 0;
  std::size_t unopened_bytes = 0;
  std::size_t held_messages = 0;
  std::size_t undelivered_messages = 0;
  std::size_t active_sessions = 0;  // that have published since the last tick
};

// When another step is needed even if nothing arrives.
enum class Work { none, soon, now };

class Sessions {
 public:
  // Is given what live sessions say, once its tag has been checked, in each lane's order. A reason that it
  // returns ends the session.
  class Listener {
   public:
    virtual pb::Reason published(const SessionPtr& session, std::string_view plaintext,
                                 std::uint64_t arrived_at_ms) = 0;
    virtual pb::Reason controlled(Session& session, const pb::ClientControl& control) = 0;
    // The last number that has been taken from a stream of this client.
    [[nodiscard]] virtual std::uint64_t last_number(const Client& client, std::uint64_t stream) const = 0;
    virtual void ended(Session& session) = 0;
    virtual void client_changed(Client& client) = 0;
    virtual void roles_changed() = 0;
    // The partition's audit outbox has something new.
    virtual void audited() = 0;

   protected:
    ~Listener() = default;
  };

  // `generation` tells this owner's reads of the partition's streams from those of earlier ones.
  Sessions(Context& context, store::Caller& caller, Transaction& transaction, Events& events, Roles& roles,
           Gateways& gateways, Listener& listener, std::uint64_t generation);

  // The streams that the last owner left are of no use: its sessions went with it, and load() reads the
  // records that the hints are about. This must be committed before load().
  void discard_streams();
  void load(std::function<void()> then);

  enum class Intake { changes, control, data };  // each with those before it
  void add_reads(std::vector<store::StreamRead>& reads, Intake intake) const;
  void take(const store::StreamNews& news);
  // Applies the changes to clients and roles that have been read. Until it returns true some are still being
  // read, and no client may be let in or sent a message.
  bool apply_changes();

  // These two make one step, with the batch opened in between. Without `take_data` only control is opened.
  void add_to_open(Batch& batch, bool take_data);
  void admit(const Batch& batch);
  void flush(bool everything);
  void add_to_seal(Batch& batch, Durable durable);

  void tick(bool holding_back);
  void count(Census& census) const;
  [[nodiscard]] Work work() const;
  [[nodiscard]] Directory& directory() { return directory_; }

 private:
  struct Opening {
    SessionPtr session;
    std::size_t first_job;
    std::size_t control_messages;
    std::size_t data_messages;
    std::uint64_t arrived_at_ms;
  };

  void take_ingress(const store::StreamNews& news);
  void relay(const Route& route, pb::Relayed& relayed, std::uint64_t arrived_at_ms);
  void take_event(const Route& route, pb::ConnectionEvent event);
  void take_sealed(const Route& route, pb::FrameKind kind, std::string frame, std::uint64_t arrived_at_ms);
  std::size_t add_data(Session& session, Batch& batch);
  pb::Reason apply(const Opening& opening, const Batch& batch);
  pb::Reason apply_control(const SessionPtr& session, std::string_view plaintext);
  void refuse(Session& session, pb::Reason reason);

  Context& context_;
  store::Caller& caller_;
  const PartitionKeys& keys_;
  Roles& roles_;
  Gateways& gateways_;
  Listener& listener_;
  StreamCursor changes_;
  StreamCursor control_;
  StreamCursor data_;
  Directory directory_;
  Enrolments enrolments_;
  Presence presence_;
  Agenda agenda_;
  Links links_;
  Admissions admissions_;

  std::vector<store::StreamNews> ingress_;
  std::vector<Opening> openings_;
  std::vector<SessionPtr> sealing_;
  std::uint64_t roles_version_ = 0;
  // After a hint nothing more is read until clients have had a turn, so that a run of hints cannot starve
  // them.
  enum class Turn { had, to_admit, to_seal } turn_ = Turn::had;
  Work left_to_open_ = Work::none;
  bool holding_back_ = false;
  std::uint64_t ticks_ = 1;
  std::size_t active_sessions_ = 0;
};

}  // namespace edgeseal
