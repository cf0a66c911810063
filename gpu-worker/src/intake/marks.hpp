// The high-water marks that make the log hold each message once, in its sender's order.
#pragma once

#include <unordered_map>
#include <vector>

#include "context.hpp"
#include "redis/client.hpp"
#include "store/transaction.hpp"

namespace edgeseal {

struct Placement {
  enum class Kind { next, duplicate, out_of_order } kind;
  std::uint64_t skipped =
      0;  // numbers just below `lowest` that the sender no longer holds and the log never got
};

// Moves the mark if `number` is the next. `lowest` is the lowest number that the sender still holds.
Placement place(pb::Mark& mark, std::uint64_t number, std::uint64_t lowest);

using Refusals = google::protobuf::RepeatedPtrField<pb::Refusal>;
// Numbers must come in rising order.
void add_refusal(Refusals& refusals, std::uint64_t number, pb::Reason reason);
pb::Reason refusal_of(const pb::Mark& mark, std::uint64_t number);

class Marks {
 public:
  Marks(Context& context, Transaction& transaction) : context_(context), transaction_(transaction) {}

  void load(redis::Client& redis, const std::function<bool(std::string_view client_id)>& exists);
  // Whatever the caller does to the mark is stored by the next flush(). It stays valid until the next call.
  pb::Mark& use(const std::string& client_id, std::uint64_t stream);
  void flush();

  void forget(const std::string& client_id);
  void forget_old();

 private:
  struct Stream {
    pb::Mark mark;
    bool changed = false;
  };
  using Streams = std::unordered_map<std::uint64_t, Stream>;

  void erase(const std::string& client_id, std::uint64_t stream);

  Context& context_;
  Transaction& transaction_;
  TextMap<Streams> clients_;
  std::vector<std::pair<std::string, std::uint64_t>> changed_;
};

}  // namespace edgeseal
