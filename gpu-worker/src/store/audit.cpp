#include "store/audit.hpp"

#include "store/values.hpp"

namespace edgeseal {

void AuditOutbox::restore(std::string_view audited) {
  pb::Audited last;
  open_value(context_, last, {transaction_.keys().state, kAuditedField}, audited);
  logged_.assign(last.fields().begin(), last.fields().end());
}

void AuditOutbox::look() {
  wanted_ = true;
  go_on();
}

void AuditOutbox::go_on() {
  if (stage_ != Stage::idle) return;
  if (!logged_.empty()) return erase_logged();
  if (found_.empty() && std::exchange(wanted_, false)) scan();
}

// After a failure of this or of a scan, the next look() tries again.
void AuditOutbox::erase_logged() {
  stage_ = Stage::asking;
  caller_.ask(
      store::Erase{key_, logged_},
      [this](store::Erase::Answer&) {
        stage_ = Stage::idle;
        logged_.clear();
        go_on();
      },
      [this](const store::Failure&) { stage_ = Stage::idle; });
}

void AuditOutbox::scan() {
  stage_ = Stage::asking;
  const auto open = [this](const std::string& field, const std::string& sealed) {
    pb::AuditBatch batch;
    if (open_value(context_, batch, {key_, field}, sealed) == Found::readable)
      found_[field] = std::move(batch);
  };
  const auto scanned = [this] {
    stage_ = Stage::idle;
    go_on();
  };
  caller_.scan(key_, open, scanned, [this](const store::Failure&) { stage_ = Stage::idle; });
}

void AuditOutbox::flush() {
  if (!ready()) return;
  constexpr int kEntriesPerCommit = 1000;
  pb::Audited audited;
  for (int entries = 0; entries < kEntriesPerCommit && !found_.empty();) {
    auto batch = found_.extract(found_.begin());
    for (pb::Content& entry : *batch.mapped().mutable_entries()) events_.append(std::move(entry));
    entries += std::max(1, batch.mapped().entries_size());
    audited.add_fields(batch.key());
  }
  stage_ = Stage::committing;
  if (shared()) {
    logged_.assign(audited.fields().begin(), audited.fields().end());
    transaction_.put(transaction_.keys().state, kAuditedField, audited);
  } else {
    for (const std::string& field : audited.fields()) transaction_.erase(key_, field);
  }
}

void AuditOutbox::committed() {
  if (stage_ != Stage::committing) return;
  stage_ = Stage::idle;
  go_on();
}

}  // namespace edgeseal
