// In the fuzz targets random bytes repeat, and no socket is opened.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>

namespace edgeseal::fuzz {

// Stands in for the server of every redis::Connection: gives its next reply, or nothing.
extern std::function<std::string()> next_resp;

void restart_randomness();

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
