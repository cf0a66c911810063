#include "crypto/key_ring.hpp"

#include <algorithm>

#include "contract/bytes.hpp"
#include "store/keys.hpp"

namespace edgeseal::crypto {
namespace {

bool is_history(const pb::EarlierKey& retired, Place place) {
  const std::optional<std::uint32_t> partition = partition_of_key(place.key);
  const auto logs = std::min<std::uint32_t>(retired.log_ends_size(), kMostPartitions);
  if (!partition || *partition >= logs || place.key != keys_of(*partition).log) return false;
  const pb::LogPosition& end = retired.log_ends(static_cast<int>(*partition));
  return to_number(place.field) <= end.time_ms() &&
         to_number(place.field.substr(place.field.find('-') + 1)) <= end.sequence();
}

}  // namespace

MasterKey::MasterKey(const Key& key)
    : key_(key), id_(derive(contract::kMasterKeyIdLabel).view().substr(0, kIdBytes)) {}

Key MasterKey::derive(std::string_view label, std::string_view salt) const {
  return Hkdf(salt, {key_.view()}, label).next();
}

void KeyRing::offer(const std::vector<Key>& file_keys) {
  offered_ = std::vector<MasterKey>(file_keys.begin(), file_keys.end());
}

bool KeyRing::adopt(MasterKey sealer, const pb::Format& format) {
  std::vector<Earlier> earlier;
  for (const pb::EarlierKey& stored : format.earlier_keys()) {
    if (stored.key().size() != Key::kBytes) return false;
    const MasterKey key{Key(stored.key())};
    // Otherwise, putting back a format from the middle of a rotation would bring the old key back too.
    if (stored.retired_at_ms() == 0 && find(key.id(), {}) == nullptr) return false;
    earlier.push_back({key, stored});
  }
  current_ = std::move(sealer);
  earlier_ = std::move(earlier);
  return true;
}

const KeyRing::Earlier* KeyRing::find_earlier(std::string_view id) const {
  const auto found = std::ranges::find_if(earlier_, [&](const Earlier& each) { return each.key.id() == id; });
  return found == earlier_.end() ? nullptr : &*found;
}

const MasterKey* KeyRing::find(std::string_view id, Place place) const {
  if (id == current_.id()) return &current_;
  if (const Earlier* earlier = find_earlier(id))
    return earlier->stored.retired_at_ms() == 0 || is_history(earlier->stored, place) ? &earlier->key
                                                                                      : nullptr;
  const auto offered = std::ranges::find(offered_, id, &MasterKey::id);
  return offered == offered_.end() ? nullptr : &*offered;
}

std::vector<const MasterKey*> KeyRing::trusted_at(std::uint64_t time_ms) const {
  std::vector<const MasterKey*> keys{&current_};
  for (const auto& [key, stored] : earlier_) {
    if (stored.retired_at_ms() == 0 || time_ms <= stored.retired_at_ms()) keys.push_back(&key);
  }
  for (const MasterKey& key : offered_) {
    if (key.id() != current_.id() && find_earlier(key.id()) == nullptr) keys.push_back(&key);
  }
  return keys;
}

void KeyRing::describe(pb::Format& format) const {
  format.set_version(earlier_.empty() ? contract::kFormatVersion : contract::kKeyRingFormatVersion);
  for (const Earlier& earlier : earlier_) *format.add_earlier_keys() = earlier.stored;
}

void KeyRing::describe(pb::KeyHolder& holder) const {
  for (const MasterKey& key : offered_) holder.add_key_ids(key.id());
  holder.set_rotating(!earlier_.empty() && earlier_.back().stored.retired_at_ms() == 0);
}

}  // namespace edgeseal::crypto
