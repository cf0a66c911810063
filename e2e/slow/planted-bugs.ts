// Bugs that the simulator must find. Each replaces some text in a file under gpu-worker/src.
export const BUGS = [
  {
    bug: "a refused commit is taken as made",
    file: "store/transaction.cpp",
    sound: "if (!answer.accepted)",
    planted: "if (false)",
  },
  {
    bug: "a load does not read how far the streams have come in the log",
    file: "ingest/streams.cpp",
    sound: "if (!marked_) return then();",
    planted: "return then();",
  },
  {
    bug: "a delivery is sent before its position is on disk",
    file: "delivery/dispatcher.cpp",
    sound: "starved || !on_disk ||",
    planted: "starved || (!on_disk && false) ||",
  },
  {
    bug: "a load ignores the plan",
    file: "delivery/collector.cpp",
    sound: "plan_broke_off_ |= !was_taken && !sound && !damaged;",
    planted: "plan_broke_off_ |= !was_taken;",
  },
  {
    bug: "a log is trimmed before other partitions have routed it",
    file: "core/retention.cpp",
    sound: "through = {std::min(through.time_ms,",
    planted: "if (other == partition) through = {std::min(through.time_ms,",
  },
  {
    bug: "the budget ignores Redis's memory limit",
    file: "store/budget.cpp",
    sound: "return node.limit_bytes == 0 ? Budget::kUnlimited",
    planted: "return true ? Budget::kUnlimited",
  },
  {
    bug: "the wall clock orders retained messages",
    file: "retained/writer.cpp",
    sound: "transaction_.append(*logged, not_before_ms)",
    planted: "transaction_.append(*logged)",
  },
  {
    bug: "a record that does not open is taken as absent",
    file: "store/values.cpp",
    sound: "return Found::unreadable;",
    planted: "return Found::absent;",
  },
  {
    bug: "a lease lapses only by Redis's clock",
    file: "core/leases.cpp",
    sound: "view.lease.starts_with(worker_) || stalled",
    planted: "view.lease.starts_with(worker_)",
  },
];
