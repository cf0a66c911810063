#include "random.hpp"

namespace edgeseal::sim {
namespace {

Random openssl_random(0);

int fill(unsigned char* bytes, int size) {
  for (int i = 0; i < size; ++i) bytes[i] = static_cast<unsigned char>(openssl_random.next());
  return 1;
}

}  // namespace

void seed_openssl(std::uint64_t seed) { openssl_random = Random(seed); }

// The linker's --wrap sends the core's calls here, and chooses the names.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __wrap_RAND_bytes(unsigned char* bytes, int size) { return fill(bytes, size); }
extern "C" int __wrap_RAND_priv_bytes(unsigned char* bytes, int size) { return fill(bytes, size); }
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace edgeseal::sim
