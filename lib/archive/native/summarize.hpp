// Sums up numeric fields in steps of capture time.
#pragma once

#include <optional>
#include <span>

#include "wanted.hpp"

namespace edgeseal::archive {

// lib/archive/cells.ts reads these as eight doubles.
struct Cell {
  double start_ms;
  double count;
  double min;
  double max;
  double sum;
  double last;
  double last_captured_ms;
  double first_received_ms;
};

struct Summary {
  std::string sender;
  std::string topic;
  std::string field;
  std::vector<Cell> cells;  // in order
};

std::vector<Summary> summarize(std::span<const std::string_view> chunks, Wanted wanted,
                               const std::optional<std::string>& only_field, std::int64_t step_ms);

}  // namespace edgeseal::archive
