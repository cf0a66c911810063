#include "contract/control.hpp"

namespace edgeseal {

std::vector<std::string> split_control(const pb::WorkerControl& control, std::size_t max_bytes) {
  using Field = pb::WorkerControl;
  std::vector<std::string> parts;
  // Two encodings joined are the encoding of one message with the fields of both.
  const auto add_encoded = [&](const std::string& piece) {
    if (parts.empty() || parts.back().size() + piece.size() > max_bytes) parts.emplace_back();
    parts.back() += piece;
  };
  const auto add = [&](int field, const Message& message) {
    std::string piece;
    append_field(piece, field, message.SerializeAsString());
    add_encoded(piece);
  };

  if (control.has_ready()) add(Field::kReadyFieldNumber, control.ready());
  for (const pb::Receipt& receipt : control.receipts()) {
    // One refusal to a receipt, which stops there: further on, it would pass a later refusal off as stored.
    pb::Receipt part;
    part.set_stream(receipt.stream());
    for (const pb::Refusal& refusal : receipt.refusals()) {
      if (part.refusals_size() > 0) add(Field::kReceiptsFieldNumber, part);
      part.clear_refusals();
      *part.add_refusals() = refusal;
      part.set_through(refusal.last());
    }
    part.set_through(receipt.through());
    add(Field::kReceiptsFieldNumber, part);
  }
  for (const pb::Subscribed& subscribed : control.subscribed())
    add(Field::kSubscribedFieldNumber, subscribed);
  for (const pb::Loss& loss : control.losses()) add(Field::kLossesFieldNumber, loss);
  for (const pb::Ended& ended : control.ended()) add(Field::kEndedFieldNumber, ended);
  if (control.has_heartbeat()) add(Field::kHeartbeatFieldNumber, control.heartbeat());
  if (control.close() != pb::REASON_UNSPECIFIED) {
    pb::WorkerControl closing;
    closing.set_close(control.close());
    add_encoded(closing.SerializeAsString());
  }
  return parts;
}

}  // namespace edgeseal
