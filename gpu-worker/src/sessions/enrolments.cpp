#include "sessions/enrolments.hpp"

#include "contract/names.hpp"

namespace edgeseal {

GroupPtr Enrolments::group_for(std::string_view key_id, std::string_view name) const {
  GroupPtr group = roles_.group(key_id);
  // A gateway chooses the stream that a hello goes into. In another partition's, a name in use would look
  // free.
  return group && partition_of_client(name, context_.partitions) == partition_ ? group : nullptr;
}

pb::Reason Enrolments::objection_to(const Group& group, std::string_view name, std::uint32_t suite) const {
  // First, so that a closed link tells nothing of which names are in use.
  if (group.closed(context_.now.wall_ms)) return pb::REASON_GROUP_CLOSED;
  if (suite != group.record.suite() || es_suite_by_id(suite) == nullptr) return pb::REASON_WRONG_SUITE;
  if (!valid_client_name(name) || directory_.find(name)) return pb::REASON_NAME_TAKEN;
  return context_.budget.has_memory(partition_, Budget::Use::message) ? pb::REASON_UNSPECIFIED
                                                                      : pb::REASON_BUSY;
}

pb::Reason Enrolments::objection_to(const Request& request) const {
  const GroupPtr group = roles_.group(request.key_id);
  if (!group || context_.now.steady_ms > request.deadline_ms) return pb::REASON_RENEW;
  return objection_to(*group, request.name, request.suite);
}

void Enrolments::enrol(const Request& request, const Then& then) {
  using Outcome = store::TakeSeat::Outcome;
  if (const pb::Reason objection = objection_to(request)) return then(objection);
  const GroupPtr group = roles_.group(request.key_id);
  const auto seated = [this, group, request, then](store::TakeSeat::Answer& answer) {
    if (answer.outcome == Outcome::full) return then(pb::REASON_GROUP_FULL);
    if (answer.outcome == Outcome::changed) {
      // Not every writer leaves a hint: a rotation of the master key does not.
      roles_.refresh();
      return then(pb::REASON_RENEW);
    }
    if (const pb::Reason objection = objection_to(request)) return then(objection);
    directory_.create(record_for(group->record, request), [then] { then(pb::REASON_UNSPECIFIED); });
  };
  const pb::Group& record = group->record;
  // The seats may be on another node, whose outage must not cost the partition.
  caller_.ask(
      store::TakeSeat{record.name(), group->sealed, to_hex(record.id()), record.max_clients(), request.name},
      seated, [then](const store::Failure&) { then(pb::REASON_BUSY); });
}

pb::ClientRecord Enrolments::record_for(const pb::Group& group, const Request& request) const {
  constexpr std::size_t kClientIdBytes = 16;
  pb::ClientRecord record;
  record.set_id(crypto::random_bytes(kClientIdBytes));
  record.set_name(request.name);
  record.set_version(1);
  record.set_state(group.needs_approval() ? pb::CLIENT_STATE_PENDING : pb::CLIENT_STATE_ACTIVE);
  record.set_role(group.role());
  record.set_suite(group.suite());
  *record.mutable_attributes() = group.attributes();
  *(group.needs_approval() ? record.mutable_pending_secret() : record.mutable_secret()) =
      request.secret.view();
  record.set_created_at_ms(context_.now.wall_ms);
  record.set_rotated_at_ms(context_.now.wall_ms);
  record.set_fresh_name(true);
  record.set_group(group.name());
  return record;
}

}  // namespace edgeseal
