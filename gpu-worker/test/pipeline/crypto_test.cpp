#include <gtest/gtest.h>

#include "crypto/noise.hpp"
#include "crypto/vault.hpp"
#include "support.hpp"

namespace edgeseal::crypto {
namespace {

// The Noise_NNpsk0_25519_ChaChaPoly_SHA256 case of the Cacophony test vectors (public domain),
// from tests/vectors/cacophony.txt in GitHub mcginty/snow, commit 8ac60f5.
constexpr auto kPrologue = "John Galt";
constexpr auto kPsk = "This is my Austrian perspective!";
constexpr auto kEphemeral = "bbdb4cdbd309f1a1f2e1456967fe288cadd6f712d65dc7b7793d5e63da6b375b";
constexpr auto kFirst =
    "ca35def5ae56cec33dc2036731ab14896bc4c75dbb07a61f879f8e3afa4c7944"
    "79b962b8aff8485742ac32f905ba45369e2465fb59e138a93d67a0d1266b6a54";
constexpr auto kSecond =
    "95ebc60d2b1fa672c1f46a8aa265ef51bfe38e7ccb39ec5be34069f144808843"
    "d6062704d5a9c422a8e834423f8c1feada7e8d0d910a1a2cd030fb584221e3";

std::optional<std::string> open_transport(const Key& key, const std::string& hex) {
  return Aead(Aead::Algorithm::chacha20_poly1305, key).open({}, "", from_hex(hex));
}

TEST(Noise, ReproducesThePublishedHandshakeItsHashAndBothKeys) {
  NoiseResponder noise(kPrologue, Key(kPsk));
  EXPECT_EQ(noise.read_first(from_hex(kFirst)), "Ludwig von Mises");
  EXPECT_EQ(noise.write_second(Key(from_hex(kEphemeral)), "Murray Rothbard"), from_hex(kSecond));
  EXPECT_EQ(to_hex(noise.handshake_hash().view()),
            "f4d03dc34495c95729ea6de9e1b59004b59733102488b3e24bc441e0be208eaf");
  const auto [initiator, responder] = noise.split();
  EXPECT_EQ(open_transport(initiator, "e632c3763d7669067383433197a3baddf146e9e70ad4b4e9e59e0f"),
            "F. A. Hayek");
  EXPECT_EQ(open_transport(responder, "64c6bee32ea91c8474bb4c21d7a700109ad45af77b29764ba5eb1e"),
            "Carl Menger");
}

TEST(Noise, RefusesAChangedOrShortenedHelloAndAnotherPrologue) {
  const std::string first = from_hex(kFirst);
  for (std::size_t i = 0; i < first.size(); ++i) {
    std::string changed = first;
    changed[i] ^= 1;
    EXPECT_FALSE(NoiseResponder(kPrologue, Key(kPsk)).read_first(changed)) << i;
    EXPECT_FALSE(NoiseResponder(kPrologue, Key(kPsk)).read_first(first.substr(0, i))) << i;
  }
  EXPECT_FALSE(NoiseResponder("another", Key(kPsk)).read_first(first));
}

TEST(Noise, ReproducesAGroupsHandshakeByAnotherImplementation) {
  const auto vector = read_vectors("group-handshake.json");
  const auto bytes = [&](const char* name) { return from_hex(vector.at(name).get<std::string>()); };
  constexpr std::size_t kPrefixBytes = 78;
  const std::string hello = bytes("helloBody");
  const std::string prologue = "edgeseal" + hello.substr(0, kPrefixBytes);
  const Key secret(bytes("groupSecret"));
  const X25519 static_key{Key(bytes("groupPrivateKey"))};
  NoiseResponder noise(prologue, secret, &static_key);
  EXPECT_EQ(noise.read_first(hello.substr(kPrefixBytes)), "");
  EXPECT_EQ(noise.write_second(Key(bytes("workerEphemeralKey")), bytes("welcomePayload")),
            bytes("welcomeBody").substr(4));
  EXPECT_EQ(noise.handshake_hash().view(), bytes("handshakeHash"));
  EXPECT_EQ(noise.split().first.view(), bytes("k1"));
  EXPECT_EQ(noise.split().second.view(), bytes("k2"));

  EXPECT_FALSE(NoiseResponder(prologue, secret).read_first(hello.substr(kPrefixBytes)));
  // An ephemeral key of all zeros gives no secret.
  EXPECT_FALSE(NoiseResponder(prologue, secret, &static_key).read_first(std::string(48, '\0')));
}

TEST(Vault, OpensAValueInItsOwnPlaceAndInNoOther) {
  const auto stored = read_vectors("vault.json").get<std::map<std::string, std::string>>();
  Vault vault{Key(from_hex(stored.at("masterKey")))};
  const Place place{stored.at("key"), stored.at("field")};
  const std::string sealed = from_hex(stored.at("sealed"));
  EXPECT_EQ(vault.open(place, sealed), stored.at("plaintext"));
  EXPECT_FALSE(vault.open({place.key, "door-2"}, sealed));
  for (std::size_t i = 0; i < sealed.size(); ++i) {
    std::string changed = sealed;
    changed[i] ^= 1;
    EXPECT_FALSE(vault.open(place, changed)) << i;
  }
}

TEST(Vault, NeverSealsAlikeTwiceEvenAcrossStarts) {
  const Key master = random_key();
  Vault first(master);
  Vault second(master);
  const std::string sealed = first.seal({"k", "f"}, "value");
  EXPECT_NE(first.seal({"k", "f"}, "value"), sealed);
  EXPECT_NE(second.seal({"k", "f"}, "value"), sealed);
  EXPECT_EQ(second.open({"k", "f"}, sealed), "value");
}

}  // namespace
}  // namespace edgeseal::crypto
