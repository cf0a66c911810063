// How far each sender's stream has come. This makes the log hold each message once, in its sender's order.
#pragma once

#include <unordered_map>
#include <vector>

#include "sessions/directory.hpp"
#include "store/transaction.hpp"

namespace edgeseal {

using StreamState = pb::Mark;

struct Placement {
  enum class Kind { next, duplicate, out_of_order } kind;
  // Numbers just below `lowest` that the sender no longer holds and the log never got.
  std::uint64_t skipped = 0;
};

// Advances the stream if `number` is the next. `lowest` is the lowest number that the sender still holds.
Placement place(StreamState& state, std::uint64_t number, std::uint64_t lowest);

using Refusals = google::protobuf::RepeatedPtrField<pb::Refusal>;
// Numbers must come in rising order.
void add_refusal(Refusals& refusals, std::uint64_t number, pb::Reason reason);
pb::Reason refusal_of(const StreamState& state, std::uint64_t number);

class Streams {
 public:
  Streams(Context& context, Transaction& transaction) : context_(context), transaction_(transaction) {}

  void load(store::Caller& caller, const Directory& directory, std::function<void()> then);
  // The last number that the stream has placed.
  [[nodiscard]] std::uint64_t last_number(std::string_view client_id, std::uint64_t stream) const;
  // Whatever the caller does to the state is stored by the next flush(). It stays valid until the next call.
  StreamState& use(const std::string& client_id, std::uint64_t stream);
  void flush();

  void forget(const std::string& client_id);
  void forget_old();

 private:
  struct Stream {
    StreamState state;
    bool changed = false;
  };
  struct OfClient {
    std::unordered_map<std::uint64_t, Stream> streams;
    std::uint64_t last_used_ms = 0;
  };

  void erase(const std::string& client_id, std::uint64_t stream);

  Context& context_;
  Transaction& transaction_;
  TextMap<OfClient> clients_;
  std::vector<std::pair<std::string, std::uint64_t>> changed_;
};

}  // namespace edgeseal
