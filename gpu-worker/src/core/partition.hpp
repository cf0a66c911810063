// All that a worker holds for one partition while it has the lease. It joins sessions, ingest and delivery to
// one transaction. After any failure it is thrown away, sessions included, and loaded again from the store.
#pragma once

#include <vector>

#include "core/commons.hpp"
#include "delivery/subscriptions.hpp"
#include "ingest/ingest.hpp"
#include "sessions/sessions.hpp"
#include "store/audit.hpp"

namespace edgeseal {

class Partition final : Sessions::Listener {
 public:
  // Begins to load it.
  Partition(Context& context, Commons& commons, std::uint32_t number, Lease lease);
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  ~Partition() { commons_.router.set_follower(number(), nullptr); }

  // A step calls these in order.
  void take(const store::StreamNews& news) { sessions_.take(news); }
  // Returns whether a commit of messages has been answered.
  bool advance();
  void add_to_open(Batch& batch);
  void admit(const Batch& batch);
  void prepare();
  void plan();
  void commit();
  void add_to_seal(Batch& batch);
  void add_reads(std::vector<store::StreamRead>& reads, bool take_data) const;

  void tick(bool holding_back);
  // For any partition whose survey has just been answered.
  void surveyed(std::uint32_t log);
  // Has a client's record read again.
  void reload_client(const std::string& name);
  // Gives the lease up with the next commit.
  void leave() { leaving_ = true; }
  void fail(std::string cause) { caller_.fail(std::move(cause)); }

  [[nodiscard]] std::uint32_t number() const { return transaction_.partition(); }
  // Rises with each partition that the worker takes.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] bool serving() const { return stage_ == Stage::serving && !leaving_; }
  [[nodiscard]] bool leaving() const { return leaving_; }
  [[nodiscard]] bool left() const { return stage_ == Stage::left; }
  [[nodiscard]] const std::string& failure() const { return caller_.failure(); }
  [[nodiscard]] Work work() const;
  void count(Census& census) const;

 private:
  enum class Stage { loading, surveying, serving, left };

  pb::Reason published(const SessionPtr& session, std::string_view plaintext,
                       std::uint64_t arrived_at_ms) override {
    return ingest_.take(session, plaintext, arrived_at_ms);
  }
  pb::Reason controlled(Session& session, const pb::ClientControl& control) override;
  [[nodiscard]] std::uint64_t last_number(const Client& client, std::uint64_t stream) const override {
    return ingest_.streams.last_number(client.record.id(), stream);
  }
  void ended(Session& session) override;
  void client_changed(Client& client) override;
  void roles_changed() override { subscriptions_.review_all(); }
  void audited() override { own_audit_.look(); }

  void load();
  void load_state();
  void load_subscriptions(std::string_view routed);
  void begin_serving();
  void check_ingress();
  [[nodiscard]] bool caught_up() const;

  Context& context_;
  Commons& commons_;
  const std::uint64_t generation_ = ++commons_.partitions_adopted;
  store::Caller caller_{context_.calls};
  Transaction transaction_;
  Events events_{context_, transaction_};
  AuditOutbox own_audit_{context_, transaction_, events_, transaction_.keys().audit};
  // Only partition 0 looks at it.
  AuditOutbox shared_audit_{context_, transaction_, events_, contract::keys::kSharedAudit};
  Permits permits_{context_, transaction_};
  RetainedWriter retained_{context_, transaction_, commons_.retained, commons_.cleaner};
  Sessions sessions_{context_,       caller_,           transaction_, events_,
                     commons_.roles, commons_.gateways, *this,        generation_};
  Ingest ingest_{context_, transaction_, events_, commons_.roles, retained_, permits_, commons_.held_bytes};
  Subscriptions subscriptions_{commons_.roles, commons_.index, commons_.retained, context_,
                               caller_,        transaction_,   permits_,          events_};

  Stage stage_ = Stage::loading;
  std::uint64_t survey_round_ = 0;
  // Clients are served once the logs have been matched this far, so that a new subscription gets nothing old.
  std::vector<LogPosition> catch_up_to_;
  bool rights_known_ = false;  // no change to a client or a role is still being read
  bool admitting_ = false;     // in this step
  bool flushing_ = false;      // in this step
  bool committed_ = false;
  bool leaving_ = false;
  bool renewal_due_ = false;
  bool flush_due_ = false;
  std::uint64_t ticks_ = 0;
};

}  // namespace edgeseal
