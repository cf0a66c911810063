#include "redis/client.hpp"

#include <chrono>
#include <thread>
#include <utility>

namespace edgeseal::redis {
namespace {

constexpr int kAttempts = 250;
constexpr auto kRetryPause = std::chrono::milliseconds(20);
constexpr std::uint64_t kWaitMs = 500;
constexpr int kWaits = 12;
// A replica that has been silent for longer is taken to be gone, or one stopped process would stop
// everything.
constexpr std::uint64_t kReplicaLagSeconds = 3;

// From "MOVED 3999 HOST:PORT" or "ASK 3999 HOST:PORT".
Address redirect_target(std::string_view error, const Address& asked) {
  const std::size_t start = error.rfind(' ') + 1;
  const std::size_t colon = error.rfind(':');
  const std::string_view host = error.substr(start, colon - start);
  return {host.empty() ? asked.host : std::string(host),
          static_cast<std::uint16_t>(to_number(error.substr(colon + 1)))};
}

std::int64_t live_replicas(Connection& connection) {
  const Reply info = connection.run(Command("INFO", "replication"));
  std::int64_t live = 0;
  for (std::uint64_t i = 0;; ++i) {
    const std::string_view line = info_field(info.text(), "slave" + std::to_string(i));
    if (line.empty()) return live;
    if (line.find("state=online") != std::string_view::npos &&
        to_number(line.substr(line.find("lag=") + 4)) <= kReplicaLagSeconds) {
      ++live;
    }
  }
}

}  // namespace

void Client::send(std::vector<Command> commands) {
  sent_ = std::move(commands);
  sent_to_.clear();
  for (const Command& command : sent_) sent_to_.push_back(&node_at(topology_.node_of(command.key())));
  for (std::size_t i = 0; i < sent_.size(); ++i) sent_to_[i]->connection->queue(sent_[i]);
  for (const auto& node : nodes_) node->connection->flush();
}

std::vector<Reply> Client::collect() {
  const std::vector<Command> commands = std::exchange(sent_, {});
  std::vector<Reply> replies;
  for (std::size_t i = 0; i < commands.size(); ++i) replies.push_back(sent_to_[i]->connection->receive());
  for (std::size_t i = 0; i < commands.size(); ++i) replies[i] = settle(commands[i], sent_to_[i], replies[i]);
  return replies;
}

// Each error handled here means that the command did not run.
Reply Client::settle(const Command& command, Node* node, Reply reply) {
  bool asking = false;
  for (int attempt = 0; !reply.error().empty(); ++attempt) {
    const std::string error(reply.error());
    const Address asked = node->connection->address();
    if (attempt == kAttempts) throw Error(asked.text() + ": " + error);
    if (error.starts_with("NOSCRIPT")) {
      node->connection->run(Command("SCRIPT", "LOAD", command.script_source()));
    } else if (error.starts_with("MOVED ") || error.starts_with("ASK ")) {
      asking = error.starts_with("ASK ");
      if (!asking && topology_.node_of(command.key()) == asked) topology_.refresh();
      node = &node_at(redirect_target(error, asked));
    } else if (error.starts_with("TRYAGAIN")) {
      std::this_thread::sleep_for(kRetryPause);
    } else {
      throw Error(asked.text() + ": " + error);
    }
    if (asking) node->connection->run(Command::routed_by("").add("ASKING"));
    reply = node->connection->run(command);
  }
  return reply;
}

std::vector<Reply> Client::run(std::vector<Command> commands) {
  send(std::move(commands));
  return collect();
}

Reply Client::run(Command command) {
  std::vector<Command> commands;
  commands.push_back(std::move(command));
  return run(std::move(commands)).front();
}

Reply Client::run_on(const Address& address, const Command& command) {
  return node_at(address).connection->run(command);
}

// HSCAN may name a field twice.
void Client::scan_hash(std::string_view key,
                       const std::function<void(std::string_view, std::string_view)>& visit) {
  std::string cursor = "0";
  do {
    const Reply page = run(Command("HSCAN", key, cursor, "COUNT", "2000"));
    cursor = page[0].text();
    const Reply pairs = page[1];
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) visit(pairs[i].text(), pairs[i + 1].text());
  } while (cursor != "0");
}

void Client::count_replicas() {
  const std::vector<Address> primaries = topology_.primaries();
  for (const Address& address : primaries) {
    Node& node = node_at(address);
    node.replicas = live_replicas(*node.connection);
  }
}

void Client::await_replicas() {
  const auto wait = [](const Node& node) {
    return Command::routed_by("").add("WAIT", node.replicas, kWaitMs);
  };
  for (const auto& node : nodes_) {
    if (node->replicas == 0) continue;
    node->connection->queue(wait(*node));
    node->connection->flush();
  }
  for (const auto& node : nodes_) {
    if (node->replicas == 0) continue;
    std::int64_t reached = node->connection->receive().integer();
    for (int waits = 1; reached < node->replicas; ++waits) {
      if (waits == kWaits) throw Error(node->connection->address().text() + ": its replicas do not keep up");
      node->replicas = live_replicas(*node->connection);
      reached = node->connection->run(wait(*node)).integer();
    }
  }
}

Client::Node& Client::node_at(const Address& address) {
  for (const auto& node : nodes_) {
    if (node->connection->address() == address) return *node;
  }
  auto node = std::make_unique<Node>(Node{topology_.connect(address)});
  node->replicas = live_replicas(*node->connection);
  return *nodes_.emplace_back(std::move(node));
}

}  // namespace edgeseal::redis
