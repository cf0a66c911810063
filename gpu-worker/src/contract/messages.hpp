// The protobuf messages, and the few things done to them by hand.
#pragma once

#include <string>
#include <string_view>

#include "edgeseal/v1/relay.pb.h"
#include "edgeseal/v1/status.pb.h"
#include "edgeseal/v1/store.pb.h"
#include "edgeseal/v1/wire.pb.h"

namespace edgeseal {

namespace pb = edgeseal::v1;
using Message = google::protobuf::MessageLite;

[[nodiscard]] inline bool parse(Message& message, std::string_view bytes) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

// False too for an entry larger than any that a gateway makes.
[[nodiscard]] bool parse_ingress(pb::IngressEntry& entry, std::string_view bytes);

// Appends a message that is already encoded as a field of another, so that it is encoded only once.
void append_field(std::string& out, int field_number, std::string_view encoded);

// "invite_used" for REASON_INVITE_USED.
std::string reason_name(pb::Reason reason);

}  // namespace edgeseal
