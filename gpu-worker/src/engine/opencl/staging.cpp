#include "engine/opencl/staging.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>

#include "engine/aes_sbox.hpp"

namespace edgeseal::engine {
namespace {

static_assert(std::endian::native == std::endian::little, "the kernels read the host's words as they are");

constexpr std::size_t kBlock = BLOCK_BYTES;
using Words = std::array<std::uint32_t, 4>;

// Up to 15 bytes, in two moves that may overlap: a call to memcpy would cost more than the copy.
inline void copy_tail(std::uint8_t* to, const std::uint8_t* from, std::size_t size) {
  if (size >= 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + size - 4, from + size - 4, 4);
  } else if (size > 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
}

inline void copy_blocks(std::uint8_t* to, std::size_t to_stride, const std::uint8_t* from,
                        std::size_t from_stride, std::size_t size) {
  for (; size >= kBlock; size -= kBlock, to += to_stride, from += from_stride) std::memcpy(to, from, kBlock);
  copy_tail(to, from, size);
}

// A lane's blocks are a row apart, which the processor does not foresee. So each lane asks for its
// share of the next group, as if that were of the same size.
class Prefetcher {
 public:
  Prefetcher(const std::uint8_t* group_start, const Group& group, const std::uint8_t* buffer_end)
      : next_(group_start + group.blocks() * kBlock),
        end_(buffer_end),
        share_(group.blocks() / group.lanes() * kBlock) {}

  void fetch_share() {
    constexpr std::size_t kCacheLine = 64;
    const std::size_t bytes = std::min<std::size_t>(share_, end_ - next_);
    for (std::size_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(next_ + at);
    next_ += bytes;
  }

 private:
  const std::uint8_t* next_;
  const std::uint8_t* end_;
  std::size_t share_;
};

void pack_group(std::uint8_t* lane, Direction direction, const Group group, const std::uint8_t* end) {
  Prefetcher prefetcher(lane, group, end);
  const std::size_t row = group.lanes() * kBlock;
  const std::size_t ad_end = std::size_t{FIRST_AD_ROW} + group.ad_rows;
  const std::size_t text_end = ad_end + group.text_rows;
  std::memset(lane + HEADER_ROW * row, 0, row);
  std::memset(lane + TAG_ROW * row, 0, row);
  for (const es_job* pointer : group.jobs) {
    prefetcher.fetch_share();
    const es_job job = *pointer;
    const std::uint32_t size = text_size(direction, job);
    const std::array sizes{job.ad_size, size};
    static_assert(HEADER_AD_SIZE == 0 && HEADER_TEXT_SIZE == 1 && VERDICT_NONE == 0);
    std::memcpy(lane + HEADER_ROW * row, sizes.data(), sizeof sizes);
    std::memcpy(lane + KEY_ROW * row, job.key, kBlock);
    std::memcpy(lane + NONCE_ROW * row, job.nonce, kBlock);
    if (direction == Direction::open) std::memcpy(lane + TAG_ROW * row, job.input + size, kTagSize);
    copy_blocks(lane + (ad_end - rows_for(job.suite, job.ad_size)) * row, row, job.ad, kBlock, job.ad_size);
    copy_blocks(lane + (text_end - rows_for(job.suite, size)) * row, row, job.input, kBlock, size);
    lane += kBlock;
  }
}

void unpack_group(const std::uint8_t* lane, Direction direction, const Group group, const std::uint8_t* end) {
  Prefetcher prefetcher(lane, group, end);
  const std::size_t row = group.lanes() * kBlock;
  const std::size_t text_end = std::size_t{FIRST_AD_ROW} + group.ad_rows + group.text_rows;
  for (es_job* job : group.jobs) {
    prefetcher.fetch_share();
    std::uint32_t verdict = 0;
    std::memcpy(&verdict, lane + HEADER_ROW * row + HEADER_VERDICT * sizeof verdict, sizeof verdict);
    const std::uint32_t size = text_size(direction, *job);
    std::uint8_t* const output = job->output;
    if (verdict == VERDICT_OK) {
      copy_blocks(output, kBlock, lane + (text_end - rows_for(job->suite, size)) * row, row, size);
      if (direction == Direction::seal) std::memcpy(output + size, lane + TAG_ROW * row, kTagSize);
      job->status = ES_OK;
    } else if (verdict == VERDICT_FORGED && direction == Direction::open) {
      std::fill_n(output, size, 0);
      job->status = ES_FORGED;
    } else {
      throw std::runtime_error("the device left a message unprocessed");
    }
    lane += kBlock;
  }
}

}  // namespace

void pack(std::uint8_t* buffer, Direction direction, const Chunk& chunk) {
  std::uint8_t* description = buffer + GROUPS_AT * kBlock;
  std::size_t start = chunk.first_group_at();
  for (const Group& group : chunk.groups) {
    Words words{};
    words[GROUP_START] = static_cast<std::uint32_t>(start);
    words[GROUP_AD_ROWS] = group.ad_rows;
    words[GROUP_TEXT_ROWS] = group.text_rows;
    words[GROUP_KIND] = group.jobs.front()->suite | static_cast<std::uint32_t>(group.lanes()) << 8;
    std::memcpy(description, words.data(), kBlock);
    pack_group(buffer + start * kBlock, direction, group, buffer + chunk.bytes);
    description += kBlock;
    start += group.blocks();
  }
}

void pack_tables(std::uint8_t* buffer) {
  std::ranges::copy(kAesSbox, buffer + SBOX_AT * kBlock);
  thread_local std::mt19937 random{std::random_device{}()};
  std::uint8_t* shuffle = buffer + SHUFFLE_AT * kBlock;
  std::iota(shuffle, shuffle + kAesSbox.size(), 0);
  std::shuffle(shuffle, shuffle + kAesSbox.size(), random);  // Fisher-Yates
}

void unpack(const std::uint8_t* buffer, Direction direction, const Chunk& chunk) {
  std::size_t start = chunk.first_group_at();
  for (const Group& group : chunk.groups) {
    unpack_group(buffer + start * kBlock, direction, group, buffer + chunk.bytes);
    start += group.blocks();
  }
}

}  // namespace edgeseal::engine
