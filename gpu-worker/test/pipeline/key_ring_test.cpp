// proto/test/key-ring.test.ts holds the TypeScript to the same rules.
#include <gtest/gtest.h>

#include "store/format.hpp"

namespace edgeseal::crypto {
namespace {

constexpr Place kRecord{"es:{0}:clients", "door"};

class Rotation : public testing::Test {
 protected:
  store::Get::Answer format(std::uint64_t retired_at_ms) {
    pb::Format format;
    format.set_version(2);
    format.set_partitions(1);
    pb::EarlierKey& earlier = *format.add_earlier_keys();
    earlier.set_key(std::string(old_key.view()));
    earlier.set_retired_at_ms(retired_at_ms);
    *earlier.add_log_ends() = LogPosition{5000, 7}.encoded();
    return {{"1", Vault(new_key).seal({"es:{meta}:format", "sealed"}, format.SerializeAsString()), ""}};
  }
  bool opens_old(Vault& vault, Place place) {
    return vault.open(place, old_vault.seal(place, "x")).has_value();
  }

  const Key old_key = random_key();
  const Key new_key = random_key();
  Vault old_vault{old_key};
  const Settings settings{};
};

TEST_F(Rotation, ANewKeyOpensOnceItIsInTheFileAndSealsOnceItIsInTheFormat) {
  Vault vault(old_key);
  const std::string newer = Vault(new_key).seal(kRecord, "x");
  EXPECT_FALSE(vault.open(kRecord, newer));
  vault.ring.offer({old_key, new_key});
  EXPECT_TRUE(vault.open(kRecord, newer));
  EXPECT_TRUE(old_vault.open(kRecord, vault.seal(kRecord, "x")));

  follow_format(vault, format(0));
  EXPECT_FALSE(old_vault.open(kRecord, vault.seal(kRecord, "x")));
  EXPECT_TRUE(opens_old(vault, kRecord));
  EXPECT_EQ(vault.ring.first().id(), old_vault.ring.current().id());
}

TEST_F(Rotation, ARetiredKeyOpensOnlyTheLogThatThereWasEvenIfItIsStillInTheFile) {
  Vault vault({old_key, new_key});
  check_format(settings, vault, format(6000));
  EXPECT_TRUE(opens_old(vault, {"es:{0}:log", "5000-7"}));
  for (const Place place : {kRecord, Place{"es:{0}:log", "5000-8"}, Place{"es:{0}:log", "5001-7"},
                            Place{"es:{1}:log", "1-1"}, Place{"es:{0}:parcels", "1"}})
    EXPECT_FALSE(opens_old(vault, place)) << place.key << place.field;
  EXPECT_EQ(vault.ring.trusted_at(6000).size(), 2U);
  EXPECT_EQ(vault.ring.trusted_at(6001).size(), 1U);
}

TEST_F(Rotation, NoFormatBringsARetiredKeyBack) {
  Vault vault(new_key);
  EXPECT_THROW(check_format(settings, vault, format(0)), std::runtime_error);
  check_format(settings, vault, format(6000));
  follow_format(vault, format(0));
  follow_format(vault, {{"1", create_format(old_vault, 1).sealed, ""}});
  EXPECT_FALSE(opens_old(vault, kRecord));
}

TEST_F(Rotation, TheOldKeyAloneStartsNothing) {
  EXPECT_THROW(check_format(settings, old_vault, format(0)), std::runtime_error);
  EXPECT_THROW(check_format(settings, old_vault, format(6000)), std::runtime_error);
}

}  // namespace
}  // namespace edgeseal::crypto
