#include "store/retained.hpp"

#include <tuple>
#include <utility>

#include "contract/topics.hpp"
#include "store/values.hpp"

namespace edgeseal {
namespace {

// A cleared or expired message stays this long, so that every partition has dropped the ones it replaced.
constexpr std::uint64_t kTombstoneMs = Settings::kDayMs;
constexpr std::uint64_t kSweepEveryMs = 600'000;
// Its place in Redis and in this table, so that tiny messages are not free.
constexpr std::uint64_t kOverheadBytes = 256;

std::uint64_t published_at_ms(const pb::Record& record) {
  return record.received_at_ms() - std::min(record.received_at_ms(), record.age_ms());
}

std::uint64_t cost_of(const Logged& record) { return record.encoded.size() + kOverheadBytes; }

}  // namespace

void RetainedMessages::load(redis::Client& redis, const PartitionKeys& keys) {
  scan_values<pb::Retained>(context_, redis, keys.retained,
                            [&](std::string_view, const pb::Retained& stored) {
                              offer(stored.record(), std::make_shared<Logged>(stored.record()),
                                    keys.partition, stream_id(stored.logged()));
                            });
}

void RetainedMessages::learn(const LoggedPtr& record, std::uint32_t partition, redis::StreamId logged) {
  if (pb::Record decoded; parse(decoded, record->encoded)) offer(decoded, record, partition, logged);
}

bool RetainedMessages::has_newer_than(const pb::Record& record) const {
  const auto found = topics_.find(record.content().topic());
  if (found == topics_.end()) return false;
  const Latest& latest = found->second;
  const bool same_stream = latest.sender == record.sender() && latest.stream == record.stream();
  return !same_stream && latest.published_at_ms > published_at_ms(record);
}

bool RetainedMessages::has_room_for(const pb::Record& record) const {
  const auto used = bytes_by_sender_.find(record.sender());
  std::uint64_t bytes =
      (used == bytes_by_sender_.end() ? 0 : used->second) + record.ByteSizeLong() + kOverheadBytes;
  if (const auto found = topics_.find(record.content().topic()); found != topics_.end()) {
    if (record.content().payload().empty()) return true;
    if (found->second.sender == record.sender()) bytes -= cost_of(*found->second.record);
  }
  return bytes <= context_.settings.retained_bytes;
}

void RetainedMessages::store(Transaction& transaction, const pb::Record& record,
                             const LoggedPtr& logged_record, redis::StreamId logged) {
  std::string stored;
  append_field(stored, pb::Retained::kRecordFieldNumber, logged_record->encoded);
  append_field(stored, pb::Retained::kLoggedFieldNumber, log_position(logged).SerializeAsString());
  transaction.put(transaction.keys().retained, field_of(logged_record->topic), stored);
  offer(record, logged_record, transaction.keys().partition, logged);
}

void RetainedMessages::offer(const pb::Record& record, LoggedPtr logged_record, std::uint32_t partition,
                             redis::StreamId logged) {
  const std::string& topic = record.content().topic();
  const auto [entry, added] = topics_.try_emplace(topic);
  Latest& latest = entry->second;
  if (!added) {
    const bool loses = std::tie(logged.time_ms, partition, logged.sequence) <
                       std::tie(latest.logged.time_ms, latest.partition, latest.logged.sequence);
    if (partition != latest.partition) replaced_.emplace_back(loses ? partition : latest.partition, topic);
    if (loses) return;
    bytes_by_sender_[latest.sender] -= cost_of(*latest.record);
  }
  bytes_by_sender_[record.sender()] += cost_of(*logged_record);
  latest = {std::move(logged_record), partition,       logged,
            record.sender(),          record.stream(), published_at_ms(record)};
}

std::size_t RetainedMessages::for_each_matching(std::string_view filter,
                                                const std::function<void(const Latest&)>& visit) const {
  // Without the slash, since "a/#" matches "a" too.
  std::string_view prefix = filter.substr(0, filter.find_first_of("+#"));
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  std::size_t searched = 0;
  for (auto at = topics_.lower_bound(prefix); at != topics_.end() && at->first.starts_with(prefix); ++at) {
    ++searched;
    const Logged& record = *at->second.record;
    const bool expired = record.expires_at_ms != 0 && record.expires_at_ms <= context_.now.wall_ms;
    if (record.payload_bytes > 0 && !expired && covers(filter, at->first)) visit(at->second);
  }
  return searched;
}

void RetainedMessages::clean(const std::function<Transaction*(std::uint32_t)>& transaction_of) {
  const auto erase = [&](std::uint32_t partition, std::string_view topic) {
    if (Transaction* transaction = transaction_of(partition))
      transaction->erase(transaction->keys().retained, field_of(topic));
  };
  for (const auto& [partition, topic] : std::exchange(replaced_, {})) {
    const auto latest = topics_.find(topic);
    if (latest == topics_.end() || latest->second.partition != partition) erase(partition, topic);
  }

  if (context_.now.steady_ms - swept_at_ms_ < kSweepEveryMs) return;
  swept_at_ms_ = context_.now.steady_ms;
  std::erase_if(topics_, [&](const auto& entry) {
    const Latest& latest = entry.second;
    const std::uint64_t died_at_ms =
        latest.record->payload_bytes == 0 ? latest.logged.time_ms : latest.record->expires_at_ms;
    if (died_at_ms == 0 || died_at_ms + kTombstoneMs > context_.now.wall_ms) return false;
    bytes_by_sender_[latest.sender] -= cost_of(*latest.record);
    erase(latest.partition, entry.first);
    return true;
  });
}

std::string RetainedMessages::field_of(std::string_view topic) const {
  return std::string(crypto::hmac(topic_key_.view(), {topic}).view());
}

}  // namespace edgeseal
