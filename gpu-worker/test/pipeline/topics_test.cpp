#include "contract/topics.hpp"

#include <gtest/gtest.h>

#include "support.hpp"

namespace edgeseal {
namespace {

TEST(Topics, AreToldFromOtherText) {
  const auto cases = read_vectors("topics.json");
  for (const char* verdict : {"valid", "invalid"}) {
    const bool valid = verdict == std::string("valid");
    for (const auto& text : cases.at("topics").at(verdict))
      EXPECT_EQ(valid_topic(text.get<std::string>()), valid) << text.dump();
    for (const auto& text : cases.at("filters").at(verdict))
      EXPECT_EQ(valid_filter(text.get<std::string>()), valid) << text.dump();
  }
}

TEST(Topics, AreCoveredByJustTheRightFilters) {
  const auto cases = read_vectors("topics.json").at("covers");
  for (const char* verdict : {"yes", "no"}) {
    for (const auto& pair : cases.at(verdict)) {
      EXPECT_EQ(covers(pair[0].get<std::string>(), pair[1].get<std::string>()), verdict == std::string("yes"))
          << pair.dump();
    }
  }
}

}  // namespace
}  // namespace edgeseal
