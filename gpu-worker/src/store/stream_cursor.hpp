// A partition's place in one of the streams that others append to.
#pragma once

#include "store/transaction.hpp"

namespace edgeseal {

class StreamCursor {
 public:
  StreamCursor(std::string_view key, std::uint64_t generation, Transaction& transaction)
      : read_{key, transaction.partition(), {}, generation}, transaction_(transaction) {}

  [[nodiscard]] const store::StreamRead& read() const { return read_; }

  // False for the answer to a read that is out of date.
  bool pass(const store::StreamNews& news) {
    if (news.read != read_) return false;
    for (const store::StreamEntry& entry : news.entries) {
      read_.after = entry.id;
      untrimmed_bytes_ += entry.value.size() + 1;
    }
    return true;
  }

  // Trimming is a write, so a little is left for a commit that is due anyway.
  void trim(bool everything) {
    constexpr std::size_t kWorthTrimmingBytes = std::size_t{512} * 1024;
    if (untrimmed_bytes_ < (everything ? 1 : kWorthTrimmingBytes)) return;
    transaction_.trim({read_.key, read_.after});
    untrimmed_bytes_ = 0;
  }

  void discard() { transaction_.trim({read_.key, std::nullopt}); }

 private:
  store::StreamRead read_;
  Transaction& transaction_;
  std::size_t untrimmed_bytes_ = 0;
};

}  // namespace edgeseal
