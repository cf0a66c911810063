#include "core/key_watch.hpp"

#include "store/format.hpp"

namespace edgeseal {

void KeyWatch::tick() {
  if (std::exchange(reading_, true)) return;
  caller_.ask(
      read_format(),
      [this](store::Get::Answer& stored) {
        reading_ = false;
        const std::string before = context_.vault.ring.current().id();
        follow_format(context_.vault, stored);
        const std::string& after = context_.vault.ring.current().id();
        if (after != before) context_.info("sealing under the master key " + to_hex(after));
        report();
      },
      [this](const store::Failure&) { reading_ = false; });
}

void KeyWatch::report() {
  using contract::keys::kKeyHolders;
  pb::KeyHolder holder;
  holder.set_service("worker");
  holder.set_id(worker_);
  holder.set_host(host_name());
  context_.vault.ring.describe(holder);
  const std::string sealed = context_.vault.seal({kKeyHolders, ""}, holder.SerializeAsString());
  caller_.ask(
      store::Publish{std::string(kKeyHolders), sealed}, [](auto&) {}, [](auto&) {});
}

}  // namespace edgeseal
