// In the fuzz targets nothing is logged, nothing sleeps, random bytes repeat, and no socket is opened.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace edgeseal::fuzz {

// Stands in for the server of every redis::Connection: gives the RESP that answers a command, or nothing.
extern std::function<std::string(const std::vector<std::string_view>&)> redis_answers;

void restart_randomness();

inline std::string bulk(std::string_view text) {
  return '$' + std::to_string(text.size()) + "\r\n" + std::string(text) + "\r\n";
}

inline std::string array_of(std::size_t count) { return '*' + std::to_string(count) + "\r\n"; }

inline constexpr std::string_view kNil = "$-1\r\n";

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

// Takes `rest` up to the next line break.
inline std::string_view next_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  return line;
}

// Each target defines this.
void run(std::string_view input);

}  // namespace edgeseal::fuzz
