#pragma once

#include "contract/topics.hpp"
#include "message.hpp"

namespace edgeseal::archive {

// Which messages a question is about.
class Wanted {
 public:
  // `until_ms` is outside the range.
  Wanted(std::string filter, bool by_captured, double since_ms, double until_ms)
      : filter_(std::move(filter)), by_captured_(by_captured), since_ms_(since_ms), until_ms_(until_ms) {}

  bool has(const Message& message) {
    const double time_ms =
        by_captured_ ? static_cast<double>(message.captured_ms()) : static_cast<double>(message.received_ms);
    if (time_ms < since_ms_ || time_ms >= until_ms_) return false;
    if (message.topic != last_topic_) {
      last_topic_ = message.topic;
      last_covered_ = covers(filter_, message.topic);
    }
    return last_covered_;
  }

 private:
  std::string filter_;
  bool by_captured_;
  double since_ms_;
  double until_ms_;
  std::string last_topic_;
  bool last_covered_ = false;
};

}  // namespace edgeseal::archive
