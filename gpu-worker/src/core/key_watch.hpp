// The worker's part in a rotation of the master key: it follows the stored key ring, and says which keys it
// has.
#pragma once

#include "context.hpp"

namespace edgeseal {

class KeyWatch {
 public:
  KeyWatch(Context& context, std::string worker) : context_(context), worker_(std::move(worker)) {}

  void tick();

 private:
  void report();

  Context& context_;
  const std::string worker_;
  store::Caller caller_{context_.calls};
  bool reading_ = false;
};

}  // namespace edgeseal
