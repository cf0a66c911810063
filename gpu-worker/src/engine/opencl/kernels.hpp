// The OpenCL programs in gpu-worker/kernels, and how each is launched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace edgeseal::engine {

struct Kernel {
  std::string_view name;
  std::string_view source;
  std::string_view build_options;
  std::size_t items_per_group;  // work-items for each group of 32 messages
  std::size_t work_group_size;  // lowered to what the device allows
  bool leaks_timing;            // it looks up tables by secrets
  std::uint8_t last_suite;      // it has the suites up to this id

  [[nodiscard]] bool has(std::uint8_t suite) const { return suite != 0 && suite <= last_suite; }
};

std::span<const Kernel> all_kernels();

// Throws, listing the names, if there is no such kernel.
const Kernel& find_kernel(std::string_view name);

// Whether the kernels that are chosen by default have this suite.
bool has_kernel(std::uint8_t suite);

}  // namespace edgeseal::engine
