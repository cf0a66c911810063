#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/engine.hpp"

namespace edgeseal {

struct Settings {
  static constexpr std::uint64_t kKiB = 1024;
  static constexpr std::uint64_t kMiB = 1024 * kKiB;
  static constexpr std::uint64_t kMostInFlight = 8192;
  static constexpr std::uint64_t kDayMs = std::uint64_t{24} * 3600 * 1000;

  std::string redis = "redis://127.0.0.1:6379";
  std::string redis_password_file;
  std::string redis_ca_file;
  std::string master_key_file;
  std::string ops_host = "127.0.0.1";
  std::uint16_t ops_port = 7075;
  std::string log_level = "info";
  std::string durability = "strict";
  std::optional<std::uint32_t> partitions;
  engine::Options engine;

  std::uint64_t linger_ms = 10;
  std::uint64_t lease_ms = 4000;
  std::uint64_t heartbeat_ms = 15000;

  std::uint64_t payload_bytes = 256 * kKiB;
  std::uint64_t topic_bytes = 256;
  std::uint64_t in_flight_messages = 1024;
  std::uint64_t sessions = 16;
  std::uint64_t subscriptions = 64;
  std::uint64_t streams = 1024;
  std::uint64_t rate = 10000;
  std::uint64_t retained_bytes = 64 * kMiB;
  std::uint64_t inbox_messages = 100000;
  std::uint64_t inbox_bytes = 64 * kMiB;
  std::uint64_t inbox_age_ms = 7 * kDayMs;
  std::uint64_t log_bytes = 1024 * kMiB;
  std::uint64_t log_age_ms = 7 * kDayMs;
  std::uint64_t session_bytes = 64 * kKiB * kMiB;

  // Content type and headers together.
  static constexpr std::uint64_t kMetadataBytes = 8 * kKiB;
};

// Exits after printing help, or what is wrong with the flags.
Settings parse_settings(int argc, char** argv);

}  // namespace edgeseal
