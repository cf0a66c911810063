#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "ops/log.hpp"
#include "ops/server.hpp"
#include "pipeline/pipeline.hpp"

namespace edgeseal {
namespace {

std::atomic<bool> stopping = false;

void prepare_process() {
  struct sigaction stop {};
  stop.sa_handler = [](int) { stopping = true; };
  sigaction(SIGINT, &stop, nullptr);
  sigaction(SIGTERM, &stop, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

redis::Endpoint redis_endpoint(const Settings& settings) {
  redis::Endpoint endpoint = redis::Endpoint::parse(settings.redis);
  endpoint.ca_file = settings.redis_ca_file;
  if (settings.redis_password_file.empty()) return endpoint;
  std::ifstream file(settings.redis_password_file);
  if (!std::getline(file >> std::ws, endpoint.password)) {
    throw std::runtime_error("cannot read the Redis password from " + settings.redis_password_file +
                             " as uid " + std::to_string(getuid()));
  }
  endpoint.password.erase(endpoint.password.find_last_not_of(" \t\r") + 1);
  return endpoint;
}

void serve(Settings& settings) {
  crypto::Vault vault(crypto::read_master_key(settings.master_key_file));
  redis::Topology topology(redis_endpoint(settings));
  Metrics metrics;
  OpsServer ops(settings.ops_host, settings.ops_port, [&] { return metrics.page(); });

  settings.engine.on_launch = [&](const engine::Launch& launch) { metrics.launched(launch); };
  const auto engine = engine::make_engine(settings.engine);
  const engine::Description description = engine->describe();
  metrics.describe(description);
  log::info("engine " + description.engine + " on " + description.device);
  // Only now, since an OpenCL compiler may install signal handlers of its own.
  prepare_process();

  Context context{settings, vault, metrics, {}};
  const std::string worker = to_hex(crypto::random_bytes(8));
  std::string last_failure;
  while (!stopping) {
    try {
      Pipeline pipeline(context, *engine, topology, worker);
      while (!stopping) {
        pipeline.step();
        ops.set_problem(pipeline.problem());
        last_failure.clear();
      }
      pipeline.leave();
    } catch (const redis::Error& error) {
      const std::string failure = std::string("cannot use Redis: ") + error.what();
      if (failure != last_failure) log::warn(failure + "; trying again");
      ops.set_problem(last_failure = failure);
      metrics.partitions_owned.Set(0);
      metrics.sessions.Set(0);
      metrics.clients_online.Set(0);
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  }
}

}  // namespace
}  // namespace edgeseal

int main(int argc, char** argv) {
  try {
    edgeseal::Settings settings = edgeseal::parse_settings(argc, argv);
    edgeseal::log::start(settings.log_level);
    edgeseal::serve(settings);
    return 0;
  } catch (const std::exception& error) {
    edgeseal::log::error(error.what());
    return 1;
  }
}
