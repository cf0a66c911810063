// The messages that wait in one partition's inboxes.
//
// Records that wait for the same subscriptions form a segment, which is stored once however many those
// are. Inboxes hold references, in memory alone: the segments' labels and each inbox's cursor rebuild
// them. So a broadcast costs Redis one write, and a subscriber that stays away pins only its own messages.
// A segment that is acknowledged while its records are on the trail is never stored at all.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "delivery/reports.hpp"
#include "store/records.hpp"

namespace edgeseal {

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
  Fate acknowledged_as = Fate::delivered;  // not so if it was too large for its subscriber

  [[nodiscard]] const Segment::Item& item() const { return segment->items[index]; }
};

// Where and when a record enters the inboxes.
struct Posting {
  std::uint64_t position;  // for durable subscriptions
  std::uint64_t routed_at_ms;
  bool again;  // an earlier owner of the partition had posted it
};

// The unstored segments of some consecutive entries, which leave the trail together.
struct Stage {
  std::uint64_t first_position;
  std::uint64_t began_at_ms;
  std::uint64_t bytes = 0;
  bool attended = false;  // some recipient is connected, and may soon acknowledge
  std::vector<std::pair<std::string, std::shared_ptr<Segment>>> segments{};  // each with its recipients
};

class Segments {
 public:
  // The ids of subscriptions, one after another.
  using Recipients = std::string;
  static constexpr std::size_t kIdBytes = 16;

  // Says whether that subscription still waits for that delivery.
  using Restore = std::function<bool(std::string_view subscription, const Waiting&)>;
  // Says whether that subscription still waits for anything in that segment.
  using Waits = std::function<bool(std::string_view subscription, const Segment&)>;

  Segments(Context& context, store::Caller& caller, Transaction& transaction)
      : reports(context, transaction), context_(context), caller_(caller), transaction_(transaction) {}

  void load(Restore restore, std::function<void()> then);

  // To be called before the records of each entry are added.
  void begin_entry();
  [[nodiscard]] std::uint64_t expiry_of(const Logged& record, const Posting& posting) const;
  // Each recipient must take the result into its inbox, and release() it one day.
  Waiting add(const LoggedPtr& record, const Recipients& recipients, const Posting& posting, bool attended);
  Waiting add_transient(const LoggedPtr& record, const Recipients& recipients, const Posting& posting);
  void release(const Waiting& waiting, Fate fate);

  [[nodiscard]] const Stage* oldest_unstored() const { return stages_.empty() ? nullptr : &stages_.front(); }
  // Forgets the oldest stages, as far as nothing waits in them.
  void drop_finished();
  // A commit must follow in the same step.
  void store_oldest(const Waits& waits);
  void flush();

  // Asks for a segment's records to be read back. False when enough has been asked for already.
  bool want(const std::shared_ptr<Segment>& segment);
  void fetch_wanted();
  // Frees the records of stored segments that are not being delivered right now.
  void evict();

  [[nodiscard]] std::uint64_t waiting() const { return waiting_; }

  Reports reports;

 private:
  using Open = TextMap<std::shared_ptr<Segment>>;
  struct Cached {
    std::weak_ptr<Segment> segment;
    std::uint64_t bytes;
    std::uint64_t since_ms;
  };

  void restore_segment(const std::string& field, const pb::Label& label, const Restore& restore);
  Waiting add_to(const std::shared_ptr<Segment>& segment, const LoggedPtr& record, std::size_t recipients,
                 const Posting& posting);
  void store(const Recipients& recipients, const std::shared_ptr<Segment>& segment, const Waits& waits);
  void pop_stage();
  void cache(const std::shared_ptr<Segment>& segment);
  void erase(std::string_view field);

  Context& context_;
  store::Caller& caller_;
  Transaction& transaction_;
  std::uint64_t last_transient_position_ = 0;
  std::uint64_t waiting_ = 0;
  std::deque<Stage> stages_;
  // The segments that can still take records, keyed by their recipients. `open_` belongs to the last stage.
  Open open_;
  Open open_transient_;
  std::vector<std::shared_ptr<Segment>> wanted_;
  std::uint64_t wanted_bytes_ = 0;
  std::deque<Cached> cached_;
  std::uint64_t cached_bytes_ = 0;
};

}  // namespace edgeseal
