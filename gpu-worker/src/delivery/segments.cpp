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

void take_records(Segment& segment, const std::shared_ptr<Records>& records) {
  segment.records.assign(segment.items.size(), nullptr);
  for (std::size_t i = 0; i < std::min(segment.items.size(), records->all().size()); ++i)
    segment.records[i] = share(records, i);
}

}  // namespace

void Segments::load(Restore restore, std::function<void()> then) {
  const auto visit = [this, restore = std::move(restore),
                      seen = std::make_shared<std::unordered_set<std::string>>()](const std::string& field,
                                                                                  const pb::Label& label) {
    if (seen->insert(field).second) restore_segment(field, label, restore);
  };
  reports.load(caller_, [this, visit, then = std::move(then)] {
    scan_values<pb::Label>(context_, caller_, transaction_.keys().labels, visit, then);
  });
}

void Segments::restore_segment(const std::string& field, const pb::Label& label, const Restore& restore) {
  const auto segment = std::make_shared<Segment>();
  segment->state = Segment::State::stored;
  segment->retained = label.retained();
  for (const pb::Label::Item& item : label.items()) {
    Reports::Entry* report = reports.find(item.report());
    const Waiting waiting{segment, static_cast<std::uint32_t>(segment->items.size())};
    segment->items.push_back({item.position(), item.expires_at_ms(), item.size(), report});
    segment->bytes += item.size();
    for (const std::string& subscription : label.subscriptions()) {
      if (!restore(subscription, waiting)) continue;
      ++segment->references;
      if (report != nullptr) ++report->second.waiting;
    }
  }
  waiting_ += segment->references;
  // A quarantined subscription may be waiting too, so it holds a reference that is never released.
  for (const std::string& subscription : label.subscriptions())
    segment->references += context_.quarantine.has({transaction_.keys().subscriptions, subscription}) ? 1 : 0;
  if (segment->references == 0) erase(field);
}

void Segments::begin_entry() {
  // A stage is stored whole, so it must be small enough for the budget to meter.
  if (!stages_.empty() && stages_.back().bytes >= kSegmentBytes) open_.clear();
}

std::uint64_t Segments::expiry_of(const Logged& record, const Posting& posting) const {
  const std::uint64_t latest_ms = posting.routed_at_ms + context_.settings.inbox_age_ms;
  return record.expires_at_ms == 0 ? latest_ms : std::min(latest_ms, record.expires_at_ms);
}

Waiting Segments::add(const LoggedPtr& record, const Recipients& recipients, const Posting& posting,
                      bool attended) {
  if (open_.empty()) stages_.push_back({posting.position, context_.now.steady_ms});
  Stage& stage = stages_.back();
  std::uint64_t bytes = record->encoded.size() + kItemBytes;
  std::shared_ptr<Segment>& segment = open_[recipients];
  if (!segment || segment->bytes >= kSegmentBytes) {
    segment = std::make_shared<Segment>();
    segment->state = Segment::State::unstored;
    stage.segments.emplace_back(recipients, segment);
    bytes += recipients.size() + kSegmentOverheadBytes;
  }
  stage.bytes += bytes;
  stage.attended |= attended;
  // On a cluster the segment is stored with the next commit, so its memory is reserved now.
  if (!context_.one_server) context_.budget.expect(transaction_.partition(), bytes);
  return add_to(segment, record, recipients.size() / kIdBytes, posting);
}

Waiting Segments::add_transient(const LoggedPtr& record, const Recipients& recipients,
                                const Posting& posting) {
  std::shared_ptr<Segment>& segment = open_transient_[recipients];
  if (!segment || segment->bytes >= kSegmentBytes) segment = std::make_shared<Segment>();
  last_transient_position_ = position_after(last_transient_position_, context_.now.wall_ms);
  // It may wait long, and must not keep its whole entry in memory.
  return add_to(segment, copy_of(*record), recipients.size() / kIdBytes,
                {last_transient_position_, posting.routed_at_ms, false});
}

Waiting Segments::add_to(const std::shared_ptr<Segment>& segment, const LoggedPtr& record,
                         std::size_t recipients, const Posting& posting) {
  Reports::Entry* report = nullptr;
  if (record->reported)
    report = posting.again ? reports.find(record->id) : &reports.matched(record->id, recipients);
  if (report != nullptr) report->second.waiting += recipients;
  const auto size = static_cast<std::uint32_t>(record->encoded.size());
  segment->items.push_back({posting.position, expiry_of(*record, posting), size, report});
  segment->records.push_back(record);
  segment->bytes += size;
  segment->references += recipients;
  waiting_ += recipients;
  return {segment, static_cast<std::uint32_t>(segment->items.size() - 1)};
}

void Segments::release(const Waiting& waiting, Fate fate) {
  if (Reports::Entry* report = waiting.item().report) reports.count(*report, fate);
  --waiting_;
  Segment& segment = *waiting.segment;
  if (--segment.references == 0 && segment.state == Segment::State::stored) erase(field_of(segment));
}

void Segments::drop_finished() {
  for (; !stages_.empty(); pop_stage()) {
    auto& segments = stages_.front().segments;
    const auto finished = [](const auto& each) { return each.second->references == 0; };
    if (!std::ranges::all_of(segments, finished)) return;
  }
}

void Segments::store_oldest(const Waits& waits) {
  for (const auto& [recipients, segment] : stages_.front().segments) {
    if (segment->references > 0) store(recipients, segment, waits);
  }
  pop_stage();
}

void Segments::pop_stage() {
  stages_.pop_front();
  if (stages_.empty()) open_.clear();
}

void Segments::flush() {
  // Clearing a map takes as long as it once was large.
  if (!open_.empty()) Open().swap(open_);
  if (!open_transient_.empty()) Open().swap(open_transient_);
  reports.flush();
}

void Segments::store(const Recipients& recipients, const std::shared_ptr<Segment>& segment,
                     const Waits& waits) {
  pb::Label label;
  for (std::size_t at = 0; at < recipients.size(); at += kIdBytes) {
    const std::string_view id = std::string_view(recipients).substr(at, kIdBytes);
    if (waits(id, *segment)) label.add_subscriptions(id.data(), id.size());
  }
  for (std::size_t i = 0; i < segment->items.size(); ++i) {
    const Segment::Item& item = segment->items[i];
    pb::Label::Item& line = *label.add_items();
    line.set_position(item.position);
    line.set_size(item.size);
    line.set_expires_at_ms(item.expires_at_ms);
    if (segment->records[i]->reported) line.set_report(segment->records[i]->id);
  }
  const std::string field = field_of(*segment);
  transaction_.put(transaction_.keys().labels, field, label);
  const auto copies = std::make_shared<Records>();
  for (const LoggedPtr& record : segment->records) copies->add(*record);
  transaction_.put(transaction_.keys().parcels, field, copies->encoded());
  take_records(*segment, copies);
  segment->state = Segment::State::stored;
  cache(segment);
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
  store::Get read{transaction_.keys().parcels, {}};
  for (const auto& segment : wanted_) read.fields.push_back(field_of(*segment));
  caller_.ask(std::move(read), [this, wanted = std::exchange(wanted_, {})](store::Get::Answer& answer) {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      Segment& segment = *wanted[i];
      take_records(segment, Records::open(context_, {transaction_.keys().parcels, field_of(segment)},
                                          answer.values[i]));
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
  transaction_.erase(transaction_.keys().labels, field);
  transaction_.erase(transaction_.keys().parcels, field);
}

}  // namespace edgeseal
