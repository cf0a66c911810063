#include "sessions/roles.hpp"

#include <nlohmann/json.hpp>

#include "contract/constants.hpp"
#include "store/values.hpp"

namespace edgeseal {
namespace {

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
