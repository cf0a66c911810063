// /healthz, /readyz and /metrics, on threads of their own.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace httplib {
class Server;
}

namespace edgeseal {

class OpsServer {
 public:
  OpsServer(const std::string& host, std::uint16_t port, std::function<std::string()> metrics_page);
  OpsServer(const OpsServer&) = delete;
  OpsServer& operator=(const OpsServer&) = delete;
  ~OpsServer();

  // Why the worker cannot do its job. Empty means that it can.
  void set_problem(std::string_view problem);

 private:
  std::mutex mutex_;
  std::string problem_ = "starting";
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

}  // namespace edgeseal
