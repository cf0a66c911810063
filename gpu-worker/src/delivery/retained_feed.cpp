#include "delivery/retained_feed.hpp"

#include <algorithm>

#include "contract/topics.hpp"

namespace edgeseal {
namespace {

// Past whatever an earlier owner of the partition may have had in flight.
constexpr std::uint64_t kLargestWindow = Settings::kMostInFlight;

bool was_for_a_namesake(const Latest& latest, const pb::ClientRecord& client) {
  if (!client.fresh_name() || latest.received_at_ms >= client.created_at_ms()) return false;
  for (Levels levels(latest.record->topic); !levels.done();) {
    if (levels.next() == client.name()) return true;
  }
  return false;
}

}  // namespace

RetainedFeed::RetainedFeed(pb::RetainedCursor& cursor)
    : cursor_(cursor), searched_to_(cursor.topic()), last_position_(cursor.position() + kLargestWindow) {}

const Latest* RetainedFeed::next(RetainedTable& table, std::string_view filter,
                                 const pb::ClientRecord& client, std::uint64_t wall_ms,
                                 std::size_t& searchable) {
  // Without the slash, since "a/#" matches "a" too.
  std::string_view prefix = filter.substr(0, filter.find_first_of("+#"));
  const bool literal = prefix.size() == filter.size();
  if (!literal && prefix.ends_with('/')) prefix.remove_suffix(1);
  RetainedTable::Topics& topics = table.topics();
  auto at = searched_to_.empty() ? topics.lower_bound(prefix) : topics.upper_bound(searched_to_);
  for (; at != topics.end() && (literal ? at->first == prefix : at->first.starts_with(prefix)); ++at) {
    if (searchable == 0) return nullptr;
    --searchable;
    const Latest& latest = at->second;
    // One that was logged after the subscription began arrives through the inbox.
    const bool from_before =
        latest.logged <= LogPosition::of(cursor_.logs(static_cast<int>(latest.partition)));
    if (from_before && !latest.is_dead(wall_ms) && covers(filter, at->first) &&
        !was_for_a_namesake(latest, client))
      return &latest;
    searched_to_ = at->first;
  }
  exhausted_ = true;
  return nullptr;
}

void RetainedFeed::mark_sent(const Logged& record, Fate fate) {
  searched_to_ = record.topic;
  sent_bytes_ += record.encoded.size();
  sent_.push_back({++last_position_, std::string(record.topic), record.encoded.size(),
                   record.reported ? record.id : "", fate});
}

bool RetainedFeed::acknowledge(std::uint64_t position, Reports& reports) {
  // The inbox is sent only after the whole feed, even if that was by an earlier owner.
  exhausted_ |= position >= kFirstInboxPosition;
  bool moved = false;
  for (; !sent_.empty() && sent_.front().position <= position; sent_.pop_front()) {
    Sent& sent = sent_.front();
    if (!sent.report.empty()) reports.count(reports.matched(sent.report, 1), sent.fate);
    sent_bytes_ -= sent.bytes;
    cursor_.set_position(sent.position);
    cursor_.set_topic(std::move(sent.topic));
    moved = true;
  }
  return moved;
}

void RetainedFeed::rewind(std::uint64_t handled) {
  if (handled < kFirstInboxPosition / 2) last_position_ = std::max(last_position_, handled);
  if (sent_.empty()) return;
  searched_to_ = cursor_.topic();
  sent_.clear();
  sent_bytes_ = 0;
  exhausted_ = false;
}

}  // namespace edgeseal
