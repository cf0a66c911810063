// Seeded random requests, of which the model and a real Redis must make the same.
#include <gtest/gtest.h>

#include <random>

#include "contract/bytes.hpp"
#include "support.hpp"

namespace edgeseal::store {
namespace {

class Requests {
 public:
  explicit Requests(std::uint64_t seed) : random_(seed) {}

  // `commits` is the partition's number so far, which most requests get right.
  Request next(std::uint64_t commits) {
    const std::string worker = below(4) == 0 ? "a" : "b";
    const std::uint64_t claimed = commits + (below(8) == 0 ? 1 : 0);
    switch (below(8)) {
      case 0:
        return Acquire{0, worker, worker, kLongLeaseMs,
                       below(2) == 0 ? std::optional(claimed) : std::nullopt};
      case 1:
        return TrimLog{
            0,
            {head_.time_ms - below(head_.time_ms + 1) / 4, head_.sequence - below(head_.sequence + 1) / 4},
            below(head_.time_ms + 1),
            below(300)};
      case 2:
        return SwapClient{0, word(), word(), word(), word()};
      default:
        return commit(worker, claimed);
    }
  }

 private:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }
  std::string word() { return std::string(below(3), 'w'); }

  Commit commit(const std::string& token, std::uint64_t commits) {
    Commit commit{0, token, commits, below(10) == 0 ? 0 : kLongLeaseMs};
    if (below(2) == 0) commit.lease_ms.reset();
    for (std::uint64_t entries = below(3); entries > 0; --entries) {
      head_ = {head_.time_ms + below(3), head_.sequence + 1};
      commit.log.push_back({head_, std::string(1 + below(50), 'e')});
    }
    const std::string field = std::to_string(below(20));
    Commit::Hash& hash = commit.hashes.emplace_back(Commit::Hash{keys_of(0).marks, {}, {"1" + field}});
    hash.puts.emplace_back(field, "v" + word());
    if (below(20) == 0) commit.trims.push_back({keys_of(0).changes, std::nullopt});
    return commit;
  }

  std::mt19937_64 random_;
  LogPosition head_{1, 0};
};

// The answer to a write, and all that can be read after it.
template <class Store>
auto outcome_of(Store& store, const Request& request) {
  const Answer answer = store.run(request);
  std::uint64_t said = 0;
  if (const auto* acquire = std::get_if<Acquire::Answer>(&answer)) said = acquire->commits.value_or(0);
  if (const auto* commit = std::get_if<Commit::Answer>(&answer)) said = commit->accepted ? 1 : 0;
  if (const auto* swap = std::get_if<SwapClient::Answer>(&answer)) said = swap->swapped ? 1 : 0;
  if (const auto* trim = std::get_if<TrimLog::Answer>(&answer)) said = trim->bytes;
  const PartitionKeys& keys = keys_of(0);
  const Survey::Answer survey = ask(store, Survey{0});
  return std::tuple(answer.index(), said, survey.lease, survey.commits, survey.log_bytes,
                    survey.trimmed.text(), ask(store, LastIds{{keys.log}}).ids.front().text(),
                    whole_hash(store, keys.marks), whole_hash(store, keys.clients),
                    values_after(store, keys.log), values_after(store, keys.changes));
}

TEST(StoreDrift, TheModelAndRedisAgreeOnRandomRequests) {
  const char* const chosen = std::getenv("EDGESEAL_SEED");
  const std::uint64_t seed = chosen == nullptr ? 1 : to_number(chosen);
  Requests requests(seed);
  Model model;
  RealRedis redis;
  for (int nth = 0; nth < 1000; ++nth) {
    const Request request = requests.next(ask(model, Survey{0}).commits);
    ASSERT_EQ(outcome_of(model, request), outcome_of(redis, request))
        << "request " << nth << " of seed " << seed;
  }
  EXPECT_GT(ask(model, Survey{0}).trimmed.sequence, 100U);
}

}  // namespace
}  // namespace edgeseal::store
