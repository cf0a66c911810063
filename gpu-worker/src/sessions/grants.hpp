// Who may publish and subscribe to what.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "contract/messages.hpp"

namespace edgeseal {

// A role's filters, filled in for one client.
struct Grants {
  std::vector<std::string> publish;
  std::vector<std::string> subscribe;

  [[nodiscard]] bool may_publish(std::string_view topic) const;
  [[nodiscard]] bool may_subscribe(std::string_view filter) const;
};

Grants grants_of(const pb::Role& role, const pb::ClientRecord& client);

}  // namespace edgeseal
