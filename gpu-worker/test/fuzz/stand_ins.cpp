#include "stand_ins.hpp"

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <unistd.h>

#include <utility>

#include "ops/log.hpp"
#include "redis/connection.hpp"

namespace edgeseal {
namespace {

std::uint64_t random_state = 0;

int fill_randomly(unsigned char* bytes, int size) {
  for (int i = 0; i < size; ++i) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    bytes[i] = static_cast<unsigned char>(random_state >> 56);
  }
  return 1;
}

}  // namespace

std::function<std::string(const std::vector<std::string_view>&)> fuzz::redis_answers;

void fuzz::restart_randomness() { random_state = 0; }

void log::info(const std::string& /*text*/) {}
void log::warn(const std::string& /*text*/) {}
void log::error(const std::string& /*text*/) {}

namespace redis {

void Connection::Socket::close() { ::close(descriptor); }

Connection::Connection(const Endpoint& /*endpoint*/, Address address)
    : address_(std::move(address)), reader_(redisReaderCreate(), redisReaderFree) {
  // Always readable, for those that poll.
  socket_.descriptor = open("/dev/null", O_RDONLY);
}

void Connection::flush() {
  const std::shared_ptr<redisReader> commands(redisReaderCreate(), redisReaderFree);
  redisReaderFeed(commands.get(), unsent_.data(), unsent_.size());
  unsent_.clear();
  for (void* parsed = nullptr;;) {
    fuzz::require(redisReaderGetReply(commands.get(), &parsed) == REDIS_OK, "commands are well-formed");
    if (parsed == nullptr) return;
    const Reply command({static_cast<redisReply*>(parsed), freeReplyObject});
    std::vector<std::string_view> words;
    for (std::size_t i = 0; i < command.size(); ++i) words.push_back(command[i].text());
    const std::string answer = fuzz::redis_answers(words);
    redisReaderFeed(reader_.get(), answer.data(), answer.size());
  }
}

Reply Connection::receive() {
  void* reply = nullptr;
  if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK || reply == nullptr) throw Error("no answer");
  return Reply({static_cast<redisReply*>(reply), freeReplyObject});
}

Reply Connection::run(const Command& command) {
  queue(command);
  flush();
  return receive();
}

}  // namespace redis
}  // namespace edgeseal

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" {
int __wrap_nanosleep(const timespec* /*duration*/, timespec* /*left*/) { return 0; }
int __wrap_RAND_bytes(unsigned char* bytes, int size) { return edgeseal::fill_randomly(bytes, size); }
int __wrap_RAND_priv_bytes(unsigned char* bytes, int size) { return edgeseal::fill_randomly(bytes, size); }
}
// NOLINTEND(bugprone-reserved-identifier)

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  edgeseal::fuzz::restart_randomness();
  edgeseal::fuzz::run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
