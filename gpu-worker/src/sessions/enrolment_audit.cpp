#include "sessions/enrolment_audit.hpp"

#include <nlohmann/json.hpp>

#include "store/values.hpp"

namespace edgeseal {
namespace {

std::pair<std::string, std::string> seal_enrol_entry(Context& context, std::string_view outbox,
                                                     const std::string& actor, const std::string& client,
                                                     const nlohmann::ordered_json& changes) {
  pb::AuditBatch batch;
  pb::Content& entry = *batch.add_entries();
  entry.set_topic(std::string(contract::kAuditTopic).append("/client/").append(client));
  entry.set_payload(nlohmann::ordered_json{
      {"actor", actor}, {"action", "client.enrol"}, {"target", client}, {"changes", changes}}
                        .dump());
  entry.set_content_type("application/json");
  entry.set_captured_at_ms(static_cast<std::int64_t>(context.now.wall_ms));

  constexpr std::size_t kTimeDigits = 17;
  std::string field = std::to_string(context.now.wall_ms * 1000);
  field.insert(0, kTimeDigits - std::min(kTimeDigits, field.size()), '0');
  field.append("-").append(to_hex(crypto::random_bytes(8)));
  return {field, context.vault.seal({outbox, field}, batch.SerializeAsString())};
}

}  // namespace

std::pair<std::string, std::string> seal_enrolment(Context& context, std::string_view outbox,
                                                   const std::string& client) {
  return seal_enrol_entry(context, outbox, client, client,
                          {{"state", {{"from", "invited"}, {"to", "active"}}}});
}

std::pair<std::string, std::string> seal_group_enrolment(Context& context, std::string_view outbox,
                                                         const pb::ClientRecord& client) {
  nlohmann::ordered_json changes;
  changes["state"]["to"] = client.state() == pb::CLIENT_STATE_PENDING ? "pending" : "active";
  changes["group"]["to"] = client.group();
  changes["role"]["to"] = client.role();
  for (const pb::Header& attribute : client.attributes())
    changes["attributes"]["to"][attribute.name()] = attribute.value();
  // No token's name and no client's begins with `$`.
  return seal_enrol_entry(context, outbox, "$group:" + client.group(), client.name(), changes);
}

}  // namespace edgeseal
