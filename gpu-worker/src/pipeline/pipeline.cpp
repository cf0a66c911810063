#include "pipeline/pipeline.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "ops/log.hpp"
#include "store/leases.hpp"
#include "store/preflight.hpp"

namespace edgeseal {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::uint64_t kTickMs = 1000;
constexpr std::uint64_t kUnsettledTickMs = 200;
constexpr std::uint64_t kTicksPerWedgeCheck = 5;
constexpr std::uint64_t kRateLimitedWaitMs = 10;
constexpr std::uint64_t kLeastBatchBytes = 32 * Settings::kKiB;
// Beyond this, data stays in Redis, and from there the gateways' windows push back.
constexpr std::size_t kUnopenedBytes = 128 * Settings::kMiB;

// The share of --linger that the last tick's load deserves. Waiting slows a sender that awaits each receipt,
// so it takes a crowd, or fewer with full windows. One client's flood must not make the others wait.
double busyness(std::size_t senders, std::size_t messages) {
  const auto share_of = [&](double busy_senders, double busy_messages) {
    return std::min(
        {1.0, static_cast<double>(senders) / busy_senders, static_cast<double>(messages) / busy_messages});
  };
  return std::max(share_of(1000, 4000), share_of(50, 40000));
}

void read_clock(Now& now) {
  const auto in_ms = [](auto time) {
    return std::chrono::duration_cast<milliseconds>(time.time_since_epoch()).count();
  };
  now.wall_ms = in_ms(std::chrono::system_clock::now());
  now.steady_ms = in_ms(steady_clock::now());
}

std::vector<PartitionKeys> connect(Context& context, redis::Topology& topology, redis::Client& redis) {
  topology.refresh();
  check_redis_settings(context.settings, topology, redis);
  std::vector<PartitionKeys> keys;
  for (std::uint32_t count = agree_on_format(context, redis); keys.size() < count;) {
    keys.push_back({static_cast<std::uint32_t>(keys.size())});
  }
  return keys;
}

}  // namespace

Pipeline::Pipeline(Context& context, engine::Engine& engine, redis::Topology& topology, std::string worker)
    : context_(context),
      engine_(engine),
      topology_(topology),
      worker_(std::move(worker)),
      keys_(connect(context, topology, redis_)) {}

void Pipeline::step() {
  ++steps_;
  read_clock(context_.now);
  if (context_.now.steady_ms >= tick_due_ms_) tick();
  if (opened_bytes_ + router_.posted_bytes >= room_.bytes) make_room();
  gather();
  open_and_admit();
  commit(all(), std::exchange(ticked_, false), context_.settings.lease_ms);
  read_clock(context_.now);
  for (const auto& [number, partition] : partitions_) {
    for (const LogEntry& entry : partition->committed()) router_.take_own(number, entry);
  }
  if (steady_clock::now() >= gathered_at_ + linger_) arm();
  seal_and_send();
}

void Pipeline::arm() {
  taking_data_ = census().unopened_bytes < kUnopenedBytes;
  std::vector<redis::StreamRead> reads;
  for (const auto& [number, partition] : partitions_) partition->add_reads(reads, taking_data_);
  if (room_.for_inboxes) router_.add_reads(reads);
  watcher_.arm(reads);
}

void Pipeline::gather() {
  Partition::Work work = ticked_ ? Partition::Work::now : Partition::Work::none;
  for (const auto& [number, partition] : partitions_) work = std::max(work, partition->work());
  std::this_thread::sleep_until(gathered_at_ + linger_);
  arm();

  std::uint64_t wait_ms = tick_due_ms_ - std::min(tick_due_ms_, context_.now.steady_ms);
  if (work != Partition::Work::none)
    wait_ms = std::min(wait_ms, work == Partition::Work::now ? 0 : kRateLimitedWaitMs);
  const std::vector<redis::StreamNews> arrivals = watcher_.wait(milliseconds(wait_ms));
  if (!arrivals.empty()) gathered_at_ = steady_clock::now();
  read_clock(context_.now);

  bool roles_changed = false;
  for (const redis::StreamNews& news : arrivals) {
    if (news.read.key == keys_[news.read.partition].log) continue;
    Partition& partition = *partitions_.at(news.read.partition);
    partition.take(news, redis_, gateways_);
    roles_changed |= std::exchange(partition.roles_hinted, false);
  }
  if (roles_changed) {
    for (const auto& [number, partition] : partitions_) partition->roles_changed();
  }
  await_replication(arrivals);
  for (const redis::StreamNews& news : arrivals) {
    if (news.read.key == keys_[news.read.partition].log) router_.take(news, room_.bytes);
  }
}

// Another worker's log entry can be read before the replicas have it. If a failover then took it back,
// its sender would send it again, and it would be delivered twice.
void Pipeline::await_replication(const std::vector<redis::StreamNews>& arrivals) {
  std::vector<redis::Command> touches;
  for (const redis::StreamNews& news : arrivals) {
    const PartitionKeys& keys = keys_[news.read.partition];
    if (news.read.key != keys.log || !redis_.has_replicas(keys.log)) continue;
    touches.push_back(redis::Command::script(contract::scripts::kTouch, keys.state, 1).add(keys.state));
  }
  if (touches.empty()) return;
  redis_.run(std::move(touches));
  redis_.await_replicas();
}

void Pipeline::open_and_admit() {
  const std::vector<Partition*> partitions = all();
  batch_.clear();
  // Each message may be stored in its log, and again in every partition's inboxes.
  const std::uint64_t most_bytes = std::clamp<std::uint64_t>(room_.bytes / (partitions.size() + 1),
                                                             kLeastBatchBytes, Partition::kBatchBytes);
  for (Partition* partition : partitions) partition->add_to_open(batch_, most_bytes);
  batch_.run(engine_, engine::Direction::open);
  opened_since_tick_ += batch_.size();
  opened_bytes_ += batch_.bytes();
  for (Partition* partition : partitions) partition->admit(batch_, redis_);
}

void Pipeline::commit(const std::vector<Partition*>& partitions, bool everything, std::uint64_t lease_ms) {
  std::vector<redis::Command> commits;
  for (Partition* partition : partitions) {
    if (auto command = partition->take_commit(everything, lease_ms)) commits.push_back(std::move(*command));
  }
  run_commits(std::move(commits));
}

void Pipeline::run_commits(std::vector<redis::Command> commits) {
  if (commits.empty()) return;
  for (const redis::Reply& accepted : redis_.run(std::move(commits))) {
    if (accepted.integer() != 1)
      throw redis::Error("a partition was taken over, or its data was rolled back");
  }
  redis_.await_replicas();
}

void Pipeline::seal_and_send() {
  batch_.clear();
  for (Partition* partition : all()) partition->add_to_seal(batch_, redis_);
  batch_.run(engine_, engine::Direction::seal);
  gateways_.send();
}

void Pipeline::tick() {
  ticked_ = true;
  if (++ticks_ % kTicksPerWedgeCheck == 0) restart_wedged_partitions();
  share_partitions();
  read_clock(context_.now);
  redis_.count_replicas();

  make_room();

  const Census counted = census();
  const double load = busyness(counted.active_sessions, std::exchange(opened_since_tick_, 0));
  linger_ = std::chrono::microseconds(
      static_cast<std::int64_t>(load * 1000 * static_cast<double>(context_.settings.linger_ms)));
  report(counted);

  gateways_.probe(owned());
  for (const auto& [number, partition] : partitions_) partition->tick(!taking_data_);
  commons_.retained.clean([&](std::uint32_t number) {
    const auto found = partitions_.find(number);
    return found == partitions_.end() ? nullptr : &found->second->transaction;
  });
  const std::uint64_t interval_ms =
      std::min({kTickMs, context_.settings.lease_ms / 4, context_.settings.heartbeat_ms / 2});
  tick_due_ms_ = context_.now.steady_ms + (settled_ ? interval_ms : std::min(interval_ms, kUnsettledTickMs));
}

void Pipeline::make_room() {
  const std::vector<std::uint32_t> numbers = owned();
  room_ = retention_.enforce(topology_, redis_, numbers);
  opened_bytes_ = router_.posted_bytes = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    Partition& partition = *partitions_.at(numbers[i]);
    partition.full = room_.full[i];
    // Only its clients can make room now, so they must not wait for it to catch up.
    if (!room_.for_inboxes) partition.catch_up_to.clear();
  }
  context_.metrics.partitions_full.Set(
      static_cast<double>(std::count(room_.full.begin(), room_.full.end(), true)));
}

void Pipeline::share_partitions() {
  Rebalance outcome = rebalance(context_, redis_, worker_, keys_, owned());
  settled_ = outcome.settled;
  if (!outcome.acquired.empty()) adopt(outcome.acquired);
  if (outcome.surplus == 0) return;

  std::vector<Partition*> surplus = all();
  surplus.erase(surplus.begin(), surplus.end() - static_cast<std::ptrdiff_t>(outcome.surplus));
  commit(surplus, true, 0);
  for (const Partition* partition : surplus) partitions_.erase(partition->keys().partition);
  log::info("handed " + std::to_string(surplus.size()) + " partitions to other workers");
}

void Pipeline::adopt(const std::vector<std::pair<std::uint32_t, Lease>>& leases) {
  std::vector<std::unique_ptr<Partition>> adopted;
  std::vector<redis::Command> discards;
  std::vector<std::uint32_t> numbers;
  for (const auto& [number, lease] : leases) {
    Partition& partition =
        *adopted.emplace_back(std::make_unique<Partition>(context_, commons_, keys_[number], lease));
    partition.discard_streams();
    discards.push_back(partition.transaction.take_commit(context_.settings.lease_ms));
    numbers.push_back(number);
  }
  run_commits(std::move(discards));

  commons_.roles.load(context_, redis_);
  for (const auto& [number, partition] : partitions_) partition->roles_changed();
  std::vector<redis::StreamId> log_ends;
  log_ends.reserve(keys_.size());
  for (const PartitionKeys& keys : keys_) log_ends.push_back(read_log_end(redis_, keys));
  for (const PartitionKeys& keys : keys_) commons_.retained.load(redis_, keys);
  for (auto& partition : adopted) {
    partition->load(redis_, keys_.size());
    partition->catch_up_to = log_ends;
    const std::uint32_t number = partition->keys().partition;
    partitions_[number] = std::move(partition);
  }
  watcher_.reset();
  gateways_.announce(numbers);
  log::info("serving " + std::to_string(partitions_.size()) + " of " + std::to_string(keys_.size()) +
            " partitions");
}

// A gateway can append an entry with the highest id there is, after which no one can append another.
void Pipeline::restart_wedged_partitions() {
  constexpr std::uint64_t kAbsurdTimeMs = std::uint64_t{1} << 53;
  std::vector<std::uint32_t> numbers;
  std::vector<redis::Command> reads;
  for (const auto& [number, partition] : partitions_) {
    const PartitionKeys& keys = partition->keys();
    numbers.push_back(number);
    reads.push_back(redis::Command::script(contract::scripts::kLastIds, keys.ingress_control, 2)
                        .add(keys.ingress_control, keys.ingress_data));
  }
  const std::vector<redis::Reply> replies = redis_.run(std::move(reads));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto time_ms = [&](std::size_t lane) {
      return redis::StreamId::parse(replies[i][lane].text()).time_ms;
    };
    if (std::max(time_ms(0), time_ms(1)) < kAbsurdTimeMs) continue;
    log::error("a gateway has wedged the ingress of partition " + std::to_string(numbers[i]) +
               ", which starts afresh");
    partitions_.erase(numbers[i]);
  }
}

void Pipeline::report(const Census& census) {
  Metrics& metrics = context_.metrics;
  metrics.describe(engine_.describe());
  metrics.partitions_owned.Set(static_cast<double>(partitions_.size()));
  metrics.sessions.Set(static_cast<double>(census.sessions));
  metrics.clients_online.Set(static_cast<double>(census.clients_online));
  metrics.backlog_open.Set(static_cast<double>(census.unopened_messages));
  metrics.backlog_deliver.Set(static_cast<double>(census.undelivered_messages));
  using contract::keys::kWorkerStatus;
  redis_.run(redis::Command(
      "SPUBLISH", kWorkerStatus,
      context_.vault.seal({kWorkerStatus, ""}, metrics.status(worker_, context_.now.wall_ms))));
}

void Pipeline::leave() {
  commit(all(), true, 0);
  redis_.run(redis::Command("ZREM", contract::keys::kWorkers, worker_));
}

std::vector<Partition*> Pipeline::all() const {
  std::vector<Partition*> partitions;
  partitions.reserve(partitions_.size());
  for (const auto& [number, partition] : partitions_) partitions.push_back(partition.get());
  // A full batch or a full window leaves out those that come last, so each comes first in turn.
  const std::size_t first = partitions.empty() ? 0 : steps_ % partitions.size();
  std::rotate(partitions.begin(), partitions.begin() + static_cast<std::ptrdiff_t>(first), partitions.end());
  return partitions;
}

std::vector<std::uint32_t> Pipeline::owned() const {
  std::vector<std::uint32_t> numbers;
  numbers.reserve(partitions_.size());
  for (const auto& [number, partition] : partitions_) numbers.push_back(number);
  return numbers;
}

Census Pipeline::census() const {
  Census census;
  for (const auto& [number, partition] : partitions_) partition->count(census);
  return census;
}

}  // namespace edgeseal
