// The fixed-width parts of the wire format, as docs/protocol.md lays them out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "contract/constants.hpp"
#include "contract/messages.hpp"

namespace edgeseal {

inline constexpr std::size_t kFrameHeaderBytes = contract::kFrameHeaderBytes;
// The frame header, the session and the first counter.
inline constexpr std::size_t kSealedHeaderBytes = contract::kSealedHeaderBytes;
// In front of each sealed message.
inline constexpr std::size_t kSizeBytes = contract::kSizeBytes;

// Views into the frame that was parsed.
struct Hello {
  std::uint8_t version;
  std::uint8_t suite;
  std::uint32_t session;
  std::string_view key_id;
  std::string_view name;
  std::string_view prefix;  // all of the above, as the prologue takes it
  std::string_view noise;
};

struct SealedHeader {
  std::uint32_t session;
  std::uint32_t counter;
  std::uint32_t messages;
};

// FRAME_KIND_UNSPECIFIED unless `frame` is exactly one frame of a known kind.
pb::FrameKind kind_of(std::string_view frame);
std::optional<Hello> parse_hello(std::string_view frame);
// Also checks that the sizes in the body add up.
std::optional<SealedHeader> parse_sealed(std::string_view frame);

void append_frame_header(std::string& out, pb::FrameKind kind, std::size_t body_bytes);
std::string notice_frame(std::uint32_t session, pb::Reason reason, std::uint32_t retry_after_ms = 0);

enum class Sender : std::uint8_t { client = 0, worker = 1 };
using AssociatedData = std::array<std::uint8_t, 8>;
AssociatedData associated_data(pb::FrameKind kind, Sender sender, std::uint32_t session);

}  // namespace edgeseal
