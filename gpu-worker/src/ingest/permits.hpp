// Lets the receiver of a request answer it once, whatever its role. A permit is its expiry and a MAC,
// so nothing is stored until it is spent.
#pragma once

#include "context.hpp"
#include "store/transaction.hpp"

namespace edgeseal {

class Permits {
 public:
  Permits(Context& context, Transaction& transaction) : context_(context), transaction_(transaction) {}

  void load(store::Caller& caller, std::function<void()> then);
  [[nodiscard]] std::string issue(std::string_view client_id, std::string_view request_id,
                                  std::uint64_t expires_at_ms) const;
  // Why the client may not publish to `topic` with this permit: REASON_UNSPECIFIED if it now has.
  pb::Reason spend(const std::string& permit, std::string_view client_id, std::string_view topic);
  void forget_expired();

 private:
  Context& context_;
  Transaction& transaction_;
  TextMap<std::uint64_t> spent_until_ms_;
};

}  // namespace edgeseal
