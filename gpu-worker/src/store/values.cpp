#include "store/values.hpp"

#include "ops/log.hpp"

namespace edgeseal {

bool open_value(Context& context, Message& message, crypto::Place place, std::string_view sealed) {
  if (sealed.empty()) return false;
  const auto plaintext = context.vault.open(place, sealed);
  if (plaintext && parse(message, *plaintext)) return true;

  constexpr double kLoggedAtMost = 100;
  context.metrics.damaged.Increment();
  if (context.metrics.damaged.Value() <= kLoggedAtMost) {
    log::error("a value in " + std::string(place.key) +
               " was altered or moved, and is ignored; find out who else writes to Redis");
  }
  return false;
}

}  // namespace edgeseal
