#include "intake/marks.hpp"

#include <gtest/gtest.h>

namespace edgeseal {
namespace {

TEST(Marks, TakeOnlyTheNextNumber) {
  pb::Mark mark;
  EXPECT_EQ(place(mark, 2, 1).kind, Placement::Kind::out_of_order);
  EXPECT_EQ(place(mark, 1, 1).kind, Placement::Kind::next);
  EXPECT_EQ(place(mark, 1, 1).kind, Placement::Kind::duplicate);
  EXPECT_EQ(place(mark, 3, 1).kind, Placement::Kind::out_of_order);
  EXPECT_EQ(mark.number(), 1U);
}

TEST(Marks, SkipWhatTheSenderNoLongerHoldsAndCountIt) {
  pb::Mark mark;
  mark.set_number(3);
  const Placement placement = place(mark, 10, 10);
  EXPECT_EQ(placement.kind, Placement::Kind::next);
  EXPECT_EQ(placement.skipped, 6U);
}

TEST(Marks, KeepARefusalUntilItsSenderHasHeardOfIt) {
  pb::Mark mark;
  mark.set_number(4);
  for (const std::uint64_t number : {2, 3})
    add_refusal(*mark.mutable_refusals(), number, pb::REASON_MALFORMED);
  EXPECT_EQ(mark.refusals_size(), 1);
  place(mark, 5, 3);
  EXPECT_EQ(refusal_of(mark, 3), pb::REASON_MALFORMED);
  EXPECT_EQ(refusal_of(mark, 4), pb::REASON_UNSPECIFIED);
  place(mark, 6, 4);
  EXPECT_EQ(mark.refusals_size(), 0);
}

}  // namespace
}  // namespace edgeseal
