#pragma once

#include <string>

#include "engine/engine.hpp"
#include "timing.hpp"

namespace edgeseal::bench {

struct Settings {
  Method method;
  engine::Options engines;
  bool json = false;
  std::string filter;
};

// Throws if a subject gives a wrong answer, or if the filter leaves nothing to time.
void run(const Settings& settings);

}  // namespace edgeseal::bench
