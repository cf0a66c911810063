// The messages of one launch. Each is sealed or opened where it lies.
#pragma once

#include <array>
#include <stdexcept>
#include <vector>

#include "contract/bytes.hpp"
#include "contract/frames.hpp"
#include "crypto/primitives.hpp"
#include "engine/engine.hpp"

namespace edgeseal {

// One direction of one lane of a session.
struct LaneKey {
  const es_suite* suite;
  crypto::Key key;
  AssociatedData ad;
};

class Batch {
 public:
  // `key` and `message` must stay where they are until run() returns.
  void add(const LaneKey& key, std::uint32_t counter, std::uint8_t* message, std::size_t size) {
    write_number(nonces_.emplace_back().data(), counter);
    es_job& job = jobs_.emplace_back();
    job.input = job.output = message;
    job.input_size = static_cast<std::uint32_t>(size);
    job.key = key.key.data();
    job.ad = key.ad.data();
    job.ad_size = static_cast<std::uint32_t>(key.ad.size());
    job.suite = key.suite->id;
    bytes_ += size;
  }

  void run(engine::Engine& engine, engine::Direction direction) {
    for (std::size_t i = 0; i < jobs_.size(); ++i) jobs_[i].nonce = nonces_[i].data();
    if (!jobs_.empty()) engine.run(direction, jobs_);
    if (direction == engine::Direction::open) return;
    // A message that was passed over is still plaintext, in a frame that is about to leave.
    for (const es_job& job : jobs_) {
      if (job.status != ES_OK) throw std::logic_error("the engine left a message unsealed");
    }
  }

  void clear() {
    jobs_.clear();
    nonces_.clear();
    bytes_ = 0;
  }

  [[nodiscard]] std::size_t size() const { return jobs_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  const es_job& operator[](std::size_t index) const { return jobs_[index]; }

 private:
  std::vector<es_job> jobs_;
  std::vector<std::array<std::uint8_t, ES_MAX_NONCE_SIZE>> nonces_;
  std::size_t bytes_ = 0;
};

}  // namespace edgeseal
