// One frame from a client, down to the jobs that an engine would be given.
#include "contract/constants.hpp"
#include "sessions/lanes.hpp"
#include "stand_ins.hpp"

void edgeseal::fuzz::run(std::string_view input) {
  const bool whole = kind_of(input) != pb::FRAME_KIND_UNSPECIFIED;
  require(!whole || kind_of(input.substr(0, input.size() - 1)) == pb::FRAME_KIND_UNSPECIFIED,
          "a frame that is cut short has no kind");

  if (const auto hello = parse_hello(input)) {
    require(std::string(hello->prefix).append(hello->noise) == input.substr(kFrameHeaderBytes),
            "the handshake covers every byte of a hello");
    require(hello->name.size() <= contract::kNameBytes && hello->name.find('\0') == std::string_view::npos,
            "a name ends at its padding");
  }

  auto header = parse_sealed(input);
  if (!header) return;
  header->counter = 0;
  InLane lane({es_suite_at(0), {}, {}});
  require(lane.accept(std::string(input), *header, 0) == pb::REASON_UNSPECIFIED, "the next frame is taken");
  Batch batch;
  while (lane.waiting() > 0) lane.add_next_to(batch);
  std::string again(input.substr(0, kSealedHeaderBytes));
  for (std::size_t i = 0; i < batch.size(); ++i) {
    append_number(again, batch[i].input_size);
    again += text_of(batch[i].input, batch[i].input_size);
  }
  require(again == input && lane.waiting_bytes() == 0, "the jobs are exactly the frame's messages");
}
