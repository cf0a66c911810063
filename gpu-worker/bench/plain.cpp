// ESTATE byte by byte, as its specification reads. It stands in for the reference C that Park and
// Seo measured against, and leaks timing.
#include <algorithm>
#include <array>

#include "bench.hpp"
#include "common/layout.h"
#include "engine/aes_sbox.hpp"

namespace edgeseal::bench {
namespace {

using engine::kAesSbox;
using engine::times_two;
using Block = std::array<std::uint8_t, 16>;
using Text = std::span<const std::uint8_t>;

int bit_of(const std::uint8_t* bytes, int i) { return bytes[i / 8] >> i % 8 & 1; }
void xor_bit(Block& block, int i, int bit) { block[i / 8] ^= bit << i % 8; }

void xor_bytes(Block& block, Text bytes) {
  for (std::size_t i = 0; i < bytes.size(); i++) block[i] ^= bytes[i];
}

int expand_tweak(unsigned tweak) {
  return static_cast<int>(tweak | (std::popcount(tweak) % 2 ? tweak ^ 15 : tweak) << 4);
}

class TweAes {
 public:
  explicit TweAes(const std::uint8_t* key) {
    std::copy_n(key, 16, keys_[0].begin());
    std::uint8_t constant = 1;
    for (int round = 1; round <= 10; round++, constant = times_two(constant)) {
      Block& next = keys_[round] = keys_[round - 1];
      next[0] ^= constant;
      for (int i = 0; i < 16; i++) next[i] ^= i < 4 ? kAesSbox[next[12 + (i + 1) % 4]] : next[i - 4];
    }
  }

  void encipher(Block& state, unsigned tweak, bool six_rounds = false) const {
    const int rounds = six_rounds ? 6 : 10;
    xor_bytes(state, keys_[0]);
    for (int round = 1; round <= rounds; round++) {
      const Block old = state;
      for (int i = 0; i < 16; i++) state[i] = kAesSbox[old[(i + 4 * (i % 4)) % 16]];
      if (round < 10) mix_columns(state);
      xor_bytes(state, keys_[round < rounds ? round : 10]);
      if (round % 2 != 0 || round == rounds) continue;
      for (int j = 0; j < 8; j++) state[j] ^= expand_tweak(tweak) >> j & 1;
    }
  }

 private:
  static void mix_columns(Block& state) {
    const Block old = state;
    for (int i = 0; i < 16; i++) {
      const auto below = [&](int rows) { return old[i / 4 * 4 + (i + rows) % 4]; };
      state[i] = times_two(below(0)) ^ times_two(below(1)) ^ below(1) ^ below(2) ^ below(3);
    }
  }

  std::array<Block, 11> keys_{};
};

class TweGift {
 public:
  explicit TweGift(const std::uint8_t* key) { std::copy_n(key, 16, key_.begin()); }

  void encipher(Block& state, unsigned tweak, bool /*six_rounds*/ = false) const {
    constexpr Block kSbox{1, 10, 4, 12, 6, 15, 3, 9, 2, 13, 11, 7, 5, 0, 8, 14};
    Block key = key_;
    const int code = expand_tweak(tweak);
    int constant = 0;
    for (int round = 1; round <= 40; round++) {
      Block old = state;
      for (std::uint8_t& byte : old) byte = kSbox[byte & 15] | kSbox[byte >> 4] << 4;
      for (int i = 0; i < 16; i++) {
        int byte = 0;
        for (int bit = 0; bit < 8; bit++) byte |= bit_of(old.data(), kSources[8 * i + bit]) << bit;
        for (int half = 0; half < 2; half++) {
          const int n = 2 * i + half;
          const int tweak_bit = round % 5 == 0 && round < 40 ? code >> n % 8 & 1 : 0;
          byte ^= (tweak_bit | bit_of(key.data(), n) << 1 | bit_of(key.data(), 64 + n) << 2) << 4 * half;
        }
        state[i] = byte;
      }
      constant = (constant << 1 & 0x3f) | (~(constant >> 5 ^ constant >> 4) & 1);
      xor_bit(state, 127, 1);
      for (int j = 0; j < 6; j++) xor_bit(state, 4 * j + 3, constant >> j & 1);
      std::rotate(key.begin(), key.begin() + 4, key.end());
      rotate_word(&key[12], 12);
      rotate_word(&key[14], 2);
    }
  }

 private:
  // Where each bit comes from.
  static constexpr auto kSources = [] {
    std::array<std::uint8_t, 128> sources{};
    for (int i = 0; i < 128; i++) sources[4 * (i / 16) + 32 * ((3 * (i % 16 / 4) + i % 4) % 4) + i % 4] = i;
    return sources;
  }();

  static void rotate_word(std::uint8_t* bytes, int places) {
    const std::uint16_t word = std::rotr(static_cast<std::uint16_t>(bytes[0] | bytes[1] << 8), places);
    bytes[0] = word & 255;
    bytes[1] = word >> 8;
  }

  Block key_{};
};

template <typename Cipher>
Block tag_of(const Cipher& cipher, const es_job& job, Text text) {
  const bool sestate = job.suite == SUITE_SESTATE;
  Block state{};
  xor_bytes(state, {job.nonce, 16});
  if (job.ad_size == 0 && text.empty()) {
    cipher.encipher(state, 8);
    return state;
  }
  cipher.encipher(state, sestate ? 15 : 1, sestate);
  const auto absorb = [&](Text rest, unsigned full_tweak) {
    if (rest.empty()) return;
    for (; rest.size() > 16; rest = rest.subspan(16)) {
      xor_bytes(state, rest.first(16));
      cipher.encipher(state, sestate ? 15 : 0, sestate);
    }
    xor_bytes(state, rest);
    if (rest.size() < 16) state[rest.size()] ^= 1;
    cipher.encipher(state, full_tweak + (rest.size() < 16 ? 1 : 0));
  };
  absorb({job.ad, job.ad_size}, text.empty() ? 6 : 2);
  absorb(text, 4);
  return state;
}

template <typename Cipher>
void run_job(const Cipher& cipher, Direction direction, es_job& job) {
  const bool sealing = direction == Direction::seal;
  const std::size_t size = job.input_size - (sealing ? 0 : 16);
  Block tag{};
  xor_bytes(tag, sealing ? Text(tag_of(cipher, job, {job.input, size})) : Text(job.input + size, 16));
  Block keystream = tag;
  for (std::size_t i = 0; i < size; i++) {
    if (i % 16 == 0) cipher.encipher(keystream, 0);
    job.output[i] = job.input[i] ^ keystream[i % 16];
  }
  if (sealing) std::ranges::copy(tag, job.output + size);
  job.status = sealing || tag_of(cipher, job, {job.output, size}) == tag ? ES_OK : ES_FORGED;
  if (job.status == ES_FORGED) std::fill_n(job.output, size, 0);
}

}  // namespace

void run_plain(Direction direction, std::span<es_job> jobs) {
  for (es_job& job : jobs) {
    if (job.suite == SUITE_TWEGIFT) {
      run_job(TweGift(job.key), direction, job);
    } else {
      run_job(TweAes(job.key), direction, job);
    }
  }
}

}  // namespace edgeseal::bench
