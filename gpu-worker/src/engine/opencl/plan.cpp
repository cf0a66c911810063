#include "engine/opencl/plan.hpp"

#include <algorithm>
#include <array>

namespace edgeseal::engine {
namespace {

// A suite's buckets: one for all longer texts, one for each count of blocks down to none, and one
// for messages that have no associated data either.
constexpr std::uint32_t kLongBlocks = 257;
constexpr std::size_t kSuiteBuckets = kLongBlocks + 2;
constexpr std::size_t kBuckets = SUITE_ASCON * kSuiteBuckets;

// Filling a lane beside a longer message costs no time, but it does cost memory.
constexpr std::size_t kMaxIdleBlocks = 16384;

bool is_empty(Direction direction, const es_job& job) {
  return job.ad_size == 0 && text_size(direction, job) == 0;
}

std::uint16_t bucket_of(Direction direction, const es_job& job) {
  const std::uint32_t blocks = std::min(rows_for(job.suite, text_size(direction, job)), kLongBlocks);
  const std::size_t in_suite = is_empty(direction, job) ? kSuiteBuckets - 1 : kLongBlocks - blocks;
  return static_cast<std::uint16_t>((job.suite - SUITE_TWEAES) * kSuiteBuckets + in_suite);
}

Group take_group(Direction direction, std::span<es_job* const> jobs) {
  const es_job& first = *jobs.front();
  Group group{{}, 0, rows_for(first.suite, text_size(direction, first))};
  std::size_t count = 0;
  std::size_t used_blocks = 0;
  for (const es_job* job : jobs.first(std::min<std::size_t>(jobs.size(), GROUP_LANES))) {
    if (job->suite != first.suite || is_empty(direction, *job) != is_empty(direction, first)) break;
    const std::uint32_t own_ad_rows = job->ad_size == 0 ? 0 : rows_for(first.suite, job->ad_size);
    const std::uint32_t ad_rows = std::max(group.ad_rows, own_ad_rows);
    used_blocks += std::size_t{own_ad_rows} + rows_for(first.suite, text_size(direction, *job));
    if ((count + 1) * (std::size_t{ad_rows} + group.text_rows) > used_blocks + kMaxIdleBlocks) break;
    group.ad_rows = ad_rows;
    count++;
  }
  group.jobs = jobs.first(count);
  return group;
}

}  // namespace

void Planner::sort(Direction direction, std::span<es_job* const> jobs) {
  std::array<std::size_t, kBuckets + 1> next{};
  buckets_.resize(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); i++) {
    buckets_[i] = bucket_of(direction, *jobs[i]);
    next[buckets_[i] + 1]++;
  }
  for (std::size_t bucket = 1; bucket < kBuckets; bucket++) next[bucket] += next[bucket - 1];
  sorted_.resize(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); i++) sorted_[next[buckets_[i]]++] = jobs[i];

  for (std::size_t bucket = 0; bucket < kBuckets; bucket += kSuiteBuckets) {
    std::sort(sorted_.data() + (bucket == 0 ? 0 : next[bucket - 1]), sorted_.data() + next[bucket],
              [](const es_job* a, const es_job* b) { return a->input_size > b->input_size; });
  }
}

std::span<const Group> Planner::plan(Direction direction, std::span<es_job* const> jobs) {
  sort(direction, jobs);
  groups_.clear();
  for (std::span<es_job* const> rest = sorted_; !rest.empty();
       rest = rest.subspan(groups_.back().jobs.size())) {
    groups_.push_back(take_group(direction, rest));
  }
  return groups_;
}

Chunk take_chunk(std::span<const Group> groups, std::size_t max_messages, std::size_t max_bytes) {
  Chunk chunk;
  for (const Group& group : groups) {
    if (chunk.messages >= max_messages || chunk.bytes >= max_bytes) break;
    chunk.groups = groups.first(chunk.groups.size() + 1);
    chunk.messages += group.jobs.size();
    chunk.bytes += group.blocks() * BLOCK_BYTES;
  }
  chunk.bytes += chunk.first_group_at() * BLOCK_BYTES;
  return chunk;
}

}  // namespace edgeseal::engine
