#include "stand_ins.hpp"

#include <hiredis/hiredis.h>

#include <utility>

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

std::function<std::string()> fuzz::next_resp;

void fuzz::restart_randomness() { random_state = 0; }

namespace redis {

void Connection::Socket::close() { descriptor = -1; }

Connection::Connection(const Endpoint& /*endpoint*/, Address address)
    : address_(std::move(address)), reader_(redisReaderCreate(), redisReaderFree) {}

Reply Connection::run(const Command& /*command*/) {
  const std::string resp = fuzz::next_resp();
  redisReaderFeed(reader_.get(), resp.data(), resp.size());
  void* reply = nullptr;
  if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK || reply == nullptr) throw Error("no answer");
  return Reply({static_cast<redisReply*>(reply), freeReplyObject});
}

}  // namespace redis
}  // namespace edgeseal

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" {
int __wrap_RAND_bytes(unsigned char* bytes, int size) { return edgeseal::fill_randomly(bytes, size); }
int __wrap_RAND_priv_bytes(unsigned char* bytes, int size) { return edgeseal::fill_randomly(bytes, size); }
}
// NOLINTEND(bugprone-reserved-identifier)

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  edgeseal::fuzz::restart_randomness();
  edgeseal::fuzz::run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
