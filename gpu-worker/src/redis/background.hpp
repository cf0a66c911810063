// Looking up a name and connecting can take seconds, during which the other nodes must still be served.
#pragma once

#include <chrono>
#include <future>
#include <thread>

namespace edgeseal::redis {

using Clock = std::chrono::steady_clock;

// How long to leave a node alone after it has failed.
inline constexpr std::chrono::milliseconds kRetryAfter{200};

// `work` must own all that it uses. Unlike std::async's future, this one can be dropped without waiting.
template <class Work>
auto in_background(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

template <class Result>
bool is_ready(const std::future<Result>& result) {
  return result.valid() && result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace edgeseal::redis
