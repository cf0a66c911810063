#include "delivery_audit.hpp"

#include <algorithm>

#include "contract/topics.hpp"

namespace edgeseal::sim {
namespace {

// Longer than any fault keeps a worker from hearing of a change.
constexpr std::uint64_t kRevocationKnownMs = 15'000;

}  // namespace

void DeliveryAudit::subscribed(const std::string& id, std::uint64_t asked_at_ms) {
  if (id == id_) return;
  require(!terms_.durable || id_.empty() || excuses().subscriptions_lost, terms_.client,
          " lost its durable subscription to ", terms_.filter);
  id_ = id;
  // A durable one may have been made by an earlier Subscribe, whose answer was lost.
  if (!terms_.durable) began_at_ms_ = asked_at_ms;
  progress_.clear();
  for (const Stream& stream : ledger_.streams()) progress_.push_back({stream.highest_ever_logged});
  skipped_ = {};
  retained_.clear();
}

void DeliveryAudit::handled(const pb::Delivery& delivery) {
  ++deliveries;
  const Sent& message = ledger_.identify(delivery.record());
  require(matches(*message.topic), terms_.filter, " was given ", message);
  require(message.logged_at_ms != 0, message, " was delivered before it was durable");
  const std::uint64_t revoked_at_ms = ledger_.revoked_at_ms(terms_.client);
  require(revoked_at_ms == kNever || message.enqueued_at_ms < revoked_at_ms + kRevocationKnownMs,
          terms_.client, " is revoked, and was given ", message);
  if (delivery.record().content().retain()) retained_[message.topic->name] = &message;
  if (delivery.retained()) return;

  Progress& progress = progress_of(*message.stream);
  if (message.number <= progress.handled) return check_repeat(message);
  add_missing(skipped_, *message.stream, message.number - 1);
  if (skipped_.without_expiry > 0 && !terms_.may_overflow && excuses().reported_lost == 0)
    throw BrokenPromise(join(terms_.client, "'s ", terms_.filter, " skipped ", *skipped_.example));
  progress.handled = message.number;
  last_window_.push_back(&message);
  if (last_window_.size() > terms_.window) last_window_.pop_front();
}

void DeliveryAudit::check_repeat(const Sent& message) {
  ++repeats;
  require(may_repeat_.erase(&message) > 0 || message.logged_out_of_turn ||
              message.logged_at_ms < excuses().delivered_again,
          terms_.client, "'s ", terms_.filter, " was given ", message, " twice, or out of order");
}

void DeliveryAudit::told_of(const pb::Loss& loss) {
  require(loss.overflowed() == 0 || terms_.may_overflow || excuses().reported_lost != 0, terms_.client, "'s ",
          terms_.filter, " lost ", loss.overflowed(), " deliveries from an inbox that was not full");
  told_expired += loss.expired();
  told_overflowed += loss.overflowed();
}

void DeliveryAudit::client_crashed() {
  if (terms_.durable) may_repeat_ = {last_window_.begin(), last_window_.end()};
}

void DeliveryAudit::add_missing(Missing& missing, const Stream& stream, std::uint64_t through) {
  const Progress& progress = progress_of(stream);
  for (std::uint64_t index = std::max(progress.owed_after, progress.handled); index < through; ++index) {
    const Sent& message = stream.messages[index];
    if (!message.logged || !matches(*message.topic) || message.logged_at_ms < excuses().never_delivered)
      continue;
    ++missing.count;
    if (!message.expires) ++missing.without_expiry;
    if (!message.expires || missing.example == nullptr) missing.example = &message;
  }
}

std::string DeliveryAudit::outstanding() {
  if (id_.empty()) return join(terms_.client, " is not subscribed to ", terms_.filter);
  Missing missing = skipped_;
  for (const Stream& stream : ledger_.streams()) add_missing(missing, stream, stream.last_logged);
  // A loss is told again until its acknowledgement arrives, so more may be told than is missing.
  if (missing.without_expiry <= told_overflowed && missing.count <= told_overflowed + told_expired) return "";
  return join(terms_.client, "'s ", terms_.filter, " lacks ", missing.count, " messages such as ",
              *missing.example, ", and was told of ", told_expired, " expired and ", told_overflowed,
              " overflowed");
}

void DeliveryAudit::check_retained() {
  if (told_overflowed > 0 || began_at_ms_ < ledger_.retained_in_doubt_until_ms) return;
  for (const auto& [index, candidates] : ledger_.last_retained()) {
    const Topic& topic = *candidates.front()->topic;
    // A value that has lost to another partition's is erased, and does not return if that one is rolled back.
    if (!matches(topic) || (ledger_.any_rollback && topic.name.starts_with("shared/"))) continue;
    const Sent* const seen = last_retained(topic.name);
    const auto explains = [seen](const Sent* last) {
      return last == seen || (last->clears && seen == nullptr);
    };
    require(std::any_of(candidates.begin(), candidates.end(), explains), terms_.client, "'s ", terms_.filter,
            " has ", seen == nullptr ? "nothing" : join(*seen), " in place of the retained ",
            *candidates.back());
  }
}

const Sent* DeliveryAudit::last_retained(std::string_view topic) const {
  const auto found = retained_.find(topic);
  return found == retained_.end() ? nullptr : found->second;
}

bool DeliveryAudit::matches(const Topic& topic) {
  if (topic.index >= matches_.size()) matches_.resize(topic.index + 1);
  std::optional<bool>& known = matches_[topic.index];
  if (!known) known = covers(terms_.filter, topic.name);
  return *known;
}

DeliveryAudit::Progress& DeliveryAudit::progress_of(const Stream& stream) {
  if (stream.index >= progress_.size()) progress_.resize(stream.index + 1);
  return progress_[stream.index];
}

}  // namespace edgeseal::sim
