// The latest retained message of every topic.
//
// Each is stored in its sender's partition, in the commit that logs it. Every worker keeps all of them
// and follows the logs; since the later entry wins, they agree whatever order they learn things in.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "store/log_writer.hpp"

namespace edgeseal {

class RetainedMessages {
 public:
  struct Latest {
    LoggedPtr record;  // with no payload, it only hides the older ones
    std::uint32_t partition;
    redis::StreamId logged;
    std::string sender;
    std::string stream;
    std::uint64_t published_at_ms;  // by the worker's clock
  };

  explicit RetainedMessages(Context& context)
      : context_(context), topic_key_(context.vault.derive(contract::kTopicKeyLabel)) {}

  void load(redis::Client& redis, const PartitionKeys& keys);
  // From a log entry that some worker has committed.
  void learn(const LoggedPtr& record, std::uint32_t partition, redis::StreamId logged);

  // A message that sat in an outbox must not replace one that was published after it.
  [[nodiscard]] bool has_newer_than(const pb::Record& record) const;
  [[nodiscard]] bool has_room_for(const pb::Record& record) const;
  void store(Transaction& transaction, const pb::Record& record, const LoggedPtr& logged_record,
             redis::StreamId logged);

  // Returns how many topics it had to look at.
  std::size_t for_each_matching(std::string_view filter,
                                const std::function<void(const Latest&)>& visit) const;

  // Removes from Redis what has been replaced, or has long been dead. `transaction_of` gives null
  // for a partition that is another worker's to clean.
  void clean(const std::function<Transaction*(std::uint32_t)>& transaction_of);

 private:
  void offer(const pb::Record& record, LoggedPtr logged_record, std::uint32_t partition,
             redis::StreamId logged);
  [[nodiscard]] std::string field_of(std::string_view topic) const;

  Context& context_;
  crypto::Key topic_key_;
  std::map<std::string, Latest, std::less<>> topics_;
  TextMap<std::uint64_t> bytes_by_sender_;
  std::vector<std::pair<std::uint32_t, std::string>> replaced_;
  std::uint64_t swept_at_ms_ = 0;
};

}  // namespace edgeseal
