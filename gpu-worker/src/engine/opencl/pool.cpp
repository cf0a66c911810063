#include "engine/opencl/pool.hpp"

#include <algorithm>
#include <stdexcept>

#include "engine/opencl/staging.hpp"
#include "engine/stopwatch.hpp"

namespace edgeseal::engine {
namespace {

// Fewer messages are not worth a second device, and more would leave no copies to overlap.
constexpr std::size_t kMinLaunchMessages = 4096;
constexpr std::size_t kMaxLaunchMessages = 16384;

}  // namespace

DevicePool::DevicePool(Device device) : slots_(device.slots.size()) { devices_.push_back(std::move(device)); }

void DevicePool::absorb(DevicePool&& other) {
  std::ranges::move(other.devices_, std::back_inserter(devices_));
  const auto fewest =
      std::ranges::min_element(devices_, {}, [](const Device& device) { return device.slots.size(); });
  slots_ = devices_.size() * fewest->slots.size();
}

void DevicePool::run(Direction direction, std::span<es_job* const> jobs,
                     const std::function<void()>& meanwhile) {
  const std::size_t share = std::clamp((jobs.size() + devices_.size() - 1) / devices_.size(),
                                       kMinLaunchMessages, kMaxLaunchMessages);
  std::span<const Group> groups = planner_.plan(direction, jobs);
  // Launches go round the devices, and round each device's slots.
  for (std::size_t turn = 0; !groups.empty(); turn = (turn + 1) % slots_) {
    if (flights_.size() == slots_) land_oldest(direction);
    const Device& device = devices_[turn % devices_.size()];
    Slot& slot = *device.slots[turn / devices_.size()];
    const Chunk chunk = take_chunk(groups, share, device.launch_bytes);
    const Stopwatch watch;
    std::uint8_t* buffer = slot.buffer(chunk.bytes);
    pack(buffer, direction, chunk);
    if (device.kernel->leaks_timing) pack_tables(buffer);
    flights_.push_back({&slot, chunk, watch.seconds()});
    slot.start(direction, chunk.groups.size(), chunk.bytes);
    groups = groups.subspan(chunk.groups.size());
  }
  if (meanwhile) meanwhile();
  while (!flights_.empty()) land_oldest(direction);
}

void DevicePool::land_oldest(Direction direction) {
  const Flight flight = flights_.front();
  flights_.pop_front();
  const DeviceTimes times = flight.slot->finish();
  const Stopwatch watch;
  unpack(flight.slot->results(), direction, flight.chunk);
  const double copy_seconds = flight.pack_seconds + times.copy_seconds + watch.seconds();
  if (!on_launch_) return;
  on_launch_(
      {"opencl", direction, flight.chunk.messages, copy_seconds, times.kernel_seconds, times.copy_seconds});
}

std::string DevicePool::name() const {
  std::string names;
  for (const Device& device : devices_) {
    if (!names.empty()) names += " + ";
    names.append(device.name).append(" (").append(device.kernel->name).append(" kernel)");
  }
  return names;
}

std::vector<std::uint8_t> DevicePool::suites() const {
  std::vector<std::uint8_t> ids = all_suites();
  for (const Device& device : devices_) {
    std::erase_if(ids, [&](std::uint8_t id) { return !device.kernel->has(id); });
  }
  return ids;
}

void abandon(std::unique_ptr<DevicePool> pool) {
  // Never destroyed, yet still reachable, so that leak checkers know it is meant.
  static auto* const abandoned = new std::vector<std::unique_ptr<DevicePool>>;
  abandoned->push_back(std::move(pool));
}

RunBatch running_on(std::unique_ptr<DevicePool>& pool) {
  return [&pool](Direction direction, std::span<es_job> jobs) {
    try {
      pool->run(direction, pointers_to(jobs));
    } catch (const std::runtime_error&) {
      abandon(std::move(pool));
      throw;
    }
  };
}

}  // namespace edgeseal::engine
