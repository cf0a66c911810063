// Short ways to ask either store.
#pragma once

#include <map>

#include "model.hpp"
#include "real_redis.hpp"
#include "store/keys.hpp"

namespace edgeseal::store {

inline constexpr std::uint64_t kLongLeaseMs = 600'000;

template <class Store, class Kind>
typename Kind::Answer ask(Store& store, Kind request) {
  Answer answer = store.run(std::move(request));
  if (const auto* failure = std::get_if<Failure>(&answer)) throw std::runtime_error(failure->cause);
  return std::get<typename Kind::Answer>(std::move(answer));
}

template <class Store>
std::map<std::string, std::string> whole_hash(Store& store, std::string_view key) {
  std::map<std::string, std::string> fields;
  Scan::Answer page;
  do {
    page = ask(store, Scan{key, page.cursor, 100});
    fields.insert(page.fields.begin(), page.fields.end());
  } while (!page.cursor.empty());
  return fields;
}

template <class Store>
std::vector<std::string> values_after(Store& store, std::string_view stream, LogPosition after = {}) {
  std::vector<std::string> values;
  if (const auto news = store.read({stream, 0, after}, 10'000)) {
    for (const StreamEntry& entry : news->entries) values.emplace_back(entry.value);
  }
  return values;
}

}  // namespace edgeseal::store
