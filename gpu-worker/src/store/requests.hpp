// All that the core can ask of the store. redis/ answers these for the worker, and a model answers them in
// the simulator. test/store/ holds both to the same behaviour.
//
// A node runs each request atomically, and answers in the order in which it ran them. That is the order
// given, unless one had to be sent again. An answer comes only once what the request wrote, and what it read
// of a partition, is on the node's disk and its replicas. After a failure a write may or may not have
// happened. A store that is not a cluster runs consecutive commits of one step as one, though each is
// accepted or refused alone.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "store/log_position.hpp"

namespace edgeseal::store {

using Fields = std::vector<std::pair<std::string, std::string>>;

// Takes a partition whose lease is free, or is this worker's own from before.
struct Acquire {
  std::uint32_t partition;
  std::string worker;
  std::string token;  // begins with `worker`
  std::uint64_t lease_ms;
  // Takes it from another worker too, if that one has not got past this number of commits.
  std::optional<std::uint64_t> stalled_at;
  // Of the master key that the worker seals under, in hexadecimal. A rotation bars the earlier ones.
  std::string key_id = "none";
  struct Answer {
    std::optional<std::uint64_t> commits;  // nothing if the lease is another's
  };
};

// One partition's writes, which may also renew its lease. Refused whole unless `token` was the last to
// acquire the partition and `commits` is the number made so far.
struct Commit {
  struct Entry {
    LogPosition id;
    std::string value;
  };
  struct Hash {
    std::string_view key;
    Fields puts;
    std::vector<std::string> erasures;
  };
  struct Trim {
    std::string_view key;
    std::optional<LogPosition> through;  // nothing removes the stream itself
  };

  std::uint32_t partition;
  std::string token;
  std::uint64_t commits;
  std::optional<std::uint64_t> lease_ms;  // zero gives the lease up, and nothing leaves it as it is
  std::vector<Entry> log{};
  std::vector<Hash> hashes{};
  std::vector<Trim> trims{};
  struct Answer {
    bool accepted;
  };
};

// Replaces a client's record if it is still `before`, and appends `change` to the partition's changes.
struct SwapClient {
  std::uint32_t partition;
  std::string name;
  std::string before;
  std::string after;
  std::string change;
  // If the field is not empty, this goes into the partition's audit outbox.
  std::string audit_field{};
  std::string audit{};
  struct Answer {
    bool swapped;
  };
};

// Counts a client's name against a group's limit, once, if the group is still `sealed`. A full node fails it.
struct TakeSeat {
  std::string group;
  std::string sealed;
  std::string group_id;  // in hexadecimal
  std::uint64_t seats;
  std::string client;
  enum class Outcome { seated, full, changed };
  struct Answer {
    Outcome outcome;
  };
};

// Removes a log's oldest entries while they are too old or the log is too large, a bounded amount at a time.
struct TrimLog {
  std::uint32_t partition;
  // An entry stays if its time or its sequence is later. A log that was rolled back uses sequences again.
  LogPosition through;
  std::uint64_t oldest_ms;
  std::uint64_t keep_bytes;
  struct Answer {
    std::uint64_t bytes;
    bool more;
  };
};

struct Get {
  std::string_view key;
  std::vector<std::string> fields;
  struct Answer {
    std::vector<std::string> values;  // one for each field; empty if it is absent
  };
};

struct Exists {
  std::string_view key;
  std::vector<std::string> fields;
  struct Answer {
    std::vector<bool> found;
  };
};

// Removes one or more fields of a hash that belongs to no partition.
struct Erase {
  std::string_view key;
  std::vector<std::string> fields;
  struct Answer {};
};

// A page of a hash. A field that is there from the first page to the last comes at least once.
struct Scan {
  std::string_view key;
  std::string cursor;  // empty for the first page
  std::uint64_t count;
  struct Answer {
    std::string cursor;  // empty after the last page
    Fields fields;
  };
};

// The first `count` entries of a log that have the id `from` or a later one.
struct ReadLog {
  std::uint32_t partition;
  LogPosition from;
  std::uint64_t count;
  struct Answer {
    std::vector<Commit::Entry> entries;
  };
};

// The last id that each of a partition's streams has used, which it keeps when that entry is gone.
struct LastIds {
  std::vector<std::string_view> keys;
  struct Answer {
    std::vector<LogPosition> ids;
  };
};

// What every worker needs to know of every partition.
struct Survey {
  std::uint32_t partition;
  struct Answer {
    std::string node;
    std::string lease;  // its holder's token
    std::uint64_t commits = 0;
    std::uint64_t log_bytes = 0;
    LogPosition trimmed;
    std::string head;
    std::string routed;
    std::string marked;
    Fields holds;
  };
};

// The memory of the node that holds a partition.
struct Measure {
  std::uint32_t partition;
  struct Answer {
    std::uint64_t used_bytes;
    std::uint64_t limit_bytes;  // zero is no limit
  };
};

// Lists this worker as alive for `lease_ms`. With zero it is left off the list.
struct RollCall {
  std::string worker;
  std::uint64_t lease_ms;
  struct Answer {
    Fields workers;  // each one's id, and a text that changes whenever it calls
  };
};

// Records the format, unless one is there.
struct CreateFormat {
  std::uint64_t version;
  std::uint64_t partitions;
  std::string sealed;
  struct Answer {};
};

// To gateways, or to the console. Only these keep their order among themselves and wait for no disk. The
// answer does not wake the core, but comes with its next step.
struct Publish {
  std::string channel;
  std::string message;
  struct Answer {
    std::uint64_t listeners;
  };
};

struct Failure {
  std::string cause;
};

template <class... Kinds>
struct KindsOf {
  using Request = std::variant<Kinds...>;
  using Answer = std::variant<Failure, typename Kinds::Answer...>;
};
using Kinds = KindsOf<Acquire, Commit, SwapClient, TakeSeat, TrimLog, Get, Exists, Erase, Scan, ReadLog,
                      LastIds, Survey, Measure, RollCall, CreateFormat, Publish>;
using Request = Kinds::Request;
using Answer = Kinds::Answer;

// The key or channel that decides which node a request goes to.
std::string_view key_of(const Request& request);

struct Call {
  std::uint64_t id;
  Request request;
};

struct Response {
  std::uint64_t id;
  Answer answer;
};

// A standing wish for a stream's next entries.
struct StreamRead {
  std::string_view key;
  std::uint32_t partition;
  LogPosition after;
  // A stream that is removed and made again may reuse ids. Reads from before that have another generation.
  std::uint64_t generation = 0;
  bool operator==(const StreamRead&) const = default;
};

struct StreamEntry {
  LogPosition id;
  std::string_view value;
};

// A log's entries come only once they are on the replicas.
struct StreamNews {
  StreamRead read;
  std::vector<StreamEntry> entries;
  std::shared_ptr<const void> storage;  // what the entries point into
};

}  // namespace edgeseal::store
