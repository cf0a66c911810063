#include "gateway.hpp"

#include <algorithm>

#include "contract/frames.hpp"
#include "store/keys.hpp"

namespace edgeseal::sim {
namespace {

// As in gateway/src/ingress.ts and relay.ts.
constexpr std::uint64_t kEntryBytes = std::uint64_t{512} * 1024;
constexpr std::uint64_t kWindowBytes = 4 * kEntryBytes;
constexpr std::uint64_t kAskEveryBytes = kWindowBytes / 8;
constexpr std::uint64_t kItemBytes = 16;
constexpr std::uint32_t kRetryAfterMs = 1000;
constexpr std::uint64_t kRetryNodeMs = 400;

}  // namespace

void Gateway::start() {
  if (process_.alive()) return;
  process_ = {};
  flush_due_ = false;
  routes_.assign(cluster_.nodes.size(), nullptr);
  lanes_.assign(2 * std::size_t{cluster_.partitions}, {});
  for (Node& node : cluster_.nodes) open_route(node);
}

void Gateway::crash() {
  if (!process_.alive()) return;
  process_.end();
  for (std::shared_ptr<Route>& route : routes_) {
    if (route) std::exchange(route, nullptr)->replies.cut();
  }
  for (const auto& [id, socket] : std::exchange(sockets_, {})) {
    socket->to_gateway.cut();
    socket->to_client.send(socket->on_close);
  }
}

void Gateway::open_route(Node& node) {
  if (!node.up()) return timeline_.after(kRetryNodeMs, process_, [this, &node] { open_route(node); });
  const std::string id = join(node.index, to_hex(crypto::random_bytes(8)).substr(1));
  const auto route = routes_[node.index] =
      std::make_shared<Route>(Route{id, node.process(), Wire(timeline_), Wire(timeline_)});
  const auto listener = [this, route, &node](const std::string& message) {
    route->replies.send([this, message, &node] { deliver(message, node); });
  };
  const Lifetime& listening = route->replies.lifetime;
  node.listen(key_of(contract::keys::kReplies, id), listening, listener);
  for (const std::uint32_t partition : node.partitions)
    node.listen(keys_of(partition).restarts, listening, listener);
  node.watch(
      listening, [] {}, [this, &node] { lose_connection(node); });
}

void Gateway::lose_connection(Node& node) {
  if (!process_.alive() || !routes_[node.index]) return;
  std::exchange(routes_[node.index], nullptr)->replies.cut();
  for (const std::uint32_t partition : node.partitions) lose_sessions(partition, kRetryAfterMs);
  timeline_.after(timeline_.random.between(1, kRetryNodeMs), process_, [this, &node] { open_route(node); });
}

void Gateway::stall_connection(const Node& node, std::uint64_t duration_ms) {
  if (const auto& route = routes_[node.index])
    (timeline_.random.one_in(2) ? route->appends : route->replies).stall(duration_ms);
}

void Gateway::connect(const SocketPtr& socket) {
  if (!process_.alive()) {
    socket->to_gateway.cut();
    return socket->to_client.send(socket->on_close);
  }
  sockets_[socket->id = ++last_socket_] = socket;
}

void Gateway::send(const SocketPtr& socket, std::string frame) {
  socket->to_gateway.send(
      [this, socket, frame = std::move(frame)]() mutable { take(*socket, std::move(frame)); });
}

void Gateway::hang_up(const SocketPtr& socket) {
  socket->to_client.cut();
  socket->to_gateway.send([this, socket] {
    tell(*socket, pb::CONNECTION_EVENT_CLOSED);
    sockets_.erase(socket->id);
  });
}

void Gateway::congest(const SocketPtr& socket, std::uint64_t duration_ms) {
  if (!sockets_.contains(socket->id)) return;
  socket->to_client.stall(duration_ms);
  tell(*socket, pb::CONNECTION_EVENT_CONGESTED);
  timeline_.after(duration_ms, process_, [this, socket] { tell(*socket, pb::CONNECTION_EVENT_DRAINED); });
}

void Gateway::take(Socket& socket, std::string frame) {
  const pb::FrameKind kind = kind_of(frame);
  const bool served = route_of(socket.partition) != nullptr;
  if (const auto hello = kind == pb::FRAME_KIND_HELLO ? parse_hello(frame) : std::nullopt) {
    if (!served) return pass_on(sockets_.at(socket.id), notice_frame(0, pb::REASON_BUSY, kRetryAfterMs));
    socket.confirming = hello->session;
    socket.welcomes = 0;
  } else if (kind == pb::FRAME_KIND_CONTROL &&
             read_number<std::uint32_t>(frame, kFrameHeaderBytes) == socket.confirming) {
    socket.confirming = 0;
  } else if (!socket.admitted) {
    return;
  }
  if (!served) return;
  pb::Relayed& relayed = lane(socket.partition, kind == pb::FRAME_KIND_DATA).waiting.emplace_back();
  relayed.set_connection(socket.id);
  relayed.set_frame(std::move(frame));
  flush_soon();
}

void Gateway::tell(const Socket& socket, pb::ConnectionEvent event) {
  if (!route_of(socket.partition)) return;
  pb::Relayed& relayed = lane(socket.partition, false).waiting.emplace_back();
  relayed.set_connection(socket.id);
  relayed.set_event(event);
  flush_soon();
}

void Gateway::flush_soon() {
  if (std::exchange(flush_due_, true)) return;
  timeline_.after(timeline_.random.between(0, 2), process_, [this] {
    flush_due_ = false;
    for (std::uint32_t partition = 0; partition < cluster_.partitions; ++partition) {
      for (const bool data : {true, false}) {
        const Lane& from = lane(partition, data);
        while (from.waiting.size() + from.echoes.size() > 0 &&
               from.sent_bytes - from.echoed_bytes < kWindowBytes)
          append(partition, data, *route_of(partition));
      }
    }
  });
}

void Gateway::append(std::uint32_t partition, bool data, Route& route) {
  Lane& from = lane(partition, data);
  pb::IngressEntry entry;
  entry.set_gateway(route.id);
  std::uint64_t bytes = kItemBytes;
  for (; !from.waiting.empty() && bytes < kEntryBytes; from.waiting.pop_front()) {
    bytes += kItemBytes + from.waiting.front().frame().size();
    *entry.add_relayed() = std::move(from.waiting.front());
  }
  for (pb::ReplyEcho& echo : std::exchange(from.echoes, {})) *entry.add_echoes() = std::move(echo);
  from.sent_bytes += bytes;
  if (from.sent_bytes - from.asked_bytes >= kAskEveryBytes)
    entry.set_sent_bytes(from.asked_bytes = from.sent_bytes);

  const PartitionKeys& keys = keys_of(partition);
  route.appends.send([this, partition, &key = data ? keys.ingress_data : keys.ingress_control,
                      server = route.server, listening = route.replies.lifetime,
                      value = entry.SerializeAsString()]() mutable {
    const bool refused = server.alive() && !cluster_.node_of(partition).append(key, std::move(value));
    if (refused && listening.alive()) lose_sessions(partition, kRetryAfterMs);
  });
}

void Gateway::deliver(const std::string& message, const Node& from) {
  pb::ReplyBatch batch;
  require(parse(batch, message), "a batch of replies cannot be decoded");
  const bool lost = batches_to_lose > 0 && batch.replies_size() > 0;
  batches_to_lose -= lost ? 1 : 0;
  for (pb::Reply& reply : *batch.mutable_replies()) {
    const auto socket = sockets_.find(reply.connection());
    if (socket == sockets_.end()) continue;
    if (!reply.frames().empty() && kind_of(reply.frames()) == pb::FRAME_KIND_WELCOME)
      ++socket->second->welcomes;
    if (lost) continue;
    if (reply.admission() != pb::ADMISSION_UNSPECIFIED)
      socket->second->admitted = reply.admission() == pb::ADMISSION_ADMITTED;
    if (!reply.frames().empty()) pass_on(socket->second, std::move(*reply.mutable_frames()));
  }
  for (const pb::IngressEcho& echo : batch.echoes()) {
    Lane& echoed = lane(echo.partition(), echo.data_lane());
    echoed.echoed_bytes = std::max(echoed.echoed_bytes, echo.sent_bytes());
    flush_soon();
  }
  if (batch.sent_bytes() != 0 && &cluster_.node_of(batch.echo_partition()) == &from) {
    pb::ReplyEcho& echo = lane(batch.echo_partition(), false).echoes.emplace_back();
    echo.set_worker(batch.worker());
    echo.set_sent_bytes(batch.sent_bytes());
    flush_soon();
  }
  for (const std::uint32_t partition : batch.restarted_partitions()) lose_sessions(partition, 0);
}

void Gateway::lose_sessions(std::uint32_t partition, std::uint32_t retry_after_ms) {
  for (const bool data : {true, false}) {
    const std::uint64_t sent_bytes = lane(partition, data).sent_bytes;
    lane(partition, data) = {{}, {}, sent_bytes, sent_bytes, sent_bytes};
  }
  for (const auto& [id, socket] : sockets_) {
    if (socket->partition != partition) continue;
    socket->admitted = false;
    pass_on(socket, notice_frame(0, pb::REASON_SESSION_LOST, retry_after_ms));
  }
}

void Gateway::pass_on(const SocketPtr& socket, std::string frames) {
  require(frames.size() <= contract::kFrameBytes, "a reply is larger than a WebSocket message may be");
  socket->to_client.send([socket, frames = std::move(frames)] { socket->on_frames(frames); });
}

}  // namespace edgeseal::sim
