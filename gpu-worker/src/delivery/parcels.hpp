// The messages that wait in one partition's inboxes.
//
// Records that wait for the same subscriptions form a parcel, which is stored once however many those
// are. Inboxes hold references, in memory alone: the parcels' labels and each inbox's cursor rebuild them.
// So a broadcast costs Redis one write, and a subscriber that stays away pins only its own messages.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "delivery/reports.hpp"
#include "store/log_writer.hpp"

namespace edgeseal {

struct Parcel {
  struct Item {
    std::uint64_t position;
    std::uint64_t expires_at_ms;
    std::uint32_t size;
    Reports::Entry* report;
  };
  // A `transient` parcel is for non-durable subscriptions, and never leaves memory.
  enum class State { transient, unstored, stored };

  State state = State::transient;
  bool retained = false;
  bool wanted = false;
  std::vector<Item> items;
  std::vector<LoggedPtr> records;  // empty while they are in Redis alone; null if Redis has lost them
  std::uint64_t bytes = 0;
  std::uint64_t references = 0;
};

// One delivery that is not yet acknowledged.
struct Waiting {
  std::shared_ptr<Parcel> parcel;
  std::uint32_t index;

  [[nodiscard]] const Parcel::Item& item() const { return parcel->items[index]; }
};

class Parcels {
 public:
  // The ids of subscriptions, one after another.
  using Recipients = std::string;
  static constexpr std::size_t kIdBytes = 16;

  Parcels(Context& context, Transaction& transaction)
      : context_(context), transaction_(transaction), reports_(context, transaction) {}

  // `restore` says whether that subscription still waits for that delivery.
  void load(redis::Client& redis, std::uint64_t last_position,
            const std::function<bool(std::string_view subscription, const Waiting&)>& restore);

  // Each recipient must take the result into its inbox, and release() it one day.
  Waiting add(const LoggedPtr& record, const Recipients& recipients, bool durable, bool retained);
  void release(const Waiting& waiting, Fate fate);
  // Returns whether it stored a parcel.
  bool flush();

  // Asks for a parcel's records to be read back. False when enough has been asked for already.
  bool want(const std::shared_ptr<Parcel>& parcel);
  void fetch_wanted(redis::Client& redis);
  // Frees the records of stored parcels that are not being delivered right now.
  void evict();

  void forget_old_reports() { reports_.forget_old(); }
  [[nodiscard]] std::uint64_t last_position() const { return last_position_; }
  [[nodiscard]] std::uint64_t waiting() const { return waiting_; }

 private:
  struct Cached {
    std::weak_ptr<Parcel> parcel;
    std::uint64_t bytes;
    std::uint64_t since_ms;
  };

  bool close(const Recipients& recipients, const std::shared_ptr<Parcel>& parcel);
  void cache(const std::shared_ptr<Parcel>& parcel);
  void erase(std::string_view field);

  Context& context_;
  Transaction& transaction_;
  Reports reports_;
  std::uint64_t last_position_ = 0;
  std::uint64_t waiting_ = 0;
  // Open parcels, of live and of retained messages.
  std::array<TextMap<std::shared_ptr<Parcel>>, 2> open_;
  std::vector<std::pair<Recipients, std::shared_ptr<Parcel>>> filled_;
  std::vector<std::shared_ptr<Parcel>> wanted_;
  std::uint64_t wanted_bytes_ = 0;
  std::deque<Cached> cached_;
  std::uint64_t cached_bytes_ = 0;
};

}  // namespace edgeseal
