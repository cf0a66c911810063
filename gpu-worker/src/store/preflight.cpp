#include "store/preflight.hpp"

#include <stdexcept>

#include "contract/constants.hpp"
#include "ops/log.hpp"

namespace edgeseal {
namespace {

constexpr std::uint32_t kDefaultPartitions = 16;

void check_node(const Settings& settings, redis::Client& redis, const redis::Address& node) {
  const auto refuse = [&](const std::string& cause) {
    throw std::runtime_error("Redis at " + node.text() + " " + cause);
  };
  const redis::Reply info = redis.run_on(node, redis::Command::routed_by("").add("INFO"));
  const auto field = [&](std::string_view name) { return std::string(redis::info_field(info.text(), name)); };
  if (redis::to_number(field("redis_version")) < 7) {
    refuse("is version " + field("redis_version") + "; edgeseal needs 7.0 or later");
  }
  if (field("maxmemory_policy") != "noeviction") {
    refuse("would discard queued messages under maxmemory-policy " + field("maxmemory_policy") +
           "; set maxmemory-policy noeviction");
  }
  if (field("aof_enabled") != "1") refuse("keeps no append-only file; set appendonly yes");

  const redis::Reply config =
      redis.run_on(node, redis::Command("CONFIG", "GET", "appendfsync", "no-appendfsync-on-rewrite"));
  if (settings.durability == "relaxed") {
    for (std::size_t i = 0; config.error().empty() && i + 1 < config.size(); i += 2) {
      if (config[i].text() == "appendfsync" && config[i + 1].text() == "no")
        refuse("could lose more than a second of messages; set appendfsync everysec");
    }
    return;
  }
  const std::string remedy = ", or accept the risk with --durability relaxed";
  if (!config.error().empty()) refuse("does not show whether it syncs each write; allow CONFIG GET" + remedy);
  for (std::size_t i = 0; i + 1 < config.size(); i += 2) {
    const std::string name(config[i].text());
    const std::string wanted = name == "appendfsync" ? "always" : "no";
    if (config[i + 1].text() == wanted) continue;
    refuse(std::string("could lose receipted messages in a power cut; set ")
               .append(name)
               .append(" ")
               .append(wanted)
               .append(remedy));
  }
}

}  // namespace

void check_redis_settings(const Settings& settings, const redis::Topology& topology, redis::Client& redis) {
  for (const redis::Address& node : topology.primaries()) check_node(settings, redis, node);
  if (settings.durability == "relaxed") {
    log::warn("--durability relaxed: a power cut may lose the last second of receipted messages");
  }
}

std::uint32_t agree_on_format(Context& context, redis::Client& redis) {
  using contract::keys::kFormat;
  const crypto::Place place{kFormat, "sealed"};
  pb::Format format;
  format.set_version(contract::kFormatVersion);
  format.set_partitions(context.settings.partitions.value_or(kDefaultPartitions));

  redis::Reply stored = redis.run(redis::Command("HMGET", kFormat, "version", "sealed", "restoring"));
  if (!stored[2].nil()) {
    throw std::runtime_error(
        "a restore into this Redis is under way or was interrupted; let it end, or run edgeseal restore "
        "again");
  }
  if (stored[0].nil()) {
    stored = redis.run(redis::Command::script(contract::scripts::kCreateFormat, kFormat, 1)
                           .add(kFormat, format.version(), format.partitions(),
                                context.vault.seal(place, format.SerializeAsString())));
  }
  const auto plaintext = context.vault.open(place, stored[1].text());
  const bool opened = plaintext && parse(format, *plaintext);
  if (redis::to_number(stored[0].text()) > contract::kFormatVersion ||
      format.version() > contract::kFormatVersion) {
    throw std::runtime_error(
        "the data in Redis is in a newer format than this version reads; upgrade edgeseal");
  }
  if (!opened) {
    throw std::runtime_error("the data in Redis was sealed under another master key than " +
                             context.settings.master_key_file + "; restore that key, or use an empty Redis");
  }
  if (context.settings.partitions.value_or(format.partitions()) != format.partitions()) {
    throw std::runtime_error("this system was created with " + std::to_string(format.partitions()) +
                             " partitions, which cannot change; leave --partitions out");
  }
  return format.partitions();
}

}  // namespace edgeseal
