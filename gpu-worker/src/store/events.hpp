// What the worker says about a partition's clients under $events. Counts are summed between flushes.
#pragma once

#include <map>
#include <set>

#include "store/transaction.hpp"

namespace edgeseal {

class Events {
 public:
  Events(Context& context, Transaction& transaction) : context_(context), transaction_(transaction) {}

  void presence(const std::string& client, bool online);
  void refused(const std::string& client, pb::Reason reason);
  void expired(const std::string& client, const std::string& filter, std::uint64_t count);
  void overflowed(const std::string& client, const std::string& filter, std::uint64_t count);
  // Is logged at once, since the commit that moves the stream past the gap leaves no other trace of it.
  void skipped(const std::string& client, std::string_view stream, std::uint64_t first, std::uint64_t last);
  void quarantined(const std::string& client);
  // Logs any message as the worker's own.
  void append(pb::Content content);

  // While the log is full neither is called, and what waits here stays bounded.
  void flush_changes();
  void flush_counts();

 private:
  void publish(const std::string& client, std::string_view event, std::string json);

  struct Subject {
    std::string client;
    std::string_view event;
    std::string_view detail_name;
    std::string detail;
    auto operator<=>(const Subject&) const = default;
  };

  Context& context_;
  Transaction& transaction_;
  const std::string stream_ = crypto::random_bytes(contract::kStreamBytes);
  std::uint64_t number_ = 0;
  std::map<std::string, bool> presence_;
  std::map<Subject, std::uint64_t> counts_;
  std::set<std::string> quarantined_;
};

}  // namespace edgeseal
