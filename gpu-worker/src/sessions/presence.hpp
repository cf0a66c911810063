// Which of a partition's clients are online, for the console and for $events.
#pragma once

#include "sessions/directory.hpp"
#include "store/events.hpp"

namespace edgeseal {

class Presence {
 public:
  Presence(Context& context, Transaction& transaction, Events& events)
      : context_(context), transaction_(transaction), events_(events) {}

  void load(store::Caller& caller, const Directory& directory, std::function<void()> then);
  void arrived(const Client& client);
  // A client that is only shaking hands again gets a moment to do so before it is called offline.
  void left(const Client& client, bool expected_back);
  void tick();

  [[nodiscard]] std::size_t online() const { return online_.size() - due_back_at_ms_.size(); }

 private:
  void store(const std::string& name, const std::string& client_id, bool online);
  void expect_back(const std::string& name);
  void go_offline(const std::string& name);

  Context& context_;
  Transaction& transaction_;
  Events& events_;
  TextMap<std::string> online_;  // name to id
  TextMap<std::uint64_t> due_back_at_ms_;
};

}  // namespace edgeseal
