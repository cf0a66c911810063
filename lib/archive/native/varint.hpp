// Protobuf's variable-length integers, which a chunk's columns use too.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace edgeseal::archive {

inline void put_number(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

inline void put_bytes(std::string& out, std::string_view bytes) {
  put_number(out, bytes.size());
  out.append(bytes);
}

// A small difference in either direction becomes a small number.
inline std::uint64_t difference(std::uint64_t value, std::uint64_t base) {
  const std::uint64_t change = value - base;
  return (change << 1) ^ (0 - (change >> 63));
}

inline std::uint64_t add_difference(std::uint64_t base, std::uint64_t coded) {
  return base + ((coded >> 1) ^ (0 - (coded & 1)));
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw std::runtime_error("stored data is cut short");
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1).front());
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw std::runtime_error("stored data has a number that is too long");
  }

  std::string_view bytes() { return take(number()); }

 private:
  std::string_view rest_;
};

}  // namespace edgeseal::archive
