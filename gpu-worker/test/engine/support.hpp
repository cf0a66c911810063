#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "engine/cpu_engine.hpp"
#include "engine/opencl/kernels.hpp"
#include "engine/sample_batch.hpp"

namespace edgeseal::engine {

inline std::vector<std::uint8_t> suites_of(const std::string& kernel = "auto") {
  std::vector<std::uint8_t> suites = all_suites();
  std::erase_if(suites, [&](std::uint8_t id) {
    return !(kernel == "auto" ? has_kernel(id) : find_kernel(kernel).has(id));
  });
  return suites;
}

inline Options options_for(const std::string& engine, const std::string& kernel = "auto") {
  Options options;
  options.engine = engine;
  options.opencl_kernel = kernel;
  options.device_timeout_seconds = 300;  // a busy machine is not a lost device
  if (const char* device = std::getenv("EDGESEAL_OPENCL_DEVICE")) options.opencl_device = device;
  return options;
}

inline std::string test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

struct LaunchLog {
  Options watching(Options options) {
    options.on_launch = [this](const Launch& launch) { launches.push_back(launch); };
    return options;
  }

  [[nodiscard]] std::size_t messages_on(std::string_view engine) const {
    std::size_t messages = 0;
    for (const Launch& launch : launches) messages += launch.engine == engine ? launch.messages : 0;
    return messages;
  }

  std::vector<Launch> launches;
};

inline RunBatch running_on(Engine& engine) {
  return [&engine](Direction direction, std::span<es_job> jobs) { engine.run(direction, jobs); };
}

// Mostly short, with many lengths at and beside a block's edge, and now and then a long one.
inline std::vector<MessageShape> random_shapes(std::size_t count, std::uint64_t seed,
                                               const std::vector<std::uint8_t>& suites = suites_of()) {
  std::mt19937_64 random(seed);
  const auto size = [&](std::uint32_t longest) {
    const std::uint32_t limits[] = {1, 18, 50, 100, random() % 16 == 0 ? longest : 34};
    return static_cast<std::uint32_t>(random() % limits[random() % std::size(limits)]);
  };
  std::vector<MessageShape> shapes(count);
  for (MessageShape& shape : shapes) shape = {suites[random() % suites.size()], size(300), size(1500)};
  return shapes;
}

inline Bytes sealed_by_portable(std::span<const MessageShape> shapes) {
  SampleBatch batch(shapes);
  run_on_path(find_cpu_path("portable"), Direction::seal, batch.to_seal);
  return batch.sealed;
}

// Makes every job work in place, in the batch's `sealed`.
inline void move_in_place(SampleBatch& batch) {
  for (es_job& job : batch.to_seal) {
    std::copy_n(job.input, job.input_size, job.output);
    job.input = job.output;
  }
  for (std::size_t i = 0; i < batch.to_open.size(); i++) batch.to_open[i].output = batch.to_seal[i].output;
}

// What opening wrote, end to end.
inline Bytes opened_texts(const SampleBatch& batch) {
  Bytes texts;
  for (const es_job& job : batch.to_open)
    texts.insert(texts.end(), job.output, job.output + job.input_size - 16);
  return texts;
}

inline std::size_t count_status(std::span<const es_job> jobs, es_status status) {
  return std::ranges::count(jobs, status, &es_job::status);
}

}  // namespace edgeseal::engine
