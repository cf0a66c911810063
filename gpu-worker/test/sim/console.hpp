// What the console does to the store: it adds and revokes clients, keeps groups, and runs a blocking sink.
#pragma once

#include "client.hpp"

namespace edgeseal::sim {

class Console {
 public:
  Console(Timeline& timeline, Ledger& ledger, Cluster& cluster, const crypto::Key& master_key);

  // The client's node must be up.
  Client::Identity add_client(const std::string& name, const std::string& role = "app");
  // It may publish under `filter`. Every node must be up.
  void put_role(const std::string& name, const std::string& filter);
  // Every node must be up. A rotation of the master key seals a group again, and does not announce it.
  void put_group(const pb::Group& group, bool announced = true);
  void put_page_title(const std::string& role, const std::string& title);
  // The client's node must be up.
  void approve(const std::string& name);
  // Nothing if it is absent, or does not open.
  std::optional<pb::ClientRecord> record_of(const std::string& name);
  // Tries until the store confirms it, and then tells the ledger.
  void revoke(const std::string& name);
  [[nodiscard]] bool revoking() const { return revoking_ > 0; }

  // Puts an entry into an audit outbox, whose node must be up.
  void audit(std::string_view outbox, const std::string& topic);

  // Whether a stored value is sound.
  bool opens(const Node& node, std::string_view key, std::string_view field) {
    return vault_.open({key, field}, node.model.get(key, field)).has_value();
  }

  // Reads every log from its start, and holds it back from being trimmed. It checks that no entry goes
  // unread.
  void start_sink();
  bool sink_paused = false;

 private:
  void put_shared(std::string_view key, const std::string& field, const Message& value);
  void announce_roles();
  void swap(const pb::ClientRecord& record, const std::string& before);
  void try_to_revoke(const std::string& name);
  void run_sink(std::uint32_t partition);

  Timeline& timeline_;
  Ledger& ledger_;
  Cluster& cluster_;
  crypto::Vault vault_;
  std::size_t revoking_ = 0;
};

}  // namespace edgeseal::sim
