#include "contract/names.hpp"

#include <gtest/gtest.h>

#include "support.hpp"

namespace edgeseal {
namespace {

TEST(Names, AreThoseThatTheConsoleAllowsAndLieInTheSamePartitions) {
  const auto cases = read_vectors("client-names.json");
  for (const auto& name : cases.at("valid"))
    EXPECT_TRUE(valid_client_name(name.get<std::string>())) << name.dump();
  for (const auto& name : cases.at("invalid"))
    EXPECT_FALSE(valid_client_name(name.get<std::string>())) << name.dump();
  for (const auto& [name, partition] : cases.at("partitionsOf16").get<std::map<std::string, std::uint32_t>>())
    EXPECT_EQ(partition_of_client(name, 16), partition) << name;
}

}  // namespace
}  // namespace edgeseal
