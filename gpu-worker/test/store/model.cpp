#include "model.hpp"

#include <algorithm>
#include <vector>

#include "store/keys.hpp"

namespace edgeseal::store {
namespace {

// The plain fields of a partition's `state` that only the scripts write.
constexpr std::string_view kOwnerField = "owner";
constexpr std::string_view kCommitField = "commit";
constexpr std::string_view kTrimmedField = "trimmed";

// What a script without `allow-oom` gets from a full node.
constexpr std::string_view kOutOfMemory = "OOM command not allowed when used memory > 'maxmemory'";

// As in trim_log.lua.
constexpr std::int64_t kTrimBudgetBytes = std::int64_t{8} * 1024 * 1024;
constexpr std::int64_t kTrimCostPerEntry = 4096;

LogPosition parse_position(const std::string& text) {
  if (text.empty()) return {};
  return {std::stoull(text), std::stoull(text.substr(text.find('-') + 1))};
}

}  // namespace

Answer Model::run(const Request& request) {
  return std::visit([this](const auto& kind) { return this->answer(kind); }, request);
}

Answer Model::answer(const Acquire& request) {
  const std::string& state = keys_of(request.partition).state;
  if (get(state, "barred").find(request.key_id) != std::string::npos) return Acquire::Answer{};
  const std::string holder = lease_holder(request.partition);
  const std::uint64_t commits = number(state, kCommitField);
  if (!holder.empty() && !holder.starts_with(request.worker) && request.stalled_at != commits)
    return Acquire::Answer{};
  leases_[request.partition] = {request.token, now_ms_ + request.lease_ms};
  put(state, kOwnerField, request.token);
  put(state, kCommitField, std::to_string(commits + 1));
  return Acquire::Answer{commits + 1};
}

Answer Model::answer(const Commit& request) {
  const PartitionKeys& keys = keys_of(request.partition);
  if (get(keys.state, kOwnerField) != request.token || number(keys.state, kCommitField) != request.commits)
    return Commit::Answer{false};

  for (const Commit::Entry& entry : request.log) {
    Stream& log = stream(keys.log);
    if (entry.id <= log.last_id) return Failure{"the id is not above the stream's last"};
    add(log, entry.id, entry.value);
    put(keys.state, kLogBytesField, std::to_string(number(keys.state, kLogBytesField) + entry.value.size()));
  }
  for (const Commit::Hash& changes : request.hashes) {
    for (const auto& [field, value] : changes.puts) put(changes.key, field, value);
    for (const std::string& field : changes.erasures) erase(changes.key, field);
  }
  for (const Commit::Trim& each : request.trims) trim(each);

  put(keys.state, kCommitField, std::to_string(request.commits + 1));
  if (request.lease_ms == 0) {
    leases_.erase(request.partition);
  } else if (request.lease_ms) {
    leases_[request.partition] = {request.token, now_ms_ + *request.lease_ms};
  }
  return Commit::Answer{true};
}

Answer Model::answer(const SwapClient& request) {
  const PartitionKeys& keys = keys_of(request.partition);
  if (get(keys.clients, request.name) != request.before) return SwapClient::Answer{false};
  if (request.after.empty()) {
    erase(keys.clients, request.name);
  } else {
    put(keys.clients, request.name, request.after);
  }
  if (!request.audit_field.empty()) put(keys.audit, request.audit_field, request.audit);
  append(keys.changes, request.change);
  return SwapClient::Answer{true};
}

Answer Model::answer(const TakeSeat& request) {
  using contract::keys::kSeats;
  using Outcome = TakeSeat::Outcome;
  if (full()) return Failure{std::string(kOutOfMemory)};
  if (get(contract::keys::kGroups, request.group) != request.sealed)
    return TakeSeat::Answer{Outcome::changed};
  const std::uint64_t taken = number(kSeats, request.group_id);
  put(kSeats, request.group_id, std::to_string(taken));
  const std::string seat = request.group_id + '/' + request.client;
  if (hash(kSeats).contains(seat)) return TakeSeat::Answer{Outcome::seated};
  if (taken >= request.seats) return TakeSeat::Answer{Outcome::full};
  put(kSeats, seat, "1");
  put(kSeats, request.group_id, std::to_string(taken + 1));
  return TakeSeat::Answer{Outcome::seated};
}

Answer Model::answer(const TrimLog& request) {
  const PartitionKeys& keys = keys_of(request.partition);
  Stream& log = stream(keys.log);
  std::uint64_t bytes = number(keys.state, kLogBytesField);
  std::int64_t budget = kTrimBudgetBytes;
  std::optional<LogPosition> trimmed;
  while (budget > 0 && !log.entries.empty()) {
    const Entry& oldest = log.entries.front();
    if (bytes <= request.keep_bytes && oldest.id.time_ms > request.oldest_ms) break;
    if (oldest.id.time_ms > request.through.time_ms || oldest.id.sequence > request.through.sequence) break;
    bytes -= oldest.value->size();
    budget -= static_cast<std::int64_t>(oldest.value->size()) + kTrimCostPerEntry;
    trimmed = oldest.id;
    remove_oldest(log);
  }
  if (trimmed) {
    put(keys.state, kLogBytesField, std::to_string(bytes));
    put(keys.state, kTrimmedField, trimmed->text());
  }
  return TrimLog::Answer{bytes, budget <= 0};
}

Answer Model::answer(const Get& request) const {
  Get::Answer found;
  for (const std::string& field : request.fields) found.values.push_back(get(request.key, field));
  return found;
}

Answer Model::answer(const Exists& request) const {
  Exists::Answer exists;
  for (const std::string& field : request.fields) exists.found.push_back(hash(request.key).contains(field));
  return exists;
}

// The cursor is the first field of the next page, behind a character that keeps it from being empty.
Answer Model::answer(const Erase& request) {
  for (const std::string& field : request.fields) erase(request.key, field);
  return Erase::Answer{};
}

Answer Model::answer(const Scan& request) const {
  const Hash& fields = hash(request.key);
  auto next = request.cursor.empty() ? fields.begin() : fields.lower_bound(request.cursor.substr(1));
  Scan::Answer page;
  for (; next != fields.end() && page.fields.size() < request.count; ++next) page.fields.emplace_back(*next);
  if (next != fields.end()) page.cursor = '@' + next->first;
  return page;
}

Answer Model::answer(const ReadLog& request) const {
  ReadLog::Answer read;
  const auto log = streams_.find(keys_of(request.partition).log);
  if (log == streams_.end()) return read;
  const std::deque<Entry>& entries = log->second.entries;
  auto next = std::ranges::lower_bound(entries, request.from, {}, &Entry::id);
  for (; next != entries.end() && read.entries.size() < request.count; ++next)
    read.entries.push_back({next->id, *next->value});
  return read;
}

Answer Model::answer(const LastIds& request) const {
  LastIds::Answer last;
  for (const std::string_view key : request.keys) {
    const auto found = streams_.find(key);
    last.ids.push_back(found == streams_.end() ? LogPosition{} : found->second.last_id);
  }
  return last;
}

Answer Model::answer(const Survey& request) {
  const PartitionKeys& keys = keys_of(request.partition);
  const Hash& holds = hash(keys.holds);
  return Survey::Answer{name_,
                        lease_holder(request.partition),
                        number(keys.state, kCommitField),
                        number(keys.state, kLogBytesField),
                        parse_position(get(keys.state, kTrimmedField)),
                        get(keys.state, kHeadField),
                        get(keys.state, kRoutedField),
                        get(keys.state, kMarkedField),
                        {holds.begin(), holds.end()}};
}

Answer Model::answer(const Measure& /*request*/) const { return Measure::Answer{used_bytes_, limit_bytes_}; }

Answer Model::answer(const RollCall& request) {
  roll_[request.worker] = now_ms_ + request.lease_ms;
  std::erase_if(roll_, [this](const auto& worker) { return worker.second <= now_ms_; });
  RollCall::Answer living;
  for (const auto& [worker, until_ms] : roll_) living.workers.emplace_back(worker, std::to_string(until_ms));
  return living;
}

Answer Model::answer(const CreateFormat& request) {
  using contract::keys::kFormat;
  if (full()) return Failure{std::string(kOutOfMemory)};
  if (hash(kFormat).empty()) {
    put(kFormat, "version", std::to_string(request.version));
    put(kFormat, "partitions", std::to_string(request.partitions));
    put(kFormat, "sealed", request.sealed);
  }
  return CreateFormat::Answer{};
}

Answer Model::answer(const Publish& /*request*/) { return Publish::Answer{0}; }

LogPosition Model::append(std::string_view key, std::string value) {
  Stream& to = stream(key);
  const LogPosition id = std::max<LogPosition>({now_ms_, 0}, {to.last_id.time_ms, to.last_id.sequence + 1});
  add(to, id, std::move(value));
  return id;
}

void Model::damage_last_entry(std::string_view key) {
  Entry& entry = stream(key).entries.back();
  std::string damaged = *entry.value;
  damaged.back() = static_cast<char>(damaged.back() ^ 1);
  entry.value = std::make_shared<const std::string>(std::move(damaged));
}

void Model::put(std::string_view key, std::string_view field, std::string value) {
  auto fields = hashes_.find(key);
  if (fields == hashes_.end()) fields = hashes_.emplace(key, Hash{}).first;
  const auto [place, added] = fields->second.try_emplace(std::string(field));
  used_bytes_ += value.size() + (added ? field.size() + kItemBytes : 0);
  used_bytes_ -= place->second.size();
  place->second = std::move(value);
}

void Model::erase(std::string_view key, std::string_view field) {
  const auto fields = hashes_.find(key);
  if (fields == hashes_.end()) return;
  const auto place = fields->second.find(field);
  if (place == fields->second.end()) return;
  used_bytes_ -= field.size() + place->second.size() + kItemBytes;
  fields->second.erase(place);
}

std::string Model::get(std::string_view key, std::string_view field) const {
  const Hash& fields = hash(key);
  const auto place = fields.find(field);
  return place == fields.end() ? "" : place->second;
}

const Model::Hash& Model::hash(std::string_view key) const {
  static const Hash none;
  const auto fields = hashes_.find(key);
  return fields == hashes_.end() ? none : fields->second;
}

std::optional<StreamNews> Model::read(const StreamRead& read, std::size_t count) const {
  const auto found = streams_.find(read.key);
  if (found == streams_.end()) return std::nullopt;
  const std::deque<Entry>& entries = found->second.entries;
  if (entries.empty() || entries.back().id <= read.after) return std::nullopt;

  const auto values = std::make_shared<std::vector<std::shared_ptr<const std::string>>>();
  StreamNews news{read, {}, values};
  auto next = std::partition_point(entries.begin(), entries.end(),
                                   [&read](const Entry& entry) { return entry.id <= read.after; });
  for (; next != entries.end() && news.entries.size() < count; ++next) {
    news.entries.push_back({next->id, *next->value});
    values->push_back(next->value);
  }
  return news;
}

// Redis removes a key that it finds expired, so setting the clock back does not revive it.
std::string Model::lease_holder(std::uint32_t partition) {
  const auto lease = leases_.find(partition);
  if (lease == leases_.end()) return "";
  if (now_ms_ <= lease->second.until_ms) return lease->second.token;
  leases_.erase(lease);
  return "";
}

std::uint64_t Model::number(std::string_view key, std::string_view field) const {
  const std::string text = get(key, field);
  return text.empty() ? 0 : std::stoull(text);
}

Model::Stream& Model::stream(std::string_view key) {
  const auto found = streams_.find(key);
  return found != streams_.end() ? found->second : streams_.emplace(key, Stream{}).first->second;
}

void Model::add(Stream& stream, LogPosition id, std::string value) {
  used_bytes_ += value.size() + kItemBytes;
  stream.entries.push_back({id, std::make_shared<const std::string>(std::move(value))});
  stream.last_id = id;
}

void Model::remove_oldest(Stream& stream) {
  used_bytes_ -= stream.entries.front().value->size() + kItemBytes;
  stream.entries.pop_front();
}

void Model::trim(const Commit::Trim& trim) {
  Stream& from = stream(trim.key);
  while (!from.entries.empty() && (!trim.through || from.entries.front().id <= *trim.through))
    remove_oldest(from);
  if (!trim.through) from.last_id = {};
}

}  // namespace edgeseal::store
