#include "real_redis.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "contract/bytes.hpp"
#include "contract/constants.hpp"
#include "redis/commands.hpp"

namespace edgeseal::store {
namespace {

std::filesystem::path new_folder() {
  std::string name = std::filesystem::temp_directory_path() / "edgeseal-store-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  return name;
}

redis::Endpoint free_endpoint() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
  close(probe);
  if (!bound) throw std::runtime_error("no port is free");
  return redis::Endpoint::parse("redis://127.0.0.1:" + std::to_string(ntohs(address.sin_port)));
}

constexpr std::string_view kOwnNode = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
constexpr std::string_view kOtherNode = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb";

pid_t start_server(const std::filesystem::path& folder, std::uint16_t port, bool cluster) {
  const std::string port_text = std::to_string(port);
  const std::string bus_port = std::to_string(cluster ? free_endpoint().address.port : 0);
  if (cluster) {
    std::ofstream(folder / "nodes.conf") << kOwnNode << " 127.0.0.1:" << port << "@" << bus_port
                                         << " myself,master - 0 0 1 connected 0-16383\n"
                                         << kOtherNode << " :0@0 master,noaddr - 0 0 0 disconnected\n";
  }
  const std::string log = folder / "log";
  const pid_t server = fork();
  if (server == 0) {
    execlp("redis-server", "redis-server", "--bind", "127.0.0.1", "--port", port_text.c_str(), "--dir",
           folder.c_str(), "--logfile", log.c_str(), "--appendonly", "yes", "--save", "", "--cluster-enabled",
           cluster ? "yes" : "no", "--cluster-port", bus_port.c_str(), nullptr);
    _exit(1);
  }
  for (;;) {
    std::stringstream said;
    said << std::ifstream(log).rdbuf();
    if (said.str().find(cluster ? "Cluster state changed: ok" : "Ready to accept") != std::string::npos)
      return server;
    if (waitpid(server, nullptr, WNOHANG) != 0)
      throw std::runtime_error("redis-server did not start: " + said.str());
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

RealRedis::RealRedis(Layout layout)
    : folder_(new_folder()),
      endpoint_(free_endpoint()),
      server_(start_server(folder_, endpoint_.address.port, layout == Layout::cluster)),
      other_(endpoint_, endpoint_.address) {}

RealRedis::~RealRedis() {
  kill(server_, SIGKILL);
  waitpid(server_, nullptr, 0);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

LogPosition RealRedis::append(std::string_view key, const std::string& value) {
  return redis::position_of(other_.run({"XADD", key, "*", contract::keys::kEntryField, value}).text());
}

void RealRedis::put(std::string_view key, std::string_view field, const std::string& value) {
  other_.run({"HSET", key, field, value});
}

std::optional<StreamNews> RealRedis::read(const StreamRead& read, std::size_t count) {
  std::vector<StreamNews> news = redis::decode_news(
      other_.run({"XREAD", "COUNT", count, "STREAMS", read.key, read.after.text()}), {read});
  return news.empty() ? std::nullopt : std::optional(std::move(news.front()));
}

void RealRedis::set_limit(std::uint64_t bytes) { other_.run({"CONFIG", "SET", "maxmemory", bytes}); }

std::vector<Answer> RealRedis::run_together(const std::vector<Request>& requests) {
  Effects effects;
  for (const Request& request : requests) effects.calls.push_back({effects.calls.size(), request});
  std::vector<Answer> answers;
  while (answers.size() < requests.size()) {
    for (Response& response : shell_.exchange(std::exchange(effects, {})).responses)
      answers.push_back(std::move(response.answer));
  }
  return answers;
}

void RealRedis::set_moving(std::string_view key, bool moving) {
  const std::uint64_t slot = redis::slot_of(key);
  const redis::Reply reply = moving ? other_.run({"CLUSTER", "SETSLOT", slot, "MIGRATING", kOtherNode})
                                    : other_.run({"CLUSTER", "SETSLOT", slot, "STABLE"});
  if (!reply.error().empty()) throw std::runtime_error(std::string(reply.error()));
}

std::uint64_t RealRedis::scripts_run() {
  const redis::Reply info = other_.run({"INFO", "commandstats"});
  return to_number(
      redis::info_field(info.text(), "cmdstat_evalsha").substr(std::string_view("calls=").size()));
}

}  // namespace edgeseal::store
