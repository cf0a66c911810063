// Made-up messages, each under its own key, for self-tests and timings.
#pragma once

#include <functional>

#include "engine/engine.hpp"
#include "engine/hex.hpp"

namespace edgeseal::engine {

using RunBatch = std::function<void(Direction, std::span<es_job>)>;

// The id of every suite in this build.
std::vector<std::uint8_t> all_suites();

struct MessageShape {
  std::uint8_t suite;
  std::uint32_t ad_size;
  std::uint32_t text_size;
};

// The size of a typical reading, as in Park and Seo's measurements.
constexpr MessageShape standard_message(std::uint8_t suite) { return {suite, 8, 80}; }

// Sealing turns `plaintexts` into `sealed`, and opening turns that into `opened`.
struct SampleBatch {
  explicit SampleBatch(std::span<const MessageShape> shapes, std::uint64_t seed = 1);
  SampleBatch(const SampleBatch&) = delete;
  SampleBatch& operator=(const SampleBatch&) = delete;

  std::span<es_job> jobs(Direction direction) { return direction == Direction::seal ? to_seal : to_open; }

  Bytes keys;
  Bytes headers;  // nonces and associated data
  Bytes plaintexts;
  Bytes sealed;
  Bytes opened;
  std::vector<es_job> to_seal;
  std::vector<es_job> to_open;
};

}  // namespace edgeseal::engine
