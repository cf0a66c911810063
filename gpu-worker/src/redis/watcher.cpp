#include "redis/watcher.hpp"

#include <poll.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace edgeseal::redis {
namespace {

using std::chrono::milliseconds;

// A read ends by itself now and then, so that a silent connection can be told from an idle one.
constexpr milliseconds kBlock{2000};
constexpr milliseconds kOverdue = kBlock + std::chrono::seconds(Connection::kTimeoutSeconds);

}  // namespace

void Watcher::arm(const std::vector<StreamRead>& reads) {
  std::map<std::uint32_t, std::vector<StreamRead>> wanted;
  for (const StreamRead& read : reads) wanted[topology_.clustered() ? read.partition : 0].push_back(read);
  std::erase_if(groups_, [&](const auto& entry) {
    const auto found = wanted.find(entry.first);
    return !entry.second.under_way.empty() &&
           (found == wanted.end() || found->second != entry.second.under_way);
  });
  for (auto& [number, group_reads] : wanted) {
    if (Group& group = groups_[number]; group.under_way.empty()) start(group, std::move(group_reads));
  }
}

void Watcher::start(Group& group, std::vector<StreamRead> reads) {
  if (!group.connection) group.connection = topology_.connect(topology_.node_of(reads.front().key));
  Command command("XREAD", "COUNT", kEntriesPerRead, "BLOCK", kBlock.count(), "STREAMS");
  for (const StreamRead& read : reads) command.add(read.key);
  for (const StreamRead& read : reads) command.add(read.after.text());
  group.connection->queue(command);
  group.connection->flush();
  group.under_way = std::move(reads);
  group.since = std::chrono::steady_clock::now();
}

std::vector<StreamNews> Watcher::wait(milliseconds timeout) {
  std::vector<pollfd> sockets;
  std::vector<Group*> waiting;
  for (auto& [number, group] : groups_) {
    if (group.under_way.empty()) continue;
    sockets.push_back({group.connection->descriptor(), POLLIN, 0});
    waiting.push_back(&group);
  }
  std::vector<StreamNews> news;
  if (poll(sockets.data(), sockets.size(), static_cast<int>(timeout.count())) < 0) return news;
  const auto now = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < sockets.size(); ++i) {
    // Receiving from an overdue one fails, unless it was this process that stood still.
    if (sockets[i].revents != 0 || now - waiting[i]->since > kOverdue) finish(*waiting[i], news);
  }
  return news;
}

void Watcher::finish(Group& group, std::vector<StreamNews>& news) {
  const std::vector<StreamRead> reads = std::exchange(group.under_way, {});
  const Reply streams = group.connection->receive();
  const std::string_view error = streams.error();
  if (error.starts_with("MOVED ") || error.starts_with("ASK ") || error.starts_with("TRYAGAIN")) {
    // The slot is moving. Nothing is lost by asking again once it has.
    if (!error.starts_with("MOVED ")) std::this_thread::sleep_for(milliseconds(10));
    group.connection.reset();
    topology_.refresh();
    return;
  }
  for (std::size_t i = 0; i < streams.size(); ++i) {
    const std::string_view key = streams[i][0].text();
    const auto read =
        std::find_if(reads.begin(), reads.end(), [&](const auto& each) { return each.key == key; });
    if (read == reads.end()) throw Error("a read returned a stream that was not asked for");
    const Reply entries = streams[i][1];
    StreamNews& found = news.emplace_back(StreamNews{*read, {}, streams});
    for (std::size_t j = 0; j < entries.size(); ++j) {
      const Reply entry = entries[j];
      found.entries.push_back({StreamId::parse(entry[0].text()), entry[1][1].text()});
    }
  }
}

}  // namespace edgeseal::redis
