#pragma once

#include <filesystem>

namespace edgeseal::engine {

// Sets what OpenCL's loader and drivers read from the environment, unless the user has. It acts
// once, and must come before the first OpenCL call.
void prepare_drivers(const std::filesystem::path& cache);

}  // namespace edgeseal::engine
