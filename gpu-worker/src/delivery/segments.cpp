#include "delivery/segments.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "delivery/retained_feed.hpp"
#include "store/values.hpp"

namespace edgeseal {
namespace {

constexpr std::uint64_t kSegmentBytes = 128 * Settings::kKiB;
constexpr std::uint64_t kFetchBytes = 2 * Settings::kMiB;
constexpr std::uint64_t kCacheBytes = 8 * Settings::kMiB;
constexpr std::uint64_t kCacheMs = 5000;
// About what is stored beside the records.
constexpr std::uint64_t kSegmentOverheadBytes = 256;
constexpr std::uint64_t kItemBytes = 32;

std::string field_of(const Segment& segment) { return std::to_string(segment.items.front().position); }

}  // namespace

void Segments::load(std::uint64_t last_position, Restore restore, std::function<void()> then) {
  last_position_ = last_position;
  const auto visit = [this, restore = std::move(restore),
                      seen = std::make_shared<std::unordered_set<std::string>>()](const std::string& field,
                                                                                  const Manifest& manifest) {
    if (seen->insert(field).second) restore_segment(field, manifest, restore);
  };
  reports.load(caller_, [this, visit, then = std::move(then)] {
    scan_values<Manifest>(context_, caller_, transaction_.keys().manifests, visit, [this, then] {
      reports.write_off_the_rest();
      then();
    });
  });
}

void Segments::restore_segment(const std::string& field, const Manifest& manifest, const Restore& restore) {
  const auto segment = std::make_shared<Segment>();
  segment->state = Segment::State::stored;
  segment->retained = manifest.retained();
  for (const Manifest::Item& item : manifest.items()) {
    Reports::Entry* report = reports.find(item.report());
    const Waiting waiting{segment, static_cast<std::uint32_t>(segment->items.size())};
    segment->items.push_back({item.position(), item.expires_at_ms(), item.size(), report});
    segment->bytes += item.size();
    last_position_ = std::max(last_position_, item.position());
    for (const std::string& subscription : manifest.subscriptions()) {
      if (!restore(subscription, waiting)) continue;
      ++segment->references;
      if (report != nullptr) ++report->second.waiting;
    }
  }
  waiting_ += segment->references;
  // A quarantined subscription may be waiting too, so it holds a reference that is never released.
  for (const std::string& subscription : manifest.subscriptions())
    segment->references += context_.quarantine.has({transaction_.keys().subscriptions, subscription}) ? 1 : 0;
  if (segment->references == 0) erase(field);
}

Waiting Segments::add(const LoggedPtr& record, const Recipients& recipients, bool durable) {
  std::shared_ptr<Segment>& segment = open_[recipients];
  if (segment && segment->bytes >= kSegmentBytes)
    filled_.emplace_back(recipients, std::exchange(segment, nullptr));
  if (!segment) {
    segment = std::make_shared<Segment>();
    segment->state = durable ? Segment::State::unstored : Segment::State::transient;
    if (durable) context_.budget.expect(transaction_.partition(), recipients.size() + kSegmentOverheadBytes);
  }
  // Positions follow the clock, so that they still rise after Redis is restored from a backup.
  last_position_ = std::max({last_position_ + 1, context_.now.wall_ms * 1000, kFirstInboxPosition});
  std::uint64_t expires_at_ms = context_.now.wall_ms + context_.settings.inbox_age_ms;
  if (record->expires_at_ms != 0) expires_at_ms = std::min(expires_at_ms, record->expires_at_ms);

  const std::size_t count = recipients.size() / kIdBytes;
  const auto size = static_cast<std::uint32_t>(record->encoded.size());
  segment->items.push_back({last_position_, expires_at_ms, size,
                            record->reported ? &reports.matched(record->id, count) : nullptr});
  if (durable) context_.budget.expect(transaction_.partition(), size + kItemBytes);
  segment->records.push_back(record);
  segment->bytes += size;
  segment->references += count;
  waiting_ += count;
  return {segment, static_cast<std::uint32_t>(segment->items.size() - 1)};
}

void Segments::release(const Waiting& waiting, Fate fate) {
  if (Reports::Entry* report = waiting.item().report) reports.count(*report, fate);
  --waiting_;
  Segment& segment = *waiting.segment;
  if (--segment.references == 0 && segment.state == Segment::State::stored) erase(field_of(segment));
}

bool Segments::flush() {
  bool stored = false;
  for (const auto& [recipients, segment] : filled_) stored |= close(recipients, segment);
  filled_.clear();
  if (!open_.empty()) {
    for (const auto& [recipients, segment] : std::exchange(open_, {})) stored |= close(recipients, segment);
  }
  reports.flush();
  return stored;
}

bool Segments::close(const Recipients& recipients, const std::shared_ptr<Segment>& segment) {
  if (segment->state == Segment::State::transient || segment->references == 0) return false;
  Manifest manifest;
  for (std::size_t at = 0; at < recipients.size(); at += kIdBytes)
    manifest.add_subscriptions(&recipients[at], kIdBytes);
  for (std::size_t i = 0; i < segment->items.size(); ++i) {
    const Segment::Item& item = segment->items[i];
    Manifest::Item& line = *manifest.add_items();
    line.set_position(item.position);
    line.set_size(item.size);
    line.set_expires_at_ms(item.expires_at_ms);
    if (segment->records[i]->reported) line.set_report(segment->records[i]->id);
  }
  const std::string field = field_of(*segment);
  transaction_.put(transaction_.keys().manifests, field, manifest);
  transaction_.put(transaction_.keys().segments, field, encode_records(segment->records));
  segment->state = Segment::State::stored;
  cache(segment);
  return true;
}

bool Segments::want(const std::shared_ptr<Segment>& segment) {
  if (segment->wanted || !segment->records.empty()) return true;
  if (wanted_bytes_ >= kFetchBytes) return false;
  segment->wanted = true;
  wanted_.push_back(segment);
  wanted_bytes_ += segment->bytes;
  return true;
}

void Segments::fetch_wanted() {
  if (wanted_.empty()) return;
  store::Get read{transaction_.keys().segments, {}};
  for (const auto& segment : wanted_) read.fields.push_back(field_of(*segment));
  caller_.ask(std::move(read), [this, wanted = std::exchange(wanted_, {})](store::Get::Answer& answer) {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      Segment& segment = *wanted[i];
      segment.records =
          open_records(context_, {transaction_.keys().segments, field_of(segment)}, answer.values[i]);
      segment.records.resize(segment.items.size());
      segment.wanted = false;
      wanted_bytes_ -= segment.bytes;
      cache(wanted[i]);
    }
  });
}

void Segments::cache(const std::shared_ptr<Segment>& segment) {
  cached_.push_back({segment, segment->bytes, context_.now.steady_ms});
  cached_bytes_ += segment->bytes;
}

void Segments::evict() {
  for (; !cached_.empty(); cached_.pop_front()) {
    const Cached& oldest = cached_.front();
    const auto segment = oldest.segment.lock();
    if (segment && cached_bytes_ <= kCacheBytes && context_.now.steady_ms - oldest.since_ms < kCacheMs)
      return;
    if (segment) std::vector<LoggedPtr>().swap(segment->records);
    cached_bytes_ -= oldest.bytes;
  }
}

void Segments::erase(std::string_view field) {
  transaction_.erase(transaction_.keys().manifests, field);
  transaction_.erase(transaction_.keys().segments, field);
}

}  // namespace edgeseal
