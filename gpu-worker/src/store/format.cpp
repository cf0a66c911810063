#include "store/format.hpp"

#include <stdexcept>

#include "contract/constants.hpp"

namespace edgeseal {
namespace {

constexpr crypto::Place kFormatPlace{contract::keys::kFormat, "sealed"};

// The key that it was sealed under, or null if it does not open.
const crypto::MasterKey* open_format(pb::Format& format, crypto::Vault& vault,
                                     const store::Get::Answer& stored) {
  const std::string& sealed = stored.values[1];
  const auto plaintext = vault.open(kFormatPlace, sealed);
  return plaintext && parse(format, *plaintext) ? vault.key_of(kFormatPlace, sealed) : nullptr;
}

}  // namespace

store::Get read_format() { return {contract::keys::kFormat, {"version", "sealed", "restoring"}}; }

store::CreateFormat create_format(crypto::Vault& vault, std::uint32_t partitions) {
  pb::Format format;
  vault.ring.describe(format);
  format.set_partitions(partitions);
  return {contract::kFormatVersion, partitions, vault.seal(kFormatPlace, format.SerializeAsString())};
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
  const crypto::MasterKey* sealer = open_format(format, vault, stored);
  if (to_number(version) > contract::kFormatVersion || format.version() > contract::kKeyRingFormatVersion) {
    throw std::runtime_error(
        "the data in Redis is in a newer format than this version reads; upgrade edgeseal");
  }
  if (sealer == nullptr) {
    throw std::runtime_error("the data in Redis was sealed under another master key than " +
                             settings.master_key_file + "; restore that key, or use an empty Redis");
  }
  if (!vault.ring.adopt(*sealer, format)) {
    throw std::runtime_error("a rotation of the master key is unfinished, and " + settings.master_key_file +
                             " lacks the old key; copy the file that edgeseal key rotate wrote");
  }
  if (settings.partitions.value_or(format.partitions()) != format.partitions()) {
    throw std::runtime_error("this system was created with " + std::to_string(format.partitions()) +
                             " partitions, which cannot change; leave --partitions out");
  }
  return format.partitions();
}

void follow_format(crypto::Vault& vault, const store::Get::Answer& stored) {
  pb::Format format;
  if (const crypto::MasterKey* sealer = open_format(format, vault, stored)) vault.ring.adopt(*sealer, format);
}

}  // namespace edgeseal
