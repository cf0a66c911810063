// Control messages for a client that can take only small ones.
#pragma once

#include <string>
#include <vector>

#include "contract/messages.hpp"

namespace edgeseal {

// Encoded messages that say the same in the same order, less the `page`. None is larger than `max_bytes`,
// which is at least contract::kMinDeliveryBytes.
std::vector<std::string> split_control(const pb::WorkerControl& control, std::size_t max_bytes);

}  // namespace edgeseal
