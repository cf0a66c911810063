#include "compress.hpp"

#include <zstd.h>

#include <memory>
#include <stdexcept>

namespace edgeseal::archive {
namespace {

constexpr std::size_t kOwnBlockBytes = 1024;
// Far above the largest chunk, which is full before it takes a last message of at most a frame.
constexpr unsigned long long kMostBytes = 64 << 20;

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw std::runtime_error(std::string("zstd: ") + ZSTD_getErrorName(result));
  return result;
}

}  // namespace

std::string compress(std::initializer_list<std::string_view> parts) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::size_t left = 0;
  std::size_t room = 0;
  for (const std::string_view part : parts) {
    left += part.size();
    room += ZSTD_compressBound(part.size());
  }
  checked(ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_only));
  checked(ZSTD_CCtx_setPledgedSrcSize(context.get(), left));
  std::string frame(room, '\0');
  ZSTD_outBuffer out{frame.data(), frame.size(), 0};
  for (const std::string_view part : parts) {
    ZSTD_inBuffer in{part.data(), part.size(), 0};
    left -= part.size();
    const ZSTD_EndDirective between = part.size() >= kOwnBlockBytes ? ZSTD_e_flush : ZSTD_e_continue;
    const bool unwritten =
        checked(ZSTD_compressStream2(context.get(), &out, &in, left == 0 ? ZSTD_e_end : between)) != 0;
    if (in.pos != in.size || (left == 0 && unwritten))
      throw std::runtime_error("zstd: no room for the frame");
    if (left == 0) break;
  }
  frame.resize(out.pos);
  frame.shrink_to_fit();
  return frame;
}

std::string decompress(std::string_view frame) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kMostBytes) throw std::runtime_error("stored data is not a zstd frame of a possible size");
  std::string bytes(size, '\0');
  checked(ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size()));
  return bytes;
}

}  // namespace edgeseal::archive
