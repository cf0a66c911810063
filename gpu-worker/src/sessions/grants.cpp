#include "sessions/grants.hpp"

#include <algorithm>
#include <optional>

#include "contract/constants.hpp"
#include "contract/topics.hpp"

namespace edgeseal {
namespace {

std::string_view value_of(std::string_view placeholder, const pb::ClientRecord& client) {
  if (placeholder == "client") return client.name();
  for (const pb::Header& attribute : client.attributes()) {
    if (attribute.name() == placeholder) return attribute.value();
  }
  return "";
}

// Attributes are free text. These would make a filter reach further than its role means it to.
bool widens(std::string_view value) {
  return value.find_first_of("/+#") != std::string_view::npos || value.starts_with('$') || value == "all";
}

// Nothing if the client lacks an attribute that the filter names, or has one that would widen it.
std::optional<std::string> fill(std::string_view filter, const pb::ClientRecord& client) {
  std::string filled;
  for (Levels levels(filter); !levels.done();) {
    std::string_view level = levels.next();
    if (level.starts_with('{') && level.ends_with('}')) {
      level = value_of(level.substr(1, level.size() - 2), client);
      if (level.empty() || widens(level)) return std::nullopt;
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

// Only an API token's scope opens the audit trail, whatever a role says.
bool Grants::may_subscribe(std::string_view filter) const {
  return Levels(filter).next() != contract::kAuditTopic && any_covers(subscribe, filter);
}

Grants grants_of(const pb::Role& role, const pb::ClientRecord& client) {
  Grants grants{fill_all(role.publish(), client), fill_all(role.subscribe(), client)};
  grants.subscribe.push_back(std::string(contract::kRepliesTopic) + '/' + client.name() + "/#");
  return grants;
}

}  // namespace edgeseal
