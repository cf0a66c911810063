// What store/requests.hpp promises. Each test runs on the simulator's model and on a real Redis.
#include <gtest/gtest.h>

#include "support.hpp"

namespace edgeseal::store {
namespace {

using Texts = std::vector<std::string>;

template <class Store>
class StoreContract : public testing::Test {
 protected:
  StoreContract() { let_pass(1); }

  void let_pass(std::uint64_t ms) {
    if constexpr (std::is_same_v<Store, Model>) {
      store.set_time(now_ms += ms);
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(ms));
    }
  }

  std::optional<std::uint64_t> acquire(const std::string& worker, std::uint64_t lease_ms = kLongLeaseMs,
                                       std::optional<std::uint64_t> stalled_at = {}) {
    const auto answer = ask(store, Acquire{0, worker, worker + "-token", lease_ms, stalled_at});
    commits = answer.commits.value_or(commits);
    return answer.commits;
  }

  bool commit(const std::string& worker, std::vector<Commit::Entry> log = {},
              std::vector<Commit::Hash> hashes = {}, std::vector<Commit::Trim> trims = {}) {
    const bool accepted = ask(store, Commit{0, worker + "-token", commits, kLongLeaseMs, std::move(log),
                                            std::move(hashes), std::move(trims)})
                              .accepted;
    commits += accepted ? 1 : 0;
    return accepted;
  }

  Store store;
  const PartitionKeys& keys = keys_of(0);
  std::uint64_t commits = 0;
  std::uint64_t now_ms = 1'900'000'000'000;
};

using Stores = testing::Types<Model, RealRedis>;
TYPED_TEST_SUITE(StoreContract, Stores);

TYPED_TEST(StoreContract, ALeaseKeepsOthersOutButNotItsOwnWorker) {
  EXPECT_EQ(this->acquire("a"), 1U);
  EXPECT_EQ(this->acquire("b"), std::nullopt);
  EXPECT_EQ(this->acquire("a"), 2U);
  EXPECT_EQ(ask(this->store, Survey{0}).lease, "a-token");
}

TYPED_TEST(StoreContract, AWorkerWithABarredKeyGetsNoLease) {
  this->store.put(this->keys.state, "barred", "aa01 bb02");
  EXPECT_FALSE(ask(this->store, Acquire{0, "a", "a-token", kLongLeaseMs, {}, "bb02"}).commits);
  EXPECT_TRUE(ask(this->store, Acquire{0, "a", "a-token", kLongLeaseMs, {}, "cc03"}).commits);
}

TYPED_TEST(StoreContract, ALapsedLeaseIsGoodUntilAnotherTakesIt) {
  this->acquire("a", 1);
  this->let_pass(10);
  EXPECT_EQ(ask(this->store, Survey{0}).lease, "");
  EXPECT_TRUE(ask(this->store, Commit{0, "a-token", 1, 1}).accepted);
  this->let_pass(10);
  EXPECT_EQ(this->acquire("b"), 3U);
  EXPECT_FALSE(this->commit("a"));
}

TYPED_TEST(StoreContract, OnlyOneTakesALeaseWhoseHolderHasStalled) {
  this->acquire("a");
  EXPECT_EQ(this->acquire("b", kLongLeaseMs, 0), std::nullopt);
  EXPECT_EQ(this->acquire("b", kLongLeaseMs, 1), 2U);
  EXPECT_EQ(this->acquire("c", kLongLeaseMs, 1), std::nullopt);
}

TYPED_TEST(StoreContract, ACommitWithNoLeaseTimeGivesThePartitionUp) {
  this->acquire("a");
  EXPECT_TRUE(ask(this->store, Commit{0, "a-token", 1, 0}).accepted);
  EXPECT_EQ(this->acquire("b"), 3U);
}

TYPED_TEST(StoreContract, ACommitThatNamesNoLeaseTimeDoesNotRenewTheLease) {
  this->acquire("a");
  EXPECT_TRUE(ask(this->store, Commit{0, "a-token", 1, std::nullopt}).accepted);
  EXPECT_EQ(ask(this->store, Survey{0}).lease, "a-token");
  EXPECT_TRUE(ask(this->store, Commit{0, "a-token", 2, 1}).accepted);
  this->let_pass(10);
  EXPECT_TRUE(ask(this->store, Commit{0, "a-token", 3, std::nullopt}).accepted);
  EXPECT_EQ(ask(this->store, Survey{0}).lease, "");
}

TYPED_TEST(StoreContract, ALogIsReadFromAnId) {
  this->acquire("a");
  this->commit("a", {{{10, 1}, "aa"}, {{20, 2}, "bb"}, {{30, 3}, "cc"}, {{40, 4}, "dd"}});
  const auto entries = ask(this->store, ReadLog{0, {20, 2}, 2}).entries;
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_EQ(entries[0].value + entries[1].value, "bbcc");
  EXPECT_EQ(entries[1].id, (LogPosition{30, 3}));
  EXPECT_TRUE(ask(this->store, ReadLog{0, {40, 5}, 2}).entries.empty());
}

// Half a commit would leave an entry beyond the log's head. Its readers would take that for a rollback, and
// deliver the entry twice.
TEST(StoreCommits, OneThatEmptiesAHashIsWholeWhileItsSlotMoves) {
  RealRedis store(RealRedis::Layout::cluster);
  const PartitionKeys& keys = keys_of(0);
  std::uint64_t commits = *ask(store, Acquire{0, "a", "a-token", kLongLeaseMs, {}}).commits;
  const auto commit = [&](Fields puts, Texts erasures) {
    const std::string head = std::to_string(commits);
    const Commit request{
        0,
        "a-token",
        commits,
        kLongLeaseMs,
        {{{5, commits}, "entry"}},
        {{keys.parcels, std::move(puts), std::move(erasures)}, {keys.state, {{"head", head}}, {}}}};
    EXPECT_TRUE(ask(store, request).accepted);
    EXPECT_EQ(ask(store, Get{keys.state, {"head"}}).values, Texts{head});
    ++commits;
  };
  commit({{"old", "1"}}, {});
  store.set_moving(keys.state, true);

  commit({{"new", "2"}}, {"old"});
  EXPECT_EQ(ask(store, Get{keys.parcels, {"old", "new"}}).values, (Texts{"", "2"}));

  // More than one command takes, of which the first removes all that there is.
  Texts erasures{"new"};
  while (erasures.size() < 5000) erasures.push_back(std::to_string(erasures.size()));
  commit({}, erasures);
  store.set_moving(keys.state, false);
  EXPECT_TRUE(whole_hash(store, keys.parcels).empty());
}

TEST(StoreCommits, ThoseOfOneStepRunAsOneScriptAndFailAlone) {
  RealRedis store;
  std::vector<Request> commits;
  for (std::uint32_t partition = 0; partition < 4; ++partition) {
    ask(store, Acquire{partition, "a", "a-token", kLongLeaseMs, {}});
    commits.emplace_back(Commit{partition,
                                partition == 1 ? "b-token" : "a-token",
                                1,
                                kLongLeaseMs,
                                {{{5, 1}, "entry"}},
                                {{keys_of(partition).state, {{"head", "h"}}, {}}}});
  }
  store.append(keys_of(2).log, "a later id");
  ask(store, Commit{0, "loads the script", 0, 0});
  const std::uint64_t scripts_before = store.scripts_run();
  const std::vector<Answer> answers = store.run_together(commits);
  EXPECT_EQ(store.scripts_run(), scripts_before + 1);

  EXPECT_TRUE(std::get<Commit::Answer>(answers.at(0)).accepted);
  EXPECT_FALSE(std::get<Commit::Answer>(answers.at(1)).accepted);
  EXPECT_NE(std::get<Failure>(answers.at(2)).cause.find("XADD"), std::string::npos);
  EXPECT_TRUE(std::get<Commit::Answer>(answers.at(3)).accepted);
  std::string heads;
  for (std::uint32_t partition = 0; partition < 4; ++partition)
    heads += ask(store, Survey{partition}).head + ",";
  EXPECT_EQ(heads, "h,,,h,");
}

TYPED_TEST(StoreContract, ACommitAtTheWrongCountWritesNothing) {
  this->acquire("a");
  ++this->commits;
  EXPECT_FALSE(this->commit("a", {{{5, 1}, "entry"}}, {{this->keys.marks, {{"f", "v"}}, {}}}));
  EXPECT_EQ(values_after(this->store, this->keys.log), Texts{});
  EXPECT_TRUE(whole_hash(this->store, this->keys.marks).empty());
}

TYPED_TEST(StoreContract, ACommitWritesEntriesAndAnyNumberOfFields) {
  this->acquire("a");
  Commit::Hash puts{this->keys.marks, {}, {}};
  Commit::Hash erasures{this->keys.marks, {}, {}};
  for (int i = 0; i < 9000; ++i) puts.puts.emplace_back(std::to_string(i), std::string("\0\r\n", 3));
  for (int i = 1; i < 9000; ++i) erasures.erasures.push_back(std::to_string(i));
  ASSERT_TRUE(this->commit("a", {{{5, 1}, "one"}, {{5, 2}, "three"}}, {puts}));
  EXPECT_EQ(whole_hash(this->store, this->keys.marks).size(), 9000U);
  EXPECT_EQ(values_after(this->store, this->keys.log, {5, 1}), Texts{"three"});
  EXPECT_EQ(ask(this->store, Survey{0}).log_bytes, 8U);

  ASSERT_TRUE(this->commit("a", {}, {erasures}));
  EXPECT_EQ(ask(this->store, Get{this->keys.marks, {"1", "0"}}).values,
            (Texts{"", std::string("\0\r\n", 3)}));
}

TYPED_TEST(StoreContract, AnEntryWhoseIdIsUsedFailsItsCommit) {
  this->acquire("a");
  this->commit("a", {{{5, 1}, "one"}});
  EXPECT_THROW(this->commit("a", {{{5, 1}, "again"}}, {{this->keys.marks, {{"f", "v"}}, {}}}),
               std::runtime_error);
  EXPECT_TRUE(whole_hash(this->store, this->keys.marks).empty());
}

TYPED_TEST(StoreContract, ATrimmedStreamKeepsItsLastIdAndARemovedOneDoesNot) {
  const std::string_view stream = this->keys.ingress_data;
  this->acquire("a");
  const LogPosition first = this->store.append(stream, "first");
  const LogPosition second = this->store.append(stream, "second");
  this->commit("a", {}, {}, {{stream, first}});
  EXPECT_EQ(values_after(this->store, stream), Texts{"second"});
  this->commit("a", {}, {}, {{stream, second}});
  EXPECT_EQ(ask(this->store, LastIds{{stream, this->keys.log}}).ids, (std::vector<LogPosition>{second, {}}));
  this->commit("a", {}, {}, {{stream, std::nullopt}});
  EXPECT_EQ(ask(this->store, LastIds{{stream}}).ids.front(), LogPosition{});
}

TYPED_TEST(StoreContract, ALogIsTrimmedByAgeAndSizeButNeverPastItsReaders) {
  this->acquire("a");
  this->commit("a", {{{10, 1}, "aa"}, {{20, 2}, "bb"}, {{30, 3}, "cc"}, {{40, 4}, "dd"}});
  EXPECT_EQ(ask(this->store, TrimLog{0, {9999, 4}, 15, 100}).bytes, 6U);
  EXPECT_EQ(ask(this->store, TrimLog{0, {9999, 4}, 0, 4}).bytes, 4U);
  EXPECT_EQ(ask(this->store, TrimLog{0, {29, 4}, 99, 0}).bytes, 4U);
  EXPECT_EQ(ask(this->store, TrimLog{0, {9999, 3}, 99, 0}).bytes, 2U);
  EXPECT_EQ(values_after(this->store, this->keys.log), Texts{"dd"});
  EXPECT_EQ(ask(this->store, Survey{0}).trimmed, (LogPosition{30, 3}));
}

TYPED_TEST(StoreContract, ALargeTrimIsDoneInParts) {
  this->acquire("a");
  std::vector<Commit::Entry> entries;
  for (std::uint64_t i = 1; i <= 3000; ++i) entries.push_back({{i, i}, "x"});
  this->commit("a", entries);
  EXPECT_TRUE(ask(this->store, TrimLog{0, {9999, 3000}, 0, 0}).more);
  const TrimLog::Answer rest = ask(this->store, TrimLog{0, {9999, 3000}, 0, 0});
  EXPECT_FALSE(rest.more);
  EXPECT_EQ(rest.bytes, 0U);
}

TYPED_TEST(StoreContract, ARecordIsSwappedOnlyIfItIsAsItWasRead) {
  this->store.put(this->keys.clients, "door", "old");
  EXPECT_FALSE(ask(this->store, SwapClient{0, "door", "older", "new", "first hint"}).swapped);
  EXPECT_TRUE(ask(this->store, SwapClient{0, "door", "old", "new", "second hint"}).swapped);
  EXPECT_EQ(ask(this->store, Get{this->keys.clients, {"door"}}).values, Texts{"new"});
  EXPECT_EQ(ask(this->store, Exists{this->keys.clients, {"gate", "door"}}).found, (std::vector{false, true}));
  EXPECT_EQ(values_after(this->store, this->keys.changes), Texts{"second hint"});
}

TYPED_TEST(StoreContract, AnAuditEntryIsStoredOnlyWithItsSwap) {
  const std::string& outbox = this->keys.audit;
  EXPECT_FALSE(ask(this->store, SwapClient{0, "door", "old", "new", "hint", "refused", "1"}).swapped);
  EXPECT_TRUE(ask(this->store, SwapClient{0, "door", "", "new", "hint", "made", "2"}).swapped);
  EXPECT_EQ(ask(this->store, Get{outbox, {"refused", "made"}}).values, (Texts{"", "2"}));
  ask(this->store, Erase{outbox, {"refused", "made"}});
  EXPECT_EQ(ask(this->store, Get{outbox, {"made"}}).values, Texts{""});
}

TYPED_TEST(StoreContract, ANameTakesOneSeatOfAGroupThatIsAsItWasRead) {
  using Outcome = TakeSeat::Outcome;
  const auto take = [&](const std::string& client, const std::string& sealed = "new",
                        const std::string& id = "aa") {
    return ask(this->store, TakeSeat{"kiosks", sealed, id, 2, client}).outcome;
  };
  EXPECT_EQ(take("a"), Outcome::changed);
  this->store.put(contract::keys::kGroups, "kiosks", "new");
  EXPECT_EQ(take("a", "old"), Outcome::changed);
  EXPECT_TRUE(whole_hash(this->store, contract::keys::kSeats).empty());
  for (const char* client : {"a", "a", "b", "b", "a"}) EXPECT_EQ(take(client), Outcome::seated) << client;
  EXPECT_EQ(take("c"), Outcome::full);
  EXPECT_EQ(take("a", "old"), Outcome::changed);
  EXPECT_EQ(take("c", "new", "bb"), Outcome::seated);
  EXPECT_EQ(whole_hash(this->store, contract::keys::kSeats),
            (std::map<std::string, std::string>{
                {"aa", "2"}, {"aa/a", "1"}, {"aa/b", "1"}, {"bb", "1"}, {"bb/c", "1"}}));
}

TEST(StoreSeats, AreTakenOnACluster) {
  RealRedis store(RealRedis::Layout::cluster);
  store.put(contract::keys::kGroups, "kiosks", "sealed");
  EXPECT_EQ(ask(store, TakeSeat{"kiosks", "sealed", "aa", 1, "a"}).outcome, TakeSeat::Outcome::seated);
  store.set_moving(contract::keys::kSeats, true);
  EXPECT_EQ(ask(store, TakeSeat{"kiosks", "sealed", "aa", 1, "b"}).outcome, TakeSeat::Outcome::full);
}

TYPED_TEST(StoreContract, AFullNodeGivesNoSeat) {
  this->store.put(contract::keys::kGroups, "kiosks", "sealed");
  this->store.set_limit(1);
  EXPECT_TRUE(std::holds_alternative<Failure>(this->store.run(TakeSeat{"kiosks", "sealed", "aa", 1, "a"})));
  EXPECT_TRUE(whole_hash(this->store, contract::keys::kSeats).empty());
}

TYPED_TEST(StoreContract, ASurveyShowsTheStateAndTheHolds) {
  this->acquire("a");
  this->commit("a", {}, {{this->keys.state, {{"head", "h"}, {"routed", "r"}, {"marked", "m"}}, {}}});
  this->store.put(this->keys.holds, "sink", "s");
  const Survey::Answer survey = ask(this->store, Survey{0});
  EXPECT_EQ(survey.commits, 2U);
  EXPECT_EQ(survey.head + survey.routed + survey.marked, "hrm");
  EXPECT_EQ(survey.holds, (Fields{{"sink", "s"}}));
  EXPECT_EQ(survey.node, ask(this->store, Survey{1}).node);
}

TYPED_TEST(StoreContract, TheRollListsTheLivingWithABeatThatChanges) {
  ask(this->store, RollCall{"dying", 1});
  ask(this->store, RollCall{"leaving", kLongLeaseMs});
  ask(this->store, RollCall{"leaving", 0});
  this->let_pass(10);
  const Fields first = ask(this->store, RollCall{"a", kLongLeaseMs}).workers;
  this->let_pass(10);
  const Fields second = ask(this->store, RollCall{"a", kLongLeaseMs}).workers;
  ASSERT_EQ(first.size(), 1U);
  EXPECT_EQ(first.front().first, "a");
  EXPECT_NE(first, second);
}

TYPED_TEST(StoreContract, TheFirstFormatStands) {
  ask(this->store, CreateFormat{1, 4, "first"});
  ask(this->store, CreateFormat{1, 8, "second"});
  EXPECT_EQ(ask(this->store, Get{contract::keys::kFormat, {"version", "partitions", "sealed"}}).values,
            (Texts{"1", "4", "first"}));
}

TYPED_TEST(StoreContract, AFullNodeStillTakesLeasesCommitsAndTrims) {
  constexpr std::uint64_t kMiB = 1 << 20;
  const std::uint64_t before = ask(this->store, Measure{0}).used_bytes;
  this->store.put(this->keys.retained, "large", std::string(4 * kMiB, 'x'));
  this->store.set_limit(2 * kMiB);
  const Measure::Answer memory = ask(this->store, Measure{0});
  EXPECT_GT(memory.used_bytes, before + 3 * kMiB);
  EXPECT_EQ(memory.limit_bytes, 2 * kMiB);

  EXPECT_EQ(ask(this->store, RollCall{"a", kLongLeaseMs}).workers.size(), 1U);
  EXPECT_EQ(this->acquire("a"), 1U);
  EXPECT_TRUE(this->commit("a", {{{5, 1}, "entry"}}));
  EXPECT_TRUE(ask(this->store, SwapClient{0, "door", "", "new", "hint"}).swapped);
  EXPECT_EQ(ask(this->store, TrimLog{0, {9999, 1}, 0, 0}).bytes, 0U);
}

TYPED_TEST(StoreContract, APublishCountsItsListeners) {
  EXPECT_EQ(ask(this->store, Publish{"es:replies:nobody", "batch"}).listeners, 0U);
}

}  // namespace
}  // namespace edgeseal::store
