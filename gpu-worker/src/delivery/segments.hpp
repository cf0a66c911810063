// The messages that wait in one partition's inboxes.
//
// Records that wait for the same subscriptions form a segment, which is stored once however many those
// are. Inboxes hold references, in memory alone: the segments' manifests and each inbox's cursor rebuild
// them. So a broadcast costs Redis one write, and a subscriber that stays away pins only its own messages.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "delivery/reports.hpp"
#include "store/records.hpp"

namespace edgeseal {

using Manifest = pb::Label;

struct Segment {
  struct Item {
    std::uint64_t position;
    std::uint64_t expires_at_ms;
    std::uint32_t size;
    Reports::Entry* report;
  };
  // A `transient` segment is for non-durable subscriptions, and never leaves memory.
  enum class State { transient, unstored, stored };

  State state = State::transient;
  bool retained = false;  // only in segments that an older worker stored
  bool wanted = false;
  std::vector<Item> items;
  std::vector<LoggedPtr> records;  // empty while they are in Redis alone; null if Redis has lost them
  std::uint64_t bytes = 0;
  std::uint64_t references = 0;
};

// One delivery that is not yet acknowledged.
struct Waiting {
  std::shared_ptr<Segment> segment;
  std::uint32_t index;

  [[nodiscard]] const Segment::Item& item() const { return segment->items[index]; }
};

class Segments {
 public:
  // The ids of subscriptions, one after another.
  using Recipients = std::string;
  static constexpr std::size_t kIdBytes = 16;

  // Says whether that subscription still waits for that delivery.
  using Restore = std::function<bool(std::string_view subscription, const Waiting&)>;

  Segments(Context& context, store::Caller& caller, Transaction& transaction)
      : reports(context, transaction), context_(context), caller_(caller), transaction_(transaction) {}

  void load(std::uint64_t last_position, Restore restore, std::function<void()> then);

  // Each recipient must take the result into its inbox, and release() it one day.
  Waiting add(const LoggedPtr& record, const Recipients& recipients, bool durable);
  void release(const Waiting& waiting, Fate fate);
  // Returns whether it stored a segment.
  bool flush();

  // Asks for a segment's records to be read back. False when enough has been asked for already.
  bool want(const std::shared_ptr<Segment>& segment);
  void fetch_wanted();
  // Frees the records of stored segments that are not being delivered right now.
  void evict();

  [[nodiscard]] std::uint64_t last_position() const { return last_position_; }
  [[nodiscard]] std::uint64_t waiting() const { return waiting_; }

  Reports reports;

 private:
  struct Cached {
    std::weak_ptr<Segment> segment;
    std::uint64_t bytes;
    std::uint64_t since_ms;
  };

  void restore_segment(const std::string& field, const Manifest& manifest, const Restore& restore);
  bool close(const Recipients& recipients, const std::shared_ptr<Segment>& segment);
  void cache(const std::shared_ptr<Segment>& segment);
  void erase(std::string_view field);

  Context& context_;
  store::Caller& caller_;
  Transaction& transaction_;
  std::uint64_t last_position_ = 0;
  std::uint64_t waiting_ = 0;
  TextMap<std::shared_ptr<Segment>> open_;
  std::vector<std::pair<Recipients, std::shared_ptr<Segment>>> filled_;
  std::vector<std::shared_ptr<Segment>> wanted_;
  std::uint64_t wanted_bytes_ = 0;
  std::deque<Cached> cached_;
  std::uint64_t cached_bytes_ = 0;
};

}  // namespace edgeseal
