#include "crypto/key_file.hpp"

#include <openssl/crypto.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <stdexcept>

namespace edgeseal::crypto {

std::vector<Key> read_key_file(const std::string& path) {
  // From here on, a core dump would put the key on disk.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::ifstream file(path);
  if (!file) {
    throw std::runtime_error("cannot read the master key from " + path + " as uid " +
                             std::to_string(getuid()) + ": " + std::strerror(errno));
  }
  constexpr std::size_t kMostKeys = 2;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::vector<Key> keys;
  while (keys.empty() || !file.eof()) {
    std::string hex;
    file >> std::setw(256) >> hex >> std::ws;
    const char* digits = hex.c_str() + (hex.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    std::size_t size = 0;
    const bool ok = OPENSSL_hexstr2buf_ex(keys.emplace_back().data(), Key::kBytes, &size, digits, '\0') == 1;
    OPENSSL_cleanse(hex.data(), hex.size());
    if (!ok || size != Key::kBytes || keys.size() > kMostKeys)
      throw std::runtime_error(path + " is not a master key, which is 64 hexadecimal digits");
  }
  return keys;
}

}  // namespace edgeseal::crypto
