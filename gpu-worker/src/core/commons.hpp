// What a worker's partitions have in common.
#pragma once

#include "delivery/router.hpp"
#include "retained/cleaner.hpp"
#include "sessions/gateways.hpp"

namespace edgeseal {

struct Commons {
  Commons(Context& context, const std::string& worker)
      : monitor(context),
        gateways(context, worker),
        roles(context),
        retained(context, monitor),
        cleaner(context, retained),
        router(context, index, retained, monitor) {}

  Monitor monitor;
  Gateways gateways;
  Roles roles;
  SubscriptionIndex index;
  RetainedMirror retained;
  RetainedCleaner cleaner;
  Router router;
  std::uint64_t held_bytes = 0;
  std::uint64_t partitions_adopted = 0;
};

}  // namespace edgeseal
