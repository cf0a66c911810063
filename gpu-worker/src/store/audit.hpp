// Moves the audit trail's entries from an outbox, where they were committed with their changes, into the log.
// Each gets there exactly once.
#pragma once

#include <map>

#include "store/events.hpp"

namespace edgeseal {

// A partition's own outbox is emptied by the commit that logs its entries. The shared one may be on another
// node, so that commit notes which fields it took, and they are removed before any more are taken.
class AuditOutbox {
 public:
  AuditOutbox(Context& context, Transaction& transaction, Events& events, std::string_view key)
      : context_(context), transaction_(transaction), events_(events), key_(key) {}

  // From the state's `audited`, for the shared outbox.
  void restore(std::string_view audited);
  // It may have something new.
  void look();
  [[nodiscard]] bool ready() const { return stage_ == Stage::idle && !found_.empty() && logged_.empty(); }
  // Adds some of what it has found to the next commit.
  void flush();
  void committed();

 private:
  enum class Stage { idle, asking, committing };

  [[nodiscard]] bool shared() const { return key_ == contract::keys::kSharedAudit; }
  void go_on();
  void erase_logged();
  void scan();

  Context& context_;
  Transaction& transaction_;
  Events& events_;
  const std::string_view key_;
  // Its own, since an outage of the shared outbox's node must not cost the partition.
  store::Caller caller_{context_.calls};
  Stage stage_ = Stage::idle;
  bool wanted_ = false;
  std::map<std::string, pb::AuditBatch> found_;  // fields begin with their time
  std::vector<std::string> logged_;              // and not yet known to be removed
};

}  // namespace edgeseal
