#include "store/events.hpp"

#include <nlohmann/json.hpp>
#include <utility>

namespace edgeseal {

void Events::presence(const std::string& client, bool online) {
  // A change back to what the log last said cancels out.
  if (const auto [entry, added] = presence_.emplace(client, online); !added) presence_.erase(entry);
}

void Events::refused(const std::string& client, pb::Reason reason) {
  context_.metrics.refused(reason);
  ++counts_[{client, "refused", "reason", reason_name(reason)}];
}

void Events::expired(const std::string& client, const std::string& filter, std::uint64_t count) {
  context_.metrics.expired.Increment(static_cast<double>(count));
  counts_[{client, "expired", "filter", filter}] += count;
}

void Events::overflowed(const std::string& client, const std::string& filter, std::uint64_t count) {
  context_.metrics.overflowed.Increment(static_cast<double>(count));
  counts_[{client, "gap", "filter", filter}] += count;
}

void Events::skipped(const std::string& client, std::string_view stream, std::uint64_t first,
                     std::uint64_t last) {
  context_.metrics.gaps.Increment(static_cast<double>(last - first + 1));
  publish(client, "gap", nlohmann::json{{"stream", to_hex(stream)}, {"first", first}, {"last", last}}.dump());
}

void Events::quarantined(const std::string& client) { quarantined_.insert(client); }

void Events::flush_changes() {
  for (const auto& [client, online] : std::exchange(presence_, {}))
    publish(client, online ? "online" : "offline", "{}");
  for (const std::string& client : std::exchange(quarantined_, {})) publish(client, "quarantined", "{}");
}

void Events::flush_counts() {
  for (const auto& [subject, count] : std::exchange(counts_, {})) {
    publish(subject.client, subject.event,
            nlohmann::json{{std::string(subject.detail_name), subject.detail}, {"count", count}}.dump(
                -1, ' ', false, nlohmann::json::error_handler_t::replace));
  }
}

void Events::publish(const std::string& client, std::string_view event, std::string json) {
  pb::Content content;
  content.set_topic(std::string(contract::kEventsTopic).append("/").append(client).append("/").append(event));
  content.set_payload(std::move(json));
  content.set_content_type("application/json");
  content.set_captured_at_ms(static_cast<std::int64_t>(context_.now.wall_ms));
  append(std::move(content));
}

void Events::append(pb::Content content) {
  pb::Record record;
  record.set_sender(std::string(contract::kWorkerClient));
  record.set_stream(stream_);
  record.set_number(++number_);
  record.set_received_at_ms(context_.now.wall_ms);
  *record.mutable_content() = std::move(content);
  transaction_.append(*copy_of(record));
}

}  // namespace edgeseal
