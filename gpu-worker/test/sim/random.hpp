#pragma once

#include <cstdint>
#include <initializer_list>

namespace edgeseal::sim {

// SplitMix64. The standard library's distributions differ between versions, and a seed must replay anywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }

  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  std::uint64_t between(std::uint64_t least, std::uint64_t most) { return least + below(most - least + 1); }
  bool one_in(std::uint64_t chances) { return below(chances) == 0; }

  std::uint64_t one_of(std::initializer_list<std::uint64_t> values) {
    return values.begin()[below(values.size())];
  }
  auto& pick(auto& items) { return items[below(items.size())]; }

 private:
  std::uint64_t state_;
};

// From here on, the keys, ids and salts that the core asks OpenSSL for follow from this seed.
void seed_openssl(std::uint64_t seed);

}  // namespace edgeseal::sim
