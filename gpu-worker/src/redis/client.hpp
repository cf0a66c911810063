// Pipelines commands to whichever nodes hold their keys.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "redis/topology.hpp"

namespace edgeseal::redis {

// A command that is redirected, or whose script is gone, runs again after the rest of its pipeline.
// So one pipeline must not hold two writes whose order matters. After an Error, it is of no more use.
class Client {
 public:
  explicit Client(Topology& topology) : topology_(topology) {}

  void send(std::vector<Command> commands);
  // The replies to the last send(), in order. An error reply is thrown.
  std::vector<Reply> collect();

  std::vector<Reply> run(std::vector<Command> commands);
  Reply run(Command command);
  // An error reply is returned.
  Reply run_on(const Address& address, const Command& command);

  void scan_hash(std::string_view key, const std::function<void(std::string_view, std::string_view)>& visit);

  // Looks again at how many replicas each primary has.
  void count_replicas();
  bool has_replicas(std::string_view key) { return node_at(topology_.node_of(key)).replicas > 0; }
  // Returns once the replicas have all that this client has written.
  void await_replicas();

 private:
  struct Node {
    std::unique_ptr<Connection> connection;
    std::int64_t replicas = 0;
  };

  Node& node_at(const Address& address);
  Reply settle(const Command& command, Node* node, Reply reply);

  Topology& topology_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<Command> sent_;
  std::vector<Node*> sent_to_;
};

}  // namespace edgeseal::redis
