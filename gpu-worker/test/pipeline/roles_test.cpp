#include "sessions/roles.hpp"

#include <gtest/gtest.h>

namespace edgeseal {
namespace {

Grants grants_with(const std::string& filter, const std::string& site) {
  pb::Role role;
  role.add_publish(filter);
  role.add_subscribe(filter);
  pb::ClientRecord client;
  client.set_name("door");
  pb::Header& attribute = *client.add_attributes();
  attribute.set_name("site");
  attribute.set_value(site);
  return grants_of(role, client);
}

TEST(Roles, PutFreeTextIntoOneLevel) {
  for (const std::string site : {"São Paulo", "Leeds, unit 4", "O'Brien", "{client}"})
    EXPECT_EQ(grants_with("sites/{site}/#", site).publish, std::vector{"sites/" + site + "/#"});
}

TEST(Roles, GrantNothingForAValueThatWouldWidenTheFilter) {
  for (const char* site : {"", "+", "#", "a/b", "all", "$events"})
    EXPECT_TRUE(grants_with("{site}/#", site).publish.empty()) << site;
}

TEST(Roles, NeverOpenTheAuditTrail) {
  for (const char* filter : {"#", "$audit/#", "+/#"}) {
    const Grants grants = grants_with(filter, "leeds");
    EXPECT_FALSE(grants.may_subscribe("$audit/#")) << filter;
    EXPECT_FALSE(grants.may_subscribe("$audit/client/door")) << filter;
    EXPECT_FALSE(grants.may_publish("$audit/client/door")) << filter;
  }
  EXPECT_TRUE(grants_with("$events/#", "leeds").may_subscribe("$events/door/online"));
}

}  // namespace
}  // namespace edgeseal
