// Checks that an engine gives right answers. Both throw std::runtime_error if it does not.
#pragma once

#include "engine/sample_batch.hpp"

namespace edgeseal::engine {

// Seals `batch` as the portable path does, opens it again, and refuses it with a changed tag.
void check_batch(const RunBatch& run, SampleBatch& batch);

// A known answer for each suite that has a kernel, then a small mixed batch of all `suites`.
void self_test(const RunBatch& run, std::span<const std::uint8_t> suites);

}  // namespace edgeseal::engine
