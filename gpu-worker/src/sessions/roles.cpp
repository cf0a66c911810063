#include "sessions/roles.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "contract/constants.hpp"
#include "contract/topics.hpp"
#include "store/values.hpp"

namespace edgeseal {
namespace {

std::string_view value_of(std::string_view placeholder, const pb::ClientRecord& client) {
  if (placeholder == "client") return client.name();
  for (const pb::Header& attribute : client.attributes()) {
    if (attribute.name() == placeholder) return attribute.value();
  }
  return "";
}

// Nothing if the client lacks an attribute that the filter names.
std::optional<std::string> fill(std::string_view filter, const pb::ClientRecord& client) {
  std::string filled;
  for (Levels levels(filter); !levels.done();) {
    std::string_view level = levels.next();
    if (level.starts_with('{') && level.ends_with('}')) {
      level = value_of(level.substr(1, level.size() - 2), client);
      // The console allows no such value. If one got in, it would widen the grant.
      if (level.empty() || level.find_first_of("/+#") != std::string_view::npos) return std::nullopt;
    }
    filled.append(level).append(levels.done() ? "" : "/");
  }
  return filled;
}

template <class Filters>
std::vector<std::string> fill_all(const Filters& filters, const pb::ClientRecord& client) {
  std::vector<std::string> filled;
  for (const std::string& filter : filters) {
    if (auto one = fill(filter, client)) filled.push_back(std::move(*one));
  }
  return filled;
}

bool any_covers(const std::vector<std::string>& filters, std::string_view other) {
  return std::any_of(filters.begin(), filters.end(),
                     [&](const auto& filter) { return covers(filter, other); });
}

}  // namespace

bool Grants::may_publish(std::string_view topic) const {
  return !topic.starts_with('$') && any_covers(publish, topic);
}

bool Grants::may_subscribe(std::string_view filter) const { return any_covers(subscribe, filter); }

Grants grants_of(const pb::Role& role, const pb::ClientRecord& client) {
  Grants grants{fill_all(role.publish(), client), fill_all(role.subscribe(), client)};
  grants.subscribe.push_back(std::string(contract::kRepliesTopic) + '/' + client.name() + "/#");
  return grants;
}

void Roles::load(Context& context, redis::Client& redis) {
  TextMap<pb::Role> roles;
  scan_values<pb::Role>(context, redis, contract::keys::kRoles,
                        [&](std::string_view name, const pb::Role& role) { roles.emplace(name, role); });
  for (const auto& built_in : nlohmann::json::parse(contract::kBuiltInRolesJson)) {
    pb::Role role;
    for (const auto& filter : built_in["publish"]) role.add_publish(filter.get<std::string>());
    for (const auto& filter : built_in["subscribe"]) role.add_subscribe(filter.get<std::string>());
    roles[built_in["name"].get<std::string>()] = role;
  }
  roles_ = std::move(roles);
}

Grants Roles::grants_for(const pb::ClientRecord& client) const {
  const auto found = roles_.find(client.role());
  return grants_of(found == roles_.end() ? pb::Role::default_instance() : found->second, client);
}

}  // namespace edgeseal
