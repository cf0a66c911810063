// Follows every log, and posts each record to the matching subscriptions of this worker's partitions.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "pipeline/partition.hpp"

namespace edgeseal {

using Partitions = std::map<std::uint32_t, std::unique_ptr<Partition>>;

class Router {
 public:
  Router(Context& context, Commons& commons, const std::vector<PartitionKeys>& keys,
         const Partitions& partitions)
      : context_(context), commons_(commons), keys_(keys), partitions_(partitions) {}

  // This worker's own logs are read back only while one of its partitions is behind on them.
  void add_reads(std::vector<redis::StreamRead>& reads) const;
  // Stops once `posted_bytes` has reached `room_bytes`. The rest is read again later.
  void take(const redis::StreamNews& news, std::uint64_t room_bytes);
  void take_own(std::uint32_t log, const LogEntry& entry);

  // What routing may have added to Redis since the caller last reset this.
  std::uint64_t posted_bytes = 0;

 private:
  // The last entry that every partition here has matched.
  [[nodiscard]] redis::StreamId position(std::uint32_t log) const;
  void route(std::uint32_t log, redis::StreamId id, const std::vector<LoggedPtr>& records);

  Context& context_;
  Commons& commons_;
  const std::vector<PartitionKeys>& keys_;
  const Partitions& partitions_;
  std::vector<Subscription*> matches_;
};

}  // namespace edgeseal
