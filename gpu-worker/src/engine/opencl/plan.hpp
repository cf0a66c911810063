// Sorts a batch into the groups of kernels/common/layout.h, and the groups into launches.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/layout.h"
#include "engine/engine.hpp"

namespace edgeseal::engine {

constexpr std::uint32_t kTagSize = BLOCK_BYTES;

inline std::uint32_t text_size(Direction direction, const es_job& job) {
  return job.input_size - (direction == Direction::open ? kTagSize : 0);
}

// Ascon pads even a string of whole blocks.
inline std::uint32_t rows_for(std::uint8_t suite, std::uint32_t bytes) {
  return bytes / BLOCK_BYTES + (suite == SUITE_ASCON || bytes % BLOCK_BYTES != 0 ? 1 : 0);
}

inline std::size_t round_up(std::size_t n, std::size_t multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

inline std::vector<es_job*> pointers_to(std::span<es_job> jobs) {
  std::vector<es_job*> pointers;
  pointers.reserve(jobs.size());
  for (es_job& job : jobs) pointers.push_back(&job);
  return pointers;
}

struct Group {
  std::span<es_job* const> jobs;
  std::uint32_t ad_rows;
  std::uint32_t text_rows;

  [[nodiscard]] std::size_t lanes() const { return round_up(jobs.size(), LANE_MULTIPLE); }
  [[nodiscard]] std::size_t blocks() const {
    return lanes() * (std::size_t{FIRST_AD_ROW} + ad_rows + text_rows);
  }
};

// The groups of one launch.
struct Chunk {
  std::span<const Group> groups;
  std::size_t messages = 0;
  std::size_t bytes = 0;

  [[nodiscard]] std::size_t first_group_at() const {
    return GROUPS_AT + round_up(groups.size(), LANE_MULTIPLE);
  }
};

// Takes groups from the front until a limit is reached, and always at least one.
Chunk take_chunk(std::span<const Group> groups, std::size_t max_messages, std::size_t max_bytes);

class Planner {
 public:
  // Puts messages of like length together, longest first, so that short ones do not idle in the
  // lanes beside a long one. Each job has a kernel and, if it is to be opened, a whole tag.
  // The result lasts until the next call.
  std::span<const Group> plan(Direction direction, std::span<es_job* const> jobs);

 private:
  void sort(Direction direction, std::span<es_job* const> jobs);

  std::vector<std::uint16_t> buckets_;
  std::vector<es_job*> sorted_;
  std::vector<Group> groups_;
};

}  // namespace edgeseal::engine
