#include "contract/control.hpp"

#include <gtest/gtest.h>

#include "contract/constants.hpp"
#include "delivery/segments.hpp"

namespace edgeseal {
namespace {

TEST(Control, WithTheLargestNumbersSplitsIntoTheSmallestMessagesAndLosesNothing) {
  constexpr std::uint32_t kLargest32 = ~std::uint32_t{0};
  constexpr std::uint64_t kLargest64 = ~std::uint64_t{0};
  pb::WorkerControl control;
  control.mutable_ready()->set_kept_stream_number(kLargest64);
  pb::Limits& limits = *control.mutable_ready()->mutable_limits();
  limits.set_payload_bytes(kLargest32);
  limits.set_topic_bytes(kLargest32);
  limits.set_metadata_bytes(kLargest32);
  limits.set_in_flight_messages(kLargest32);
  limits.set_in_flight_bytes(kLargest32);
  limits.set_heartbeat_ms(kLargest32);
  pb::Receipt& receipt = *control.add_receipts();
  receipt.set_stream("12345678");
  receipt.set_through(kLargest64);
  pb::Refusal& refusal = *receipt.add_refusals();
  refusal.set_first(kLargest64 - 2);
  refusal.set_last(kLargest64 - 1);
  refusal.set_reason(pb::Reason_MAX);
  pb::Subscribed& subscribed = *control.add_subscribed();
  subscribed.set_handle(kLargest32);
  subscribed.set_id(std::string(Segments::kIdBytes, 'i'));
  pb::Loss& loss = *control.add_losses();
  loss.set_handle(kLargest32);
  loss.set_expired(kLargest64);
  loss.set_overflowed(kLargest64);
  control.add_ended()->set_handle(kLargest32);
  control.mutable_heartbeat()->set_data_sent(kLargest32);
  control.set_close(pb::Reason_MAX);

  std::string joined;
  for (const std::string& part : split_control(control, contract::kMinDeliveryBytes)) {
    EXPECT_LE(part.size(), contract::kMinDeliveryBytes);
    joined += part;
  }
  EXPECT_EQ(joined, control.SerializeAsString());
}

}  // namespace
}  // namespace edgeseal
