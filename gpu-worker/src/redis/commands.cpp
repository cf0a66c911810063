#include "redis/commands.hpp"

#include <algorithm>
#include <array>

#include "contract/bytes.hpp"
#include "redis/commits.hpp"
#include "store/keys.hpp"

namespace edgeseal::redis {
namespace {

namespace scripts = contract::scripts;
using store::Answer;

store::Fields fields_of(const Reply& pairs) {
  store::Fields fields;
  fields.reserve(pairs.size() / 2);
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2)
    fields.emplace_back(pairs[i].text(), pairs[i + 1].text());
  return fields;
}

Command script_on(std::string_view source, const std::vector<std::string_view>& keys) {
  Command command = Command::script(source, keys.front(), keys.size());
  for (const std::string_view key : keys) command.add(key);
  return command;
}

// For the answers that do not name their node.
template <class Decode>
Encoded with(Command& command, Decode decode) {
  return {std::move(command), [decode](const Reply& reply, const Address&) { return Answer(decode(reply)); }};
}

Encoded encode_one(const store::Acquire& acquire) {
  const PartitionKeys& keys = keys_of(acquire.partition);
  return with(
      script_on(scripts::kAcquire, {keys.lease, keys.state})
          .add(acquire.token, acquire.lease_ms, acquire.worker,
               acquire.stalled_at ? std::to_string(*acquire.stalled_at) : "", acquire.key_id),
      [](const Reply& reply) {
        return store::Acquire::Answer{reply.integer() < 0 ? std::nullopt : std::optional(reply.integer())};
      });
}

Encoded encode_one(const store::Commit& commit) {
  return {encode_commits(std::array{&commit}),
          [](const Reply& reply, const Address&) { return decode_commit(reply, 0); }};
}

Encoded encode_one(const store::SwapClient& swap) {
  const PartitionKeys& keys = keys_of(swap.partition);
  return with(script_on(scripts::kSwapClients, {keys.clients, keys.changes, keys.audit})
                  .add(swap.change, swap.audit_field, swap.audit, swap.name, swap.before, swap.after),
              [](const Reply& reply) { return store::SwapClient::Answer{reply.integer() == 0}; });
}

Encoded encode_one(const store::TakeSeat& seat) {
  return with(script_on(scripts::kTakeSeat, {contract::keys::kGroups, contract::keys::kSeats})
                  .add(seat.group, seat.sealed, seat.group_id, seat.seats, seat.client),
              [](const Reply& reply) {
                using Outcome = store::TakeSeat::Outcome;
                if (reply.integer() == 0) return store::TakeSeat::Answer{Outcome::seated};
                return store::TakeSeat::Answer{reply.integer() == 1 ? Outcome::full : Outcome::changed};
              });
}

Encoded encode_one(const store::TrimLog& trim) {
  const PartitionKeys& keys = keys_of(trim.partition);
  return with(script_on(scripts::kTrimLog, {keys.log, keys.state})
                  .add(trim.through.time_ms, trim.through.sequence, trim.oldest_ms, trim.keep_bytes),
              [](const Reply& reply) {
                const auto bytes = static_cast<std::uint64_t>(std::max<std::int64_t>(reply[0].integer(), 0));
                return store::TrimLog::Answer{bytes, reply[1].integer() == 1};
              });
}

Encoded encode_one(const store::Get& get) {
  Command command("HMGET", get.key);
  for (const std::string& field : get.fields) command.add(field);
  return with(command, [count = get.fields.size()](const Reply& reply) {
    store::Get::Answer answer;
    for (std::size_t i = 0; i < count; ++i) answer.values.emplace_back(reply[i].text());
    return answer;
  });
}

Encoded encode_one(const store::Exists& exists) {
  Command command = script_on(scripts::kExists, {exists.key});
  for (const std::string& field : exists.fields) command.add(field);
  return with(command, [count = exists.fields.size()](const Reply& reply) {
    store::Exists::Answer answer;
    for (std::size_t i = 0; i < count; ++i) answer.found.push_back(reply[i].integer() == 1);
    return answer;
  });
}

Encoded encode_one(const store::Erase& erase) {
  Command command = script_on(scripts::kErase, {erase.key});
  for (const std::string& field : erase.fields) command.add(field);
  return with(command, [](const Reply&) { return store::Erase::Answer{}; });
}

Encoded encode_one(const store::Scan& scan) {
  Command command("HSCAN", scan.key, scan.cursor.empty() ? "0" : scan.cursor, "COUNT", scan.count);
  return with(command, [](const Reply& reply) {
    return store::Scan::Answer{std::string(reply[0].text() == "0" ? "" : reply[0].text()),
                               fields_of(reply[1])};
  });
}

Encoded encode_one(const store::ReadLog& read) {
  Command command("XRANGE", keys_of(read.partition).log, read.from.text(), "+", "COUNT", read.count);
  return with(command, [](const Reply& reply) {
    store::ReadLog::Answer answer;
    for (std::size_t i = 0; i < reply.size(); ++i)
      answer.entries.push_back({position_of(reply[i][0].text()), std::string(reply[i][1][1].text())});
    return answer;
  });
}

Encoded encode_one(const store::LastIds& last) {
  Command command = script_on(scripts::kLastIds, last.keys);
  return with(command, [count = last.keys.size()](const Reply& reply) {
    store::LastIds::Answer answer;
    for (std::size_t i = 0; i < count; ++i) answer.ids.push_back(position_of(reply[i].text()));
    return answer;
  });
}

Encoded encode_one(const store::Survey& survey) {
  const PartitionKeys& keys = keys_of(survey.partition);
  return {script_on(scripts::kSurvey, {keys.lease, keys.state, keys.holds}),
          [](const Reply& reply, const Address& node) -> Answer {
            const Reply state = reply[1];
            return store::Survey::Answer{.node = node.text(),
                                         .lease = std::string(reply[0].text()),
                                         .commits = to_number(state[0].text()),
                                         .log_bytes = to_number(state[1].text()),
                                         .trimmed = position_of(state[2].text()),
                                         .head = std::string(state[3].text()),
                                         .routed = std::string(state[4].text()),
                                         .marked = std::string(state[5].text()),
                                         .holds = fields_of(reply[2])};
          }};
}

Encoded encode_one(const store::Measure& measure) {
  return with(Command::routed_by(keys_of(measure.partition).state).add("INFO", "memory"),
              [](const Reply& reply) {
                return store::Measure::Answer{to_number(info_field(reply.text(), "used_memory")),
                                              to_number(info_field(reply.text(), "maxmemory"))};
              });
}

Encoded encode_one(const store::RollCall& call) {
  return with(script_on(scripts::kRollCall, {contract::keys::kWorkers}).add(call.worker, call.lease_ms),
              [](const Reply& reply) { return store::RollCall::Answer{fields_of(reply)}; });
}

Encoded encode_one(const store::CreateFormat& format) {
  return with(script_on(scripts::kCreateFormat, {contract::keys::kFormat})
                  .add(format.version, format.partitions, format.sealed),
              [](const Reply&) { return store::CreateFormat::Answer{}; });
}

Encoded encode_one(const store::Publish& publish) {
  Command command("SPUBLISH", publish.channel, publish.message);
  return with(command, [](const Reply& reply) {
    return store::Publish::Answer{static_cast<std::uint64_t>(reply.integer())};
  });
}

}  // namespace

LogPosition position_of(std::string_view id) {
  return {to_number(id), to_number(id.substr(id.find('-') + 1))};
}

Encoded encode(const store::Request& request) {
  return std::visit([](const auto& kind) { return encode_one(kind); }, request);
}

std::vector<store::StreamNews> decode_news(const Reply& streams,
                                           const std::vector<store::StreamRead>& reads) {
  std::vector<store::StreamNews> news;
  const auto storage = std::make_shared<const Reply>(streams);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    const std::string_view key = streams[i][0].text();
    const auto read =
        std::find_if(reads.begin(), reads.end(), [&](const auto& each) { return each.key == key; });
    if (read == reads.end()) throw Error("a read returned a stream that was not asked for");
    const Reply entries = streams[i][1];
    store::StreamNews& found = news.emplace_back(store::StreamNews{*read, {}, storage});
    for (std::size_t j = 0; j < entries.size(); ++j) {
      const Reply entry = entries[j];
      found.entries.push_back({position_of(entry[0].text()), entry[1][1].text()});
    }
  }
  return news;
}

}  // namespace edgeseal::redis
