// What operators have set for the device page, by role and by site.
#pragma once

#include <string>

#include "context.hpp"
#include "contract/messages.hpp"

namespace edgeseal {

class Pages {
 public:
  // Takes the whole hash, still sealed. Returns whether it has changed.
  bool update(Context& context, TextMap<std::string> stored);
  // Empty if nothing is set for this client.
  [[nodiscard]] std::string json_for(const pb::ClientRecord& client) const;

 private:
  TextMap<std::string> stored_;
  TextMap<pb::PageSettings> settings_;
};

}  // namespace edgeseal
