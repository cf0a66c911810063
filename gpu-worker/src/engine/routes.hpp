// Which messages of a batch go to OpenCL.
#pragma once

#include <array>
#include <limits>

#include "engine/sample_batch.hpp"

namespace edgeseal::engine {

struct Route {
  static constexpr std::size_t kNever = std::numeric_limits<std::size_t>::max();

  // The fewest messages with which the device beats the CPU.
  std::size_t min_messages = kNever;
  // A message is serial, and a device is slow at serial work. In the time that it takes over one
  // cipher call of a lone message, the CPU does this many calls of a batch. Zero: length is no bar.
  double serial_slowdown = 0;
  // The most that one message may hold, of input and associated data together.
  std::size_t max_bytes = kNever;
};

// By suite id.
using Routes = std::array<Route, 256>;

// These suites go to the device whatever the batch, but for long messages if `spare_long_ones`.
Routes device_routes(std::span<const std::uint8_t> suites, bool spare_long_ones);

// Times both, in a few tenths of a second.
Routes measure_routes(const RunBatch& device, const RunBatch& cpu);

// Not an es_status. It tells the jobs that a failed device finished from those it did not: one that
// is sealed in place must not be sealed twice.
constexpr std::uint8_t kUnfinished = 0xff;

// Sorts the jobs into the two lists, which it empties first, and marks each as unfinished.
void split_batch(const Routes& routes, Direction direction, std::span<es_job> jobs,
                 std::vector<es_job*>& for_device, std::vector<es_job*>& for_cpu);

// Such as "estate-tweaes from 2048 messages"; empty if the device gets nothing.
std::string describe_routes(const Routes& routes);

// Cipher calls in either direction of ESTATE. For Ascon it is near enough in proportion.
inline std::size_t cipher_calls(std::size_t ad_size, std::size_t text_size) {
  return 1 + (ad_size + 15) / 16 + 2 * ((text_size + 15) / 16);
}

}  // namespace edgeseal::engine
