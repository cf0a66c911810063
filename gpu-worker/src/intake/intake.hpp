// Decides what becomes of each opened message: logged, refused, or known already.
#pragma once

#include "intake/marks.hpp"
#include "intake/permits.hpp"
#include "sessions/session.hpp"
#include "store/events.hpp"
#include "store/retained.hpp"

namespace edgeseal {

struct Intake {
  Context& context;
  const Roles& roles;
  RetainedMessages& retained;
  Transaction& transaction;
  LogWriter& log;
  Marks& marks;
  Permits& permits;
  Events& events;

  // Adds the receipt to what the session will say once the commit has succeeded. Returns a reason
  // only if the client broke the protocol, which ends its session.
  pb::Reason take(Session& session, std::string_view plaintext);

  // Reused, so that a message costs few allocations.
  struct Scratch {
    pb::Publish publish;
    pb::Content sent;
    pb::Record record;
  } scratch{};

 private:
  pb::Reason check(Client& client);
  pb::Reason accept(Client& client);
};

}  // namespace edgeseal
