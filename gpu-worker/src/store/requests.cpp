#include "store/requests.hpp"

#include "store/keys.hpp"

namespace edgeseal::store {
namespace {

struct KeyFinder {
  std::string_view operator()(const Get& get) const { return get.key; }
  std::string_view operator()(const Exists& exists) const { return exists.key; }
  std::string_view operator()(const Erase& erase) const { return erase.key; }
  std::string_view operator()(const Scan& scan) const { return scan.key; }
  std::string_view operator()(const LastIds& last) const { return last.keys.front(); }
  std::string_view operator()(const TakeSeat& /*seat*/) const { return contract::keys::kGroups; }
  std::string_view operator()(const RollCall& /*call*/) const { return contract::keys::kWorkers; }
  std::string_view operator()(const CreateFormat& /*format*/) const { return contract::keys::kFormat; }
  std::string_view operator()(const Publish& publish) const { return publish.channel; }
  std::string_view operator()(const auto& request) const { return keys_of(request.partition).state; }
};

}  // namespace

std::string_view key_of(const Request& request) { return std::visit(KeyFinder{}, request); }

}  // namespace edgeseal::store
