#pragma once

#include <string>

namespace edgeseal::log {

// JSON lines on standard error, with the same fields as the other services': time, level, msg.
void start(const std::string& level);

void info(const std::string& text);
void warn(const std::string& text);
void error(const std::string& text);

}  // namespace edgeseal::log
