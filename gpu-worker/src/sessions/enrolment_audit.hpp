// The audit trail's entries for enrolments, which only the worker sees.
#pragma once

#include <string>
#include <utility>

#include "context.hpp"
#include "contract/messages.hpp"

namespace edgeseal {

// Each makes the field and the value for an outbox. The first says that this client has used its invite, and
// the second that its group has made it.
std::pair<std::string, std::string> seal_enrolment(Context& context, std::string_view outbox,
                                                   const std::string& client);
std::pair<std::string, std::string> seal_group_enrolment(Context& context, std::string_view outbox,
                                                         const pb::ClientRecord& client);

}  // namespace edgeseal
