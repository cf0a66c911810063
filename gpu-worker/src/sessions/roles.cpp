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

TextMap<pb::Role> built_in_roles() {
  TextMap<pb::Role> roles;
  for (const auto& built_in : nlohmann::json::parse(contract::kBuiltInRolesJson)) {
    pb::Role& role = roles[built_in["name"].get<std::string>()];
    for (const auto& filter : built_in["publish"]) role.add_publish(filter.get<std::string>());
    for (const auto& filter : built_in["subscribe"]) role.add_subscribe(filter.get<std::string>());
  }
  return roles;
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

Roles::Roles(Context& context) : context_(context), roles_(built_in_roles()) {}

std::uint64_t Roles::refresh() {
  const std::uint64_t ticket = wanted_ = begun_ + 1;
  if (finished_ == begun_) read();
  return ticket;
}

void Roles::tick() {
  if (!complete_ && finished_ == begun_) refresh();
}

void Roles::read() {
  begun_ = wanted_;
  reading_.clear();
  caller_.scan(
      contract::keys::kRoles,
      [this](const std::string& name, const std::string& sealed) { reading_[name] = sealed; },
      [this] { read_pages(); }, [this](const store::Failure&) { finish(false); });
}

void Roles::read_pages() {
  const auto stored = std::make_shared<TextMap<std::string>>();
  caller_.scan(
      contract::keys::kPages,
      [stored](const std::string& field, const std::string& sealed) { (*stored)[field] = sealed; },
      [this, stored] {
        if (pages_.update(context_, std::move(*stored))) ++version_;
        read_groups();
      },
      [this](const store::Failure&) { finish(false); });
}

void Roles::read_groups() {
  const auto stored = std::make_shared<TextMap<std::string>>();
  caller_.scan(
      contract::keys::kGroups,
      [stored](const std::string& name, const std::string& sealed) { (*stored)[name] = sealed; },
      [this, stored] {
        groups_.update(context_, *stored);
        finish(true);
      },
      [this](const store::Failure&) { finish(false); });
}

void Roles::finish(bool complete) {
  if (std::exchange(complete_, complete) != complete) ++version_;
  if (complete && begun_ >= changed_) changed_ = 0;
  const bool outdated = !complete && changed_ != 0;
  if (std::exchange(outdated_, outdated) != outdated) ++version_;
  if (complete && reading_ != stored_) {
    TextMap<pb::Role> roles = built_in_roles();
    for (const auto& [name, sealed] : stored_) {
      if (!reading_.contains(name)) context_.quarantine.remove({contract::keys::kRoles, name});
    }
    for (const auto& [name, sealed] : reading_) {
      pb::Role role;
      const Found found = open_value(context_, role, {contract::keys::kRoles, name}, sealed);
      if (found == Found::readable) roles.emplace(name, std::move(role));
      if (found == Found::unreadable && has(name)) roles.emplace(name, roles_.at(name));
    }
    roles_ = std::move(roles);
    stored_ = std::move(reading_);
    ++version_;
  }
  finished_ = begun_;
  if (wanted_ > begun_) read();
}

bool Roles::knows(std::string_view name) const {
  return stored_.contains(name) ? has(name) && !outdated_ : has(name) || complete_;
}

GroupPtr Roles::group(std::string_view key_id) const {
  GroupPtr group = outdated_ ? nullptr : groups_.find(key_id);
  return group && knows(group->record.role()) ? group : nullptr;
}

Grants Roles::grants_for(const pb::ClientRecord& client) const {
  const auto found = roles_.find(client.role());
  return grants_of(found == roles_.end() ? pb::Role::default_instance() : found->second, client);
}

}  // namespace edgeseal
