#include <gtest/gtest.h>

#include "redis/topology.hpp"

namespace edgeseal::redis {
namespace {

TEST(Redis, SlotsFollowTheClusterSpecification) {
  EXPECT_EQ(slot_of("123456789"), 0x31C3);
  EXPECT_EQ(slot_of("es:{123456789}:{log}"), 0x31C3);
  EXPECT_NE(slot_of("a{}{123456789}"), 0x31C3);
}

TEST(Redis, AUrlGivesTheAddressAndTheLogin) {
  const Endpoint endpoint = Endpoint::parse("rediss://worker:p%40ss%3A@[::1]:7000/2");
  EXPECT_EQ(endpoint.address, (Address{"::1", 7000}));
  EXPECT_EQ(endpoint.user, "worker");
  EXPECT_EQ(endpoint.password, "p@ss:");
  EXPECT_EQ(endpoint.database, 2U);
  EXPECT_TRUE(endpoint.tls);
  EXPECT_EQ(Endpoint::parse("redis://localhost").address.port, 6379);
  EXPECT_THROW(Endpoint::parse("localhost:6379"), std::runtime_error);
}

}  // namespace
}  // namespace edgeseal::redis
