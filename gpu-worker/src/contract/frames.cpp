#include "contract/frames.hpp"

#include "contract/bytes.hpp"

namespace edgeseal {
namespace {

constexpr std::size_t kKeyIdOffset = 6;
constexpr std::size_t kNameOffset = kKeyIdOffset + contract::kKeyIdBytes;
constexpr std::size_t kNoiseOffset = kNameOffset + contract::kNameBytes;
static_assert(kNoiseOffset + 32 + 16 == contract::kHelloBytes, "an ephemeral key and a tag end the hello");

}  // namespace

pb::FrameKind kind_of(std::string_view frame) {
  if (frame.size() < kFrameHeaderBytes) return pb::FRAME_KIND_UNSPECIFIED;
  const auto header = read_number<std::uint32_t>(frame, 0);
  const auto kind = static_cast<int>(header & 0xff);
  const bool whole = header >> 8 == frame.size() - kFrameHeaderBytes;
  return whole && pb::FrameKind_IsValid(kind) ? static_cast<pb::FrameKind>(kind) : pb::FRAME_KIND_UNSPECIFIED;
}

std::optional<Hello> parse_hello(std::string_view frame) {
  if (frame.size() != kFrameHeaderBytes + contract::kHelloBytes) return std::nullopt;
  const std::string_view body = frame.substr(kFrameHeaderBytes);
  const std::string_view padded_name = body.substr(kNameOffset, contract::kNameBytes);
  return Hello{
      .version = bytes_of(body)[0],
      .suite = bytes_of(body)[1],
      .session = read_number<std::uint32_t>(body, 2),
      .key_id = body.substr(kKeyIdOffset, contract::kKeyIdBytes),
      .name = padded_name.substr(0, padded_name.find('\0')),
      .prefix = body.substr(0, kNoiseOffset),
      .noise = body.substr(kNoiseOffset),
  };
}

std::optional<SealedHeader> parse_sealed(std::string_view frame) {
  std::uint32_t messages = 0;
  std::size_t offset = kSealedHeaderBytes;
  for (; offset + kSizeBytes <= frame.size(); ++messages) {
    offset += kSizeBytes + read_number<std::uint32_t>(frame, offset);
  }
  if (messages == 0 || offset != frame.size()) return std::nullopt;
  return SealedHeader{read_number<std::uint32_t>(frame, 4), read_number<std::uint32_t>(frame, 8), messages};
}

void append_frame_header(std::string& out, pb::FrameKind kind, std::size_t body_bytes) {
  append_number(out, static_cast<std::uint32_t>(body_bytes << 8 | kind));
}

std::string notice_frame(std::uint32_t session, pb::Reason reason, std::uint32_t retry_after_ms) {
  pb::Notice notice;
  notice.set_session(session);
  notice.set_reason(reason);
  notice.set_retry_after_ms(retry_after_ms);
  std::string frame;
  append_frame_header(frame, pb::FRAME_KIND_NOTICE, notice.ByteSizeLong());
  return frame + notice.SerializeAsString();
}

AssociatedData associated_data(pb::FrameKind kind, Sender sender, std::uint32_t session) {
  AssociatedData ad{contract::kProtocolVersion, static_cast<std::uint8_t>(kind),
                    static_cast<std::uint8_t>(sender)};
  write_number(ad.data() + 4, session);
  return ad;
}

}  // namespace edgeseal
