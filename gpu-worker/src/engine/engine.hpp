// What the core knows of engines: one call that seals or opens a batch.
#pragma once

#include <edgeseal/cipher.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {
class App;
}

namespace edgeseal::engine {

enum class Direction { seal, open };

// One launch on one engine. `auto` may split a batch into several.
struct Launch {
  std::string_view engine;  // "opencl", "cpu" or "portable"
  Direction direction;
  std::size_t messages;
  double copy_seconds;
  double kernel_seconds;
  double bus_seconds = 0;  // the part of `copy_seconds` spent between the host's memory and the device's
};

// A device that failed at the start, or a GPU that OpenCL does not offer.
struct UnusedDevice {
  std::string name;
  std::string reason;

  bool operator==(const UnusedDevice&) const = default;
};

struct Description {
  std::string engine;    // as chosen: "auto", "opencl", "cpu" or "portable"
  std::string device;    // what does the work, for people to read
  std::string fallback;  // why the CPU stands in for OpenCL; empty when it does not
  std::vector<UnusedDevice> unused_devices = {};
};

class Engine {
 public:
  virtual ~Engine() = default;
  // Sets every job's status. A forged job's output is all zeros.
  virtual void run(Direction direction, std::span<es_job> jobs) = 0;
  [[nodiscard]] virtual Description describe() const = 0;
};

struct Options {
  std::string engine = "auto";
  std::function<void(const Launch&)> on_launch;  // called on the thread that called `run`
  std::string cpu_path = "auto";
  std::string opencl_kernel = "auto";
  std::string opencl_device;  // part of a device's name; empty: every GPU, else the first device
  std::string kernel_cache;   // empty: the user's cache folder
  bool expect_gpu = false;    // whether to warn if OpenCL offers none
  // Whether the CPU takes what `opencl` cannot do, and messages so long that they would hold up the
  // rest. Without it, a suite that has no kernel is ES_UNKNOWN_SUITE and a device's failure makes
  // `run` throw.
  bool cpu_stands_in = true;
  double device_timeout_seconds = 5;  // for a small launch; a large one gets longer
};

// Registers the engines' flags and their EDGESEAL_* variables.
void add_options(CLI::App& app, Options& options);

// Throws std::runtime_error, naming the cause, if the chosen engine cannot start.
std::unique_ptr<Engine> make_engine(const Options& options);

}  // namespace edgeseal::engine
