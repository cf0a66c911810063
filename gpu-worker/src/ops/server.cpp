#include "ops/server.hpp"

#include <httplib.h>

#include <stdexcept>

namespace edgeseal {

OpsServer::OpsServer(const std::string& host, std::uint16_t port, std::function<std::string()> metrics_page)
    : server_(std::make_unique<httplib::Server>()) {
  using httplib::Request;
  using httplib::Response;
  server_->new_task_queue = [] { return new httplib::ThreadPool(2); };
  // A connection that is kept alive would hold one of the two threads.
  server_->set_keep_alive_max_count(1);
  server_->set_keep_alive_timeout(1);
  server_->set_payload_max_length(0);
  // The default, SO_REUSEPORT, would let two workers share a port unnoticed.
  server_->set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });

  server_->Get("/healthz",
               [](const Request&, Response& response) { response.set_content("ok\n", "text/plain"); });
  server_->Get("/readyz", [this](const Request&, Response& response) {
    const std::scoped_lock lock(mutex_);
    response.status = problem_.empty() ? 200 : 503;
    response.set_content((problem_.empty() ? "ok" : problem_) + '\n', "text/plain");
  });
  server_->Get("/metrics", [page = std::move(metrics_page)](const Request&, Response& response) {
    response.set_content(page(), "text/plain; version=0.0.4; charset=utf-8");
  });

  const bool bound = port == 0 ? server_->bind_to_any_port(host) > 0 : server_->bind_to_port(host, port);
  if (!bound) {
    throw std::runtime_error("cannot listen on " + host + ':' + std::to_string(port) +
                             "; free the port or choose another with --ops-port");
  }
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  // stop() does nothing to a server that has yet to run.
  while (!server_->is_running()) std::this_thread::yield();
}

OpsServer::~OpsServer() {
  server_->stop();
  thread_.join();
}

void OpsServer::set_problem(std::string_view problem) {
  const std::scoped_lock lock(mutex_);
  problem_ = problem;
}

}  // namespace edgeseal
