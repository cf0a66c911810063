#include "sessions/pages.hpp"

#include <nlohmann/json.hpp>

#include "contract/constants.hpp"
#include "store/values.hpp"

namespace edgeseal {

bool Pages::update(Context& context, TextMap<std::string> stored) {
  using contract::keys::kPages;
  if (stored == stored_) return false;
  for (const auto& [field, sealed] : stored_) {
    if (stored.contains(field)) continue;
    context.quarantine.remove({kPages, field});
    settings_.erase(field);
  }
  for (const auto& [field, sealed] : stored) {
    pb::PageSettings settings;
    if (open_value(context, settings, {kPages, field}, sealed) == Found::readable)
      settings_[field] = std::move(settings);
  }
  stored_ = std::move(stored);
  return true;
}

std::string Pages::json_for(const pb::ClientRecord& client) const {
  if (settings_.empty()) return "";
  nlohmann::json page;
  const auto apply = [&](const std::string& field) {
    const auto found = settings_.find(field);
    if (found == settings_.end()) return;
    const pb::PageSettings& settings = found->second;
    if (!settings.title().empty()) page["title"] = settings.title();
    const auto& sensors = settings.sensors().names();
    if (settings.has_sensors()) page["sensors"] = std::vector<std::string>(sensors.begin(), sensors.end());
  };
  apply("role/" + client.role());
  for (const pb::Header& attribute : client.attributes()) {
    if (attribute.name() == "site") apply("site/" + attribute.value());
  }
  return page.is_null() ? "" : page.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace edgeseal
