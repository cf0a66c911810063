// Who may publish and subscribe to what.
#pragma once

#include <string>
#include <vector>

#include "context.hpp"
#include "redis/client.hpp"

namespace edgeseal {

// A role's filters, filled in for one client.
struct Grants {
  std::vector<std::string> publish;
  std::vector<std::string> subscribe;

  [[nodiscard]] bool may_publish(std::string_view topic) const;
  [[nodiscard]] bool may_subscribe(std::string_view filter) const;
};

Grants grants_of(const pb::Role& role, const pb::ClientRecord& client);

class Roles {
 public:
  void load(Context& context, redis::Client& redis);
  [[nodiscard]] bool has(std::string_view name) const { return roles_.contains(name); }
  // A role that does not exist grants nothing.
  [[nodiscard]] Grants grants_for(const pb::ClientRecord& client) const;

 private:
  TextMap<pb::Role> roles_;
};

}  // namespace edgeseal
