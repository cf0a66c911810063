// Reads the roles from Redis, and with them the groups and the device page's settings.
#pragma once

#include <string>

#include "context.hpp"
#include "contract/messages.hpp"
#include "sessions/grants.hpp"
#include "sessions/groups.hpp"
#include "sessions/pages.hpp"

namespace edgeseal {

// Shared by all of a worker's partitions. While the stored roles cannot be read, the last known ones hold,
// unless they are known to have changed.
class Roles {
 public:
  explicit Roles(Context& context);

  // Has the roles read again from now on. Returns a ticket for refreshed().
  std::uint64_t refresh();
  // The same, when a role is known to have changed.
  std::uint64_t refresh_changed() { return changed_ = refresh(); }
  // Whether that reading has ended, well or not.
  [[nodiscard]] bool refreshed(std::uint64_t ticket) const { return finished_ >= ticket; }
  void tick();

  // Changes whenever an answer of has(), knows(), grants_for() or pages() may have.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] bool has(std::string_view name) const { return roles_.contains(name); }
  // False if there may be such a role, which cannot be read.
  [[nodiscard]] bool knows(std::string_view name) const;
  // A role that does not exist grants nothing.
  [[nodiscard]] Grants grants_for(const pb::ClientRecord& client) const;
  [[nodiscard]] const Pages& pages() const { return pages_; }
  // Null if there is none, or while it or its role cannot be relied on.
  [[nodiscard]] GroupPtr group(std::string_view key_id) const;

 private:
  void read();
  void read_pages();
  void read_groups();
  void finish(bool complete);

  Context& context_;
  store::Caller caller_{context_.calls};
  TextMap<pb::Role> roles_;
  TextMap<std::string> stored_;  // sealed, as they were last read
  TextMap<std::string> reading_;
  Pages pages_;
  Groups groups_;
  bool complete_ = false;
  bool outdated_ = false;
  std::uint64_t changed_ = 0;  // the ticket of the last change that has yet to be read
  std::uint64_t wanted_ = 0;
  std::uint64_t begun_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t version_ = 0;
};

}  // namespace edgeseal
