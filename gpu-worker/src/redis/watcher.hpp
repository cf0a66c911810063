// Waits on many streams at once. A cluster lets one read cover one slot only, so there each
// partition's streams get a connection of their own.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <vector>

#include "redis/topology.hpp"

namespace edgeseal::redis {

struct StreamRead {
  std::string_view key;  // must outlive the watcher
  std::uint32_t partition;
  StreamId after;
  bool operator==(const StreamRead&) const = default;
};

struct StreamEntry {
  StreamId id;
  std::string_view value;
};

struct StreamNews {
  StreamRead read;
  std::vector<StreamEntry> entries;
  Reply storage;  // what the entries point into
};

class Watcher {
 public:
  static constexpr std::uint64_t kEntriesPerRead = 256;

  explicit Watcher(Topology& topology) : topology_(topology) {}

  // Starts these reads unless they are under way, and abandons any others.
  void arm(const std::vector<StreamRead>& reads);
  // What has arrived by then. A signal ends the wait early.
  std::vector<StreamNews> wait(std::chrono::milliseconds timeout);
  void reset() { groups_.clear(); }

 private:
  struct Group {
    std::unique_ptr<Connection> connection;
    std::vector<StreamRead> under_way;
    std::chrono::steady_clock::time_point since;
  };

  void start(Group& group, std::vector<StreamRead> reads);
  void finish(Group& group, std::vector<StreamNews>& news);

  Topology& topology_;
  std::map<std::uint32_t, Group> groups_;
};

}  // namespace edgeseal::redis
