#include "store/format.hpp"

#include <stdexcept>

#include "contract/constants.hpp"

namespace edgeseal {
namespace {

constexpr crypto::Place kFormatPlace{contract::keys::kFormat, "sealed"};

}  // namespace

store::Get read_format() { return {contract::keys::kFormat, {"version", "sealed", "restoring"}}; }

store::CreateFormat create_format(crypto::Vault& vault, std::uint32_t partitions) {
  pb::Format format;
  format.set_version(contract::kFormatVersion);
  format.set_partitions(partitions);
  return {format.version(), partitions, vault.seal(kFormatPlace, format.SerializeAsString())};
}

std::optional<std::uint32_t> check_format(const Settings& settings, crypto::Vault& vault,
                                          const store::Get::Answer& stored) {
  const std::string& version = stored.values[0];
  if (!stored.values[2].empty()) {
    throw std::runtime_error(
        "a restore into this Redis is under way or was interrupted; let it end, or run edgeseal restore "
        "again");
  }
  if (version.empty()) return std::nullopt;
  pb::Format format;
  const auto plaintext = vault.open(kFormatPlace, stored.values[1]);
  const bool opened = plaintext && parse(format, *plaintext);
  if (to_number(version) > contract::kFormatVersion || format.version() > contract::kFormatVersion) {
    throw std::runtime_error(
        "the data in Redis is in a newer format than this version reads; upgrade edgeseal");
  }
  if (!opened) {
    throw std::runtime_error("the data in Redis was sealed under another master key than " +
                             settings.master_key_file + "; restore that key, or use an empty Redis");
  }
  if (settings.partitions.value_or(format.partitions()) != format.partitions()) {
    throw std::runtime_error("this system was created with " + std::to_string(format.partitions()) +
                             " partitions, which cannot change; leave --partitions out");
  }
  return format.partitions();
}

}  // namespace edgeseal
