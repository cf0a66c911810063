// A partition's place in one of the streams that others append to.
#pragma once

#include "redis/watcher.hpp"
#include "store/transaction.hpp"

namespace edgeseal {

class StreamCursor {
 public:
  StreamCursor(const std::string& key, Transaction& transaction) : key_(key), transaction_(transaction) {}

  [[nodiscard]] redis::StreamRead read() const { return {key_, transaction_.keys().partition, position_}; }

  void pass(const redis::StreamEntry& entry) {
    position_ = entry.id;
    untrimmed_bytes_ += entry.value.size() + 1;
  }

  // Trimming is a write, so a little is left for a commit that is due anyway.
  void trim(bool everything) {
    constexpr std::size_t kWorthTrimmingBytes = std::size_t{512} * 1024;
    if (untrimmed_bytes_ < (everything ? 1 : kWorthTrimmingBytes)) return;
    transaction_.write("XTRIM", key_, "MINID",
                       redis::StreamId{position_.time_ms, position_.sequence + 1}.text());
    untrimmed_bytes_ = 0;
  }

 private:
  const std::string& key_;
  Transaction& transaction_;
  redis::StreamId position_;
  std::size_t untrimmed_bytes_ = 0;
};

}  // namespace edgeseal
