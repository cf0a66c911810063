#include "ctr_peers.hpp"

#ifdef HAVE_CRYPTOPP
#include <cryptopp/cham.h>
#include <cryptopp/hight.h>
#include <cryptopp/lea.h>
#include <cryptopp/modes.h>
#endif

#include <array>
#include <memory>

namespace edgeseal::bench {

#ifdef HAVE_CRYPTOPP

namespace {

template <typename Cipher>
Ctr start(std::span<const std::uint8_t> key) {
  const auto mode = std::make_shared<typename CryptoPP::CTR_Mode<Cipher>::Encryption>();
  const std::array<std::uint8_t, Cipher::BLOCKSIZE> zeros{};
  mode->SetKeyWithIV(key.data(), key.size(), zeros.data());
  return [mode](const std::uint8_t* counter, std::uint8_t* output, std::span<const std::uint8_t> input) {
    mode->Resynchronize(counter);
    mode->ProcessData(output, input.data(), input.size());
  };
}

}  // namespace

Ctr start_cryptopp(std::string_view cipher, std::span<const std::uint8_t> key) {
  if (cipher.starts_with("lea")) return start<CryptoPP::LEA>(key);
  if (cipher.starts_with("cham-64")) return start<CryptoPP::CHAM64>(key);
  if (cipher.starts_with("cham-128")) return start<CryptoPP::CHAM128>(key);
  return start<CryptoPP::HIGHT>(key);
}

#else

Ctr start_cryptopp(std::string_view /*cipher*/, std::span<const std::uint8_t> /*key*/) { return {}; }

#endif

}  // namespace edgeseal::bench
