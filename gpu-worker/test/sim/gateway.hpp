// What gateway/src/ does, as far as a worker can tell: it queues clients' frames within a window, and passes
// replies on.
#pragma once

#include <deque>
#include <map>

#include "node.hpp"

namespace edgeseal::sim {

struct Socket {
  Socket(Timeline& timeline, std::uint32_t partition)
      : to_gateway(timeline), to_client(timeline), partition(partition) {}

  Wire to_gateway, to_client;
  std::function<void(const std::string& frames)> on_frames;
  Action on_close;
  std::uint32_t welcomes = 0;  // since the last hello, lost ones too

  // The gateway's own.
  const std::uint32_t partition;
  std::uint32_t id = 0;
  std::uint32_t confirming = 0;  // the session whose confirmation may pass
  bool admitted = false;
};

using SocketPtr = std::shared_ptr<Socket>;

class Gateway {
 public:
  Gateway(Timeline& timeline, Cluster& cluster) : timeline_(timeline), cluster_(cluster) { process_.end(); }

  // What a client does.
  void connect(const SocketPtr& socket);
  void send(const SocketPtr& socket, std::string frame);
  void hang_up(const SocketPtr& socket);

  // Does nothing if it is running.
  void start();
  void crash();
  void lose_connection(Node& node);
  // Delays the frames for the node, or the replies from it.
  void stall_connection(const Node& node, std::uint64_t duration_ms);
  // The client does not read for a while, and the worker is told so.
  void congest(const SocketPtr& socket, std::uint64_t duration_ms);

  // So many of the next batches of replies vanish.
  std::uint64_t batches_to_lose = 0;

 private:
  // One ingress stream.
  struct Lane {
    std::deque<pb::Relayed> waiting;
    std::vector<pb::ReplyEcho> echoes;
    std::uint64_t sent_bytes = 0;
    std::uint64_t asked_bytes = 0;
    std::uint64_t echoed_bytes = 0;
  };
  // To one node, under an id of its own.
  struct Route {
    std::string id;
    Lifetime server;
    Wire appends, replies;
  };

  void open_route(Node& node);
  void take(Socket& socket, std::string frame);
  void tell(const Socket& socket, pb::ConnectionEvent event);
  void flush_soon();
  void append(std::uint32_t partition, bool data, Route& route);
  void deliver(const std::string& message, const Node& from);
  void lose_sessions(std::uint32_t partition, std::uint32_t retry_after_ms);
  static void pass_on(const SocketPtr& socket, std::string frames);
  Lane& lane(std::uint32_t partition, bool data) {
    return lanes_.at(2 * std::size_t{partition} + (data ? 1 : 0));
  }
  std::shared_ptr<Route>& route_of(std::uint32_t partition) {
    return routes_[cluster_.node_of(partition).index];
  }

  Timeline& timeline_;
  Cluster& cluster_;
  Lifetime process_;
  std::vector<std::shared_ptr<Route>> routes_;  // by node; null while it is out of reach
  std::vector<Lane> lanes_;
  std::map<std::uint32_t, SocketPtr> sockets_;
  std::uint32_t last_socket_ = 0;
  bool flush_due_ = false;
};

}  // namespace edgeseal::sim
