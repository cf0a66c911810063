// spdlog's default logger, without its headers.
#pragma once

#include <string_view>

namespace edgeseal::engine {

void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

// For tools whose standard output is their answer: warnings and errors only, on standard error.
void log_to_stderr();

}  // namespace edgeseal::engine
