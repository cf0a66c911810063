#include "settings.hpp"

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <initializer_list>
#include <map>

namespace edgeseal {
namespace {

constexpr std::uint64_t kKiB = Settings::kKiB;
constexpr std::uint64_t kMiB = Settings::kMiB;
constexpr std::uint64_t kLargest = std::uint64_t{1} << 50;

struct Unit {
  const char* name;
  std::uint64_t factor;
};

// A default as a user would type it, in the first of `units` that divides it.
std::string with_unit(std::uint64_t value, std::initializer_list<Unit> units) {
  for (const Unit& unit : units) {
    if (value % unit.factor == 0) return std::to_string(value / unit.factor) + unit.name;
  }
  return std::to_string(value);
}

class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  // --ops-port is also EDGESEAL_OPS_PORT.
  template <class Value>
  CLI::Option* add(const std::string& name, Value& value, const std::string& help) {
    std::string variable = "EDGESEAL_";
    for (const char letter : name) variable += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    auto* option = app_.add_option("--" + name, value, help)->capture_default_str();
    // Given as a flag, since CLI11 would silently ignore a variable whose value is out of range.
    if (const char* given = std::getenv(variable.c_str()); given != nullptr && *given != '\0') {
      from_environment_.push_back("--" + name + "=" + given);
    }
    return option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  void count(const std::string& name, std::uint64_t& value, std::uint64_t most, const std::string& help) {
    add(name, value, help)->check(CLI::Range(std::uint64_t{1}, most));
  }

  void size(const std::string& name, std::uint64_t& value, std::uint64_t least, std::uint64_t most,
            const std::string& help) {
    add(name, value, help)
        ->transform(CLI::AsSizeValue(true).description(""))
        ->check(CLI::Range(least, most))
        ->type_name("SIZE")
        ->default_str(with_unit(value, {{"GiB", kKiB * kMiB}, {"MiB", kMiB}, {"KiB", kKiB}}));
  }

  void duration(const std::string& name, std::uint64_t& value_ms, std::uint64_t least, std::uint64_t most,
                const std::string& help) {
    const std::map<std::string, std::uint64_t> units{
        {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", Settings::kDayMs}};
    add(name, value_ms, help)
        ->transform(CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED).description(""))
        ->check(CLI::Range(least, most))
        ->type_name("TIME")
        ->default_str(with_unit(value_ms, {{"d", Settings::kDayMs}, {"s", 1000}, {"ms", 1}}));
  }

  void parse(int argc, char** argv) {
    std::vector<std::string> arguments = from_environment_;
    arguments.insert(arguments.end(), argv + 1, argv + argc);
    app_.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  }

 private:
  CLI::App& app_;
  std::vector<std::string> from_environment_;
};

}  // namespace

Settings parse_settings(int argc, char** argv) {
  Settings s;
  CLI::App app(
      "Opens, checks, stores and delivers edgeseal's messages. --some-flag is also EDGESEAL_SOME_FLAG.",
      "edgeseal-worker");
  Flags flags(app);
  flags.add("redis", s.redis,
            "redis[s]://[USER[:PASSWORD]@]HOST[:PORT], of a server or any node of a cluster");
  flags.add("redis-password-file", s.redis_password_file,
            "a file with Redis's password, which keeps it out of the URL");
  flags.add("redis-ca-file", s.redis_ca_file,
            "for rediss://, a certificate authority to trust instead of the system's");
  flags.add("master-key-file", s.master_key_file, "the file of the master key: 64 hexadecimal digits")
      ->required();
  flags.add("ops-host", s.ops_host, "the address of /healthz, /readyz and /metrics");
  flags.add("ops-port", s.ops_port, "the port of /healthz, /readyz and /metrics");
  flags.add("log-level", s.log_level, "the lowest level that is logged")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  flags
      .add("durability", s.durability,
           "strict syncs before each receipt; relaxed risks the last second of messages; replicated waits "
           "for a Redis replica instead")
      ->check(CLI::IsMember({"strict", "relaxed", "replicated"}));
  flags
      .add("partitions", s.partitions,
           "how many workers can share the load, at most 256; fixed at the first start (default: 16)")
      ->check(CLI::Range(1, 256));
  engine::add_options(app, s.engine);

  flags.duration("linger", s.linger_ms, 0, 1000, "how long a busy worker waits to fill a batch");
  flags.duration("lease", s.lease_ms, 1000, 600'000,
                 "how long a worker may be silent before others take over its partitions");
  flags.duration("heartbeat", s.heartbeat_ms, 100, 3'600'000, "the time between heartbeats to each client");

  // The largest message must fit a frame, with its topic and metadata.
  flags.size("max-payload", s.payload_bytes, 1, 896 * kKiB, "the largest payload, at most 896KiB");
  flags.size("max-topic", s.topic_bytes, 128, 4 * kKiB, "the longest topic or filter, in bytes");
  flags.count("max-in-flight", s.in_flight_messages, Settings::kMostInFlight,
              "the most messages of one session that may await a receipt or an acknowledgement");
  flags.count("max-sessions", s.sessions, 100'000, "the most sessions of one client");
  flags.count("max-subscriptions", s.subscriptions, 100'000, "the most subscriptions of one client");
  flags.count("max-streams", s.streams, 1'000'000,
              "how many of a client's streams are remembered, to recognise resent messages");
  flags.count("max-rate", s.rate, kLargest,
              "messages a second above which a client is slowed down; each KiB counts as one more");
  flags.size("max-retained", s.retained_bytes, 1, kLargest,
             "the size limit of one client's retained messages");
  flags.count("inbox-messages", s.inbox_messages, kLargest,
              "the most deliveries that may wait for one subscription");
  flags.size("inbox-size", s.inbox_bytes, kMiB, kLargest, "the size limit of one subscription's inbox");
  flags.duration("inbox-age", s.inbox_age_ms, 1000, kLargest, "how long a delivery may wait in an inbox");
  flags.size("log-size", s.log_bytes, kMiB, kLargest,
             "the size limit of the log, which also never takes over half of Redis's maxmemory");
  flags.duration("log-age", s.log_age_ms, 1000, kLargest, "how long the log keeps a message");
  flags.size("session-size", s.session_bytes, 4 * kMiB, kLargest,
             "how much a session may seal under one key, if that is less than its suite allows");

  try {
    flags.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  return s;
}

}  // namespace edgeseal
