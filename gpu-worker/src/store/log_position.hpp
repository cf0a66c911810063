#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "contract/messages.hpp"

namespace edgeseal {

// The id of an entry in a log, or in any other stream. In a log the sequence rises by one, and the time never
// falls, whatever the clock does.
struct LogPosition {
  std::uint64_t time_ms = 0;
  std::uint64_t sequence = 0;

  static LogPosition of(const pb::LogPosition& stored) { return {stored.time_ms(), stored.sequence()}; }

  [[nodiscard]] pb::LogPosition encoded() const {
    pb::LogPosition stored;
    stored.set_time_ms(time_ms);
    stored.set_sequence(sequence);
    return stored;
  }

  [[nodiscard]] std::string text() const { return std::to_string(time_ms) + '-' + std::to_string(sequence); }
  auto operator<=>(const LogPosition&) const = default;
};

}  // namespace edgeseal
