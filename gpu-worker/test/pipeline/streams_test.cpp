#include "ingest/streams.hpp"

#include <gtest/gtest.h>

namespace edgeseal {
namespace {

TEST(Streams, TakeOnlyTheNextNumber) {
  pb::Mark state;
  EXPECT_EQ(place(state, 2, 1).kind, Placement::Kind::out_of_order);
  EXPECT_EQ(place(state, 1, 1).kind, Placement::Kind::next);
  EXPECT_EQ(place(state, 1, 1).kind, Placement::Kind::duplicate);
  EXPECT_EQ(place(state, 3, 1).kind, Placement::Kind::out_of_order);
  EXPECT_EQ(state.number(), 1U);
}

TEST(Streams, SkipWhatTheSenderNoLongerHoldsAndCountIt) {
  pb::Mark state;
  state.set_number(3);
  const Placement placement = place(state, 10, 10);
  EXPECT_EQ(placement.kind, Placement::Kind::next);
  EXPECT_EQ(placement.skipped, 6U);
}

TEST(Streams, KeepARefusalUntilItsSenderHasHeardOfIt) {
  pb::Mark state;
  state.set_number(4);
  for (const std::uint64_t number : {2, 3})
    add_refusal(*state.mutable_refusals(), number, pb::REASON_MALFORMED);
  EXPECT_EQ(state.refusals_size(), 1);
  place(state, 5, 3);
  EXPECT_EQ(refusal_of(state, 3), pb::REASON_MALFORMED);
  EXPECT_EQ(refusal_of(state, 4), pb::REASON_UNSPECIFIED);
  place(state, 6, 4);
  EXPECT_EQ(state.refusals_size(), 0);
}

}  // namespace
}  // namespace edgeseal
