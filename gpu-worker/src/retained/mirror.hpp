// Keeps the table of retained messages equal to what the store holds. It reads every partition's once, in the
// background, and from then on follows the logs. So taking a partition over reads none of them.
#pragma once

#include <optional>
#include <vector>

#include "retained/table.hpp"
#include "store/monitor.hpp"

namespace edgeseal {

class RetainedMirror {
 public:
  RetainedMirror(Context& context, Monitor& monitor)
      : table(context), context_(context), monitor_(monitor), logs_(context.partitions) {}

  // For a partition whose survey has just been answered.
  void surveyed(std::uint32_t partition);
  // Reads a partition's stored values again, while the table stays in use.
  void rescan(std::uint32_t partition);
  void take_stored(std::uint32_t partition, std::string_view field, std::string_view sealed);

  // The last entry of a log that the table has learned from. Nothing until the log's end is known.
  [[nodiscard]] std::optional<LogPosition> followed(std::uint32_t log) const { return logs_[log].followed; }
  void follow(std::uint32_t log, const LogEntry& entry);

  // Every partition has been read, or cannot be reached.
  [[nodiscard]] bool loaded() const;
  // It is loaded, and holds all that this partition has stored up to `head`.
  [[nodiscard]] bool covers(std::uint32_t partition, LogPosition head) const;
  // Nothing older than the last survey can turn up any more.
  [[nodiscard]] bool current() const;

  RetainedTable table;

 private:
  struct Log {
    std::optional<LogPosition> followed;
    bool scanning = false;
    bool scan_due = true;
    bool read = false;
    bool given_up = false;
  };

  void scan(std::uint32_t partition);
  void start_again();

  Context& context_;
  Monitor& monitor_;
  store::Caller caller_{context_.calls};
  std::vector<Log> logs_;
};

}  // namespace edgeseal
