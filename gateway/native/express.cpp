#include "express.hpp"

#include <algorithm>

#include "contract.hpp"
#include "events.hpp"
#include "relay.hpp"

namespace edgeseal::gateway {
namespace {

using contract::kFrameHeaderBytes;
using contract::kSealedHeaderBytes;

// A lane that has once been larger gives its memory back.
constexpr std::size_t kKeptLaneBytes = std::size_t{64} * 1024;

static_assert(Express::kMostUnchargedBytes <= contract::kControlFrameBytes,
              "a control frame that is too large must reach JavaScript, to be refused");

// Takes the first frame off `message`. Gives nothing if it is cut short.
std::string_view take_frame(std::string_view& message) {
  if (message.size() < kFrameHeaderBytes) return {};
  const auto byte = [&](std::size_t index) -> std::size_t {
    return static_cast<std::uint8_t>(message[index]);
  };
  const std::size_t size = kFrameHeaderBytes + (byte(1) | byte(2) << 8 | byte(3) << 16);
  if (size > message.size()) return {};
  const std::string_view frame = message.substr(0, size);
  message.remove_prefix(size);
  return frame;
}

struct Tally {
  std::size_t frames = 0;
  std::size_t bytes = 0;
  [[nodiscard]] std::size_t packed_bytes() const { return bytes + frames * kRelayedOverheadBytes; }
};

}  // namespace

void Express::set_room(std::span<const std::int32_t> room) {
  lanes_.resize(room.size());
  for (std::size_t lane = 0; lane < room.size(); ++lane) lanes_[lane].room = std::max(room[lane], 0);
}

std::size_t Express::pack(std::uint32_t connection, Pass& pass, std::string_view message) {
  if (!pass.partition || *pass.partition >= lanes_.size() / 2 || message.empty()) return 0;
  Lane& control_lane = lanes_[std::size_t{2} * *pass.partition];
  Lane& data_lane = lanes_[std::size_t{2} * *pass.partition + 1];

  Tally control;
  Tally data;
  for (std::string_view rest = message; !rest.empty();) {
    const std::string_view frame = take_frame(rest);
    if (frame.size() <= kSealedHeaderBytes) return 0;
    if (frame[0] != contract::kDataKind && frame[0] != contract::kControlKind) return 0;
    Tally& tally = frame[0] == contract::kDataKind ? data : control;
    ++tally.frames;
    tally.bytes += frame.size();
  }
  if (pass.control_frames + control.frames > kMostUnchargedFrames ||
      pass.control_bytes + control.bytes > kMostUnchargedBytes ||
      control.packed_bytes() > control_lane.room || data.packed_bytes() > data_lane.room) {
    return 0;
  }

  pass.control_frames += control.frames;
  pass.control_bytes += control.bytes;
  control_lane.room -= control.packed_bytes();
  data_lane.room -= data.packed_bytes();
  while (!message.empty()) {
    const std::string_view frame = take_frame(message);
    append_relayed((frame[0] == contract::kDataKind ? data_lane : control_lane).relayed, connection, frame);
  }
  return control.frames + data.frames;
}

void Express::move_to(std::string& events) {
  for (std::uint32_t lane = 0; lane < lanes_.size(); ++lane) {
    std::string& relayed = lanes_[lane].relayed;
    lanes_[lane].room = 0;
    if (relayed.empty()) continue;
    append_event(events, Event::kPacked, lane, 0, relayed);
    relayed.clear();
    if (relayed.capacity() > kKeptLaneBytes) relayed.shrink_to_fit();
  }
}

}  // namespace edgeseal::gateway
