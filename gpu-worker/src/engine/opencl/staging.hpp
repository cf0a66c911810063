// Copies jobs into a launch's buffer, and results out of it.
#pragma once

#include "engine/opencl/plan.hpp"

namespace edgeseal::engine {

// `buffer` has `chunk.bytes` bytes.
void pack(std::uint8_t* buffer, Direction direction, const Chunk& chunk);

// For the paper's kernels: the AES S-box, and a fresh shuffle of its indices.
void pack_tables(std::uint8_t* buffer);

// Writes each job's output and then its status. Throws at a message that the kernel has not
// judged, and leaves that job and the rest as they were.
void unpack(const std::uint8_t* buffer, Direction direction, const Chunk& chunk);

}  // namespace edgeseal::engine
