// The groups whose links enrol new clients.
#pragma once

#include <memory>
#include <string>

#include "context.hpp"
#include "contract/messages.hpp"

namespace edgeseal {

// What a hello calls a secret by.
std::string key_id_of(std::string_view secret);

struct Group {
  pb::Group record;
  std::string sealed;  // the record as Redis holds it. A seat is taken only while it still does
  std::string key_id;
  crypto::X25519 static_key;

  [[nodiscard]] bool closed(std::uint64_t now_ms) const {
    return record.revoked() || (record.expires_at_ms() != 0 && now_ms >= record.expires_at_ms());
  }
};

using GroupPtr = std::shared_ptr<const Group>;

class Groups {
 public:
  // Takes the whole hash, still sealed. A group that does not open is quarantined, and enrols nobody.
  void update(Context& context, const TextMap<std::string>& stored);
  [[nodiscard]] GroupPtr find(std::string_view key_id) const;

 private:
  TextMap<GroupPtr> by_name_;  // null for one that cannot be used
  TextMap<GroupPtr> by_key_id_;
};

}  // namespace edgeseal
