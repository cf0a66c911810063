#include "delivery/parcels.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "store/values.hpp"

namespace edgeseal {
namespace {

constexpr std::uint64_t kParcelBytes = 128 * Settings::kKiB;
constexpr std::uint64_t kFetchBytes = 2 * Settings::kMiB;
constexpr std::uint64_t kCacheBytes = 8 * Settings::kMiB;
constexpr std::uint64_t kCacheMs = 5000;

std::string field_of(const Parcel& parcel) { return std::to_string(parcel.items.front().position); }

}  // namespace

void Parcels::load(redis::Client& redis, std::uint64_t last_position,
                   const std::function<bool(std::string_view, const Waiting&)>& restore) {
  last_position_ = last_position;
  reports_.load(redis);
  std::unordered_set<std::string> seen;
  scan_values<pb::Label>(
      context_, redis, transaction_.keys().labels, [&](std::string_view field, const pb::Label& label) {
        if (!seen.emplace(field).second) return;
        const auto parcel = std::make_shared<Parcel>();
        parcel->state = Parcel::State::stored;
        parcel->retained = label.retained();
        for (const pb::Label::Item& item : label.items()) {
          Reports::Entry* report = reports_.find(item.report());
          const Waiting waiting{parcel, static_cast<std::uint32_t>(parcel->items.size())};
          parcel->items.push_back({item.position(), item.expires_at_ms(), item.size(), report});
          parcel->bytes += item.size();
          last_position_ = std::max(last_position_, item.position());
          for (const std::string& subscription : label.subscriptions()) {
            if (!restore(subscription, waiting)) continue;
            ++parcel->references;
            if (report != nullptr) ++report->second.waiting;
          }
        }
        waiting_ += parcel->references;
        if (parcel->references == 0) erase(field);
      });
  reports_.write_off_the_rest();
}

Waiting Parcels::add(const LoggedPtr& record, const Recipients& recipients, bool durable, bool retained) {
  std::shared_ptr<Parcel>& parcel = open_[retained ? 1 : 0][recipients];
  if (parcel && parcel->bytes >= kParcelBytes)
    filled_.emplace_back(recipients, std::exchange(parcel, nullptr));
  if (!parcel) {
    parcel = std::make_shared<Parcel>();
    parcel->state = durable ? Parcel::State::unstored : Parcel::State::transient;
    parcel->retained = retained;
  }
  // Positions follow the clock, so that they still rise after Redis is restored from a backup.
  last_position_ = std::max(last_position_ + 1, context_.now.wall_ms * 1000);
  std::uint64_t expires_at_ms = context_.now.wall_ms + context_.settings.inbox_age_ms;
  if (record->expires_at_ms != 0) expires_at_ms = std::min(expires_at_ms, record->expires_at_ms);

  const std::size_t count = recipients.size() / kIdBytes;
  const auto size = static_cast<std::uint32_t>(record->encoded.size());
  parcel->items.push_back({last_position_, expires_at_ms, size,
                           record->reported ? &reports_.matched(record->id, count) : nullptr});
  parcel->records.push_back(record);
  parcel->bytes += size;
  parcel->references += count;
  waiting_ += count;
  return {parcel, static_cast<std::uint32_t>(parcel->items.size() - 1)};
}

void Parcels::release(const Waiting& waiting, Fate fate) {
  if (Reports::Entry* report = waiting.item().report) reports_.count(*report, fate);
  --waiting_;
  Parcel& parcel = *waiting.parcel;
  if (--parcel.references == 0 && parcel.state == Parcel::State::stored) erase(field_of(parcel));
}

bool Parcels::flush() {
  bool stored = false;
  for (const auto& [recipients, parcel] : filled_) stored |= close(recipients, parcel);
  filled_.clear();
  for (auto& open : open_) {
    if (open.empty()) continue;
    for (const auto& [recipients, parcel] : std::exchange(open, {})) stored |= close(recipients, parcel);
  }
  reports_.flush();
  return stored;
}

bool Parcels::close(const Recipients& recipients, const std::shared_ptr<Parcel>& parcel) {
  if (parcel->state == Parcel::State::transient || parcel->references == 0) return false;
  pb::Label label;
  label.set_retained(parcel->retained);
  for (std::size_t at = 0; at < recipients.size(); at += kIdBytes)
    label.add_subscriptions(&recipients[at], kIdBytes);
  for (std::size_t i = 0; i < parcel->items.size(); ++i) {
    const Parcel::Item& item = parcel->items[i];
    pb::Label::Item& line = *label.add_items();
    line.set_position(item.position);
    line.set_size(item.size);
    line.set_expires_at_ms(item.expires_at_ms);
    if (parcel->records[i]->reported) line.set_report(parcel->records[i]->id);
  }
  const std::string field = field_of(*parcel);
  transaction_.put(transaction_.keys().labels, field, label);
  transaction_.put(transaction_.keys().parcels, field, encode_records(parcel->records));
  parcel->state = Parcel::State::stored;
  cache(parcel);
  return true;
}

bool Parcels::want(const std::shared_ptr<Parcel>& parcel) {
  if (parcel->wanted || !parcel->records.empty()) return true;
  if (wanted_bytes_ >= kFetchBytes) return false;
  parcel->wanted = true;
  wanted_.push_back(parcel);
  wanted_bytes_ += parcel->bytes;
  return true;
}

void Parcels::fetch_wanted(redis::Client& redis) {
  if (wanted_.empty()) return;
  const std::string& key = transaction_.keys().parcels;
  redis::Command read("HMGET", key);
  for (const auto& parcel : wanted_) read.add(field_of(*parcel));
  const redis::Reply sealed = redis.run(std::move(read));
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    Parcel& parcel = *wanted_[i];
    parcel.records = open_records(context_, {key, field_of(parcel)}, sealed[i].text());
    parcel.records.resize(parcel.items.size());
    parcel.wanted = false;
    cache(wanted_[i]);
  }
  wanted_.clear();
  wanted_bytes_ = 0;
}

void Parcels::cache(const std::shared_ptr<Parcel>& parcel) {
  cached_.push_back({parcel, parcel->bytes, context_.now.steady_ms});
  cached_bytes_ += parcel->bytes;
}

void Parcels::evict() {
  for (; !cached_.empty(); cached_.pop_front()) {
    const Cached& oldest = cached_.front();
    const auto parcel = oldest.parcel.lock();
    if (parcel && cached_bytes_ <= kCacheBytes && context_.now.steady_ms - oldest.since_ms < kCacheMs) return;
    if (parcel) std::vector<LoggedPtr>().swap(parcel->records);
    cached_bytes_ -= oldest.bytes;
  }
}

void Parcels::erase(std::string_view field) {
  transaction_.erase(transaction_.keys().labels, field);
  transaction_.erase(transaction_.keys().parcels, field);
}

}  // namespace edgeseal
