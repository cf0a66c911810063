#include "ops/log.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

namespace edgeseal::log {
namespace {

class LevelAndMessage : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& entry, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    // spdlog calls it "warning".
    const auto level =
        entry.level == spdlog::level::warn ? "warn" : spdlog::level::to_string_view(entry.level);
    const std::string fields =
        nlohmann::json{{"level", std::string(level.data(), level.size())},
                       {"msg", std::string(entry.payload.data(), entry.payload.size())}}
            .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    out.append(fields.data() + 1, fields.data() + fields.size() - 1);
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<LevelAndMessage>();
  }
};

}  // namespace

void start(const std::string& level) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<LevelAndMessage>('*').set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ",%*})");
  spdlog::set_default_logger(spdlog::stderr_logger_mt("worker"));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));
}

void info(const std::string& text) { spdlog::info(text); }
void warn(const std::string& text) { spdlog::warn(text); }
void error(const std::string& text) { spdlog::error(text); }

}  // namespace edgeseal::log
