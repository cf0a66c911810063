#include <cmath>
#include <random>

#include "bench.hpp"

namespace edgeseal::bench {
namespace {

constexpr std::size_t kStandardBatch = 6400;
constexpr std::uint32_t kStandardSize = engine::standard_message(0).text_size;
constexpr std::uint32_t kBulkSize = 1024;
constexpr std::uint32_t kLargestPayload = 256 * 1024;

// From 16 bytes to 4 KiB, and half of them under 64 bytes.
std::vector<std::uint32_t> mixed_sizes() {
  std::mt19937 random(1);
  std::vector<std::uint32_t> sizes(kStandardBatch);
  for (std::uint32_t& size : sizes) {
    const double uniform = static_cast<double>(random()) / std::mt19937::max();
    size = static_cast<std::uint32_t>(std::lround(16 * std::pow(256, uniform * uniform)));
  }
  return sizes;
}

}  // namespace

std::vector<Case> all_cases(bool quick) {
  const std::vector standard(kStandardBatch, kStandardSize);
  std::vector straggler = standard;
  straggler[kStandardBatch / 2] = kLargestPayload;
  std::vector<Case> cases{
      {"seal-standard", Direction::seal, standard, Scope::standard_batch},
      {"open-standard", Direction::open, standard, Scope::standard_batch},
      {"seal-mixed", Direction::seal, mixed_sizes(), Scope::lengths},
      {"open-mixed", Direction::open, mixed_sizes(), Scope::lengths},
      {"seal-bulk", Direction::seal, std::vector(kStandardBatch, kBulkSize), Scope::everything},
      {"seal-4k", Direction::seal, {4096}, Scope::lengths},
      {"seal-256k", Direction::seal, {kLargestPayload}, Scope::small_batches},
      {"seal-straggler", Direction::seal, straggler, Scope::small_batches},
  };
  for (std::size_t size = 1; size <= 65536; size *= quick ? 4 : 2) {
    cases.push_back({"seal-batch-" + std::to_string(size), Direction::seal, std::vector(size, kStandardSize),
                     size <= kStandardBatch ? Scope::small_batches : Scope::everything});
  }
  return cases;
}

std::vector<Case> phase_cases() {
  return {
      {"phases-1", Direction::seal, {kStandardSize}, Scope::everything},
      {"phases-standard", Direction::seal, std::vector(kStandardBatch, kStandardSize), Scope::everything},
      {"phases-65536", Direction::seal, std::vector(65536, kStandardSize), Scope::everything},
      {"phases-bulk", Direction::seal, std::vector(kStandardBatch, kBulkSize), Scope::everything},
  };
}

std::vector<engine::MessageShape> shapes_of(const Case& workload, std::uint8_t suite) {
  std::vector shapes(workload.text_sizes.size(), engine::standard_message(suite));
  for (std::size_t i = 0; i < shapes.size(); i++) shapes[i].text_size = workload.text_sizes[i];
  return shapes;
}

}  // namespace edgeseal::bench
