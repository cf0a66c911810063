// How far each sender's stream has come. This makes the log hold each message once, in its sender's order.
//
// The log itself says how far a stream has come, so its state is stored only at a checkpoint, or when
// something has happened that the log does not show. A load reads the log from the last checkpoint.
#pragma once

#include <unordered_map>
#include <vector>

#include "sessions/directory.hpp"
#include "store/transaction.hpp"

namespace edgeseal {

struct Placement {
  enum class Kind { next, duplicate, out_of_order } kind;
  // Numbers just below `lowest` that the sender no longer holds and the log never got.
  std::uint64_t skipped = 0;
};

// Advances the stream if `number` is the next. `lowest` is the lowest number that the sender still holds.
Placement place(pb::Mark& state, std::uint64_t number, std::uint64_t lowest);

using Refusals = google::protobuf::RepeatedPtrField<pb::Refusal>;
// Numbers must come in rising order.
void add_refusal(Refusals& refusals, std::uint64_t number, pb::Reason reason);
pb::Reason refusal_of(const pb::Mark& state, std::uint64_t number);

class Streams {
 public:
  Streams(Context& context, Transaction& transaction) : context_(context), transaction_(transaction) {}

  // `marked` is that field of the partition's state.
  void load(store::Caller& caller, const Directory& directory, std::string_view marked,
            std::function<void()> then);
  // The last number that the stream has placed.
  [[nodiscard]] std::uint64_t last_number(std::string_view client_id, std::uint64_t stream) const;
  // The state stays valid until the next call.
  pb::Mark& use(const pb::ClientRecord& client, std::uint64_t stream);
  // Has the next flush() store the stream that was last used.
  void store_last_used();
  // To be called before each commit, once its records have been appended.
  void flush();
  void want_checkpoint() { checkpoint_due_ = true; }
  // If the log has been trimmed up to the last checkpoint, it cannot shrink without a new one, so the next
  // flush() makes one.
  void note_trimmed(LogPosition trimmed) { checkpoint_due_ |= marked_ && *marked_ <= trimmed; }
  void tick();

  void forget(const std::string& client_id);
  void forget_old();

 private:
  struct Stream {
    pb::Mark state;
    bool changed = false;
    bool urgent = false;
  };
  struct OfClient {
    std::unordered_map<std::uint64_t, Stream> streams;
    std::uint64_t last_used_ms = 0;
  };

  // The key of a stored stream: the client's id, and the stream's.
  using Field = std::string;

  void recover(store::Caller& caller, std::function<void()> then);
  Stream* find(std::string_view field);
  void store(const Field& field, Stream& stream);
  [[nodiscard]] std::uint64_t most_unmarked_bytes() const;
  void erase(const std::string& client_id, std::uint64_t stream);

  Context& context_;
  Transaction& transaction_;
  TextMap<OfClient> clients_;
  std::vector<Field> changed_;
  std::vector<Field> urgent_;
  // A frame's messages are of one stream, as a rule, so it is looked up once.
  struct {
    Field field;
    OfClient* client = nullptr;
    Stream* stream = nullptr;
  } last_used_;

  std::optional<LogPosition> marked_;  // as it is stored
  std::uint64_t unmarked_bytes_ = 0;
  std::uint64_t marked_at_ms_ = 0;
  bool checkpoint_due_ = false;
};

}  // namespace edgeseal
