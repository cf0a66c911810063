// Counts what becomes of the console's messages in one partition.
#pragma once

#include <vector>

#include "context.hpp"
#include "store/transaction.hpp"

namespace edgeseal {

enum class Fate { delivered, expired, dropped };

class Reports {
 public:
  struct Report {
    pb::DeliveryReport counts;
    std::uint64_t waiting = 0;
    bool changed = false;
  };
  // Stays valid while any delivery of its message is waiting.
  using Entry = TextMap<Report>::value_type;

  Reports(Context& context, Transaction& transaction) : context_(context), transaction_(transaction) {}

  void load(store::Caller& caller, std::function<void()> then);
  Entry* find(std::string_view message_id);
  // Once the inboxes are loaded: what was waiting only in the last owner's memory is gone.
  void write_off_the_rest();

  Entry& matched(const std::string& message_id, std::size_t subscriptions);
  void count(Entry& entry, Fate fate);
  void flush();
  void forget_old();

 private:
  void touch(Entry& entry);

  Context& context_;
  Transaction& transaction_;
  TextMap<Report> reports_;
  std::vector<Entry*> changed_;
};

}  // namespace edgeseal
