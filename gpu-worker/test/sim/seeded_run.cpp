#include "seeded_run.hpp"

#include "faults.hpp"

namespace edgeseal::sim {
namespace {

constexpr std::uint64_t kMiB = Settings::kMiB;
constexpr std::uint64_t kOwnRetainedTopics = 6;
constexpr std::uint64_t kSharedRetainedTopics = 3;

struct Load {
  std::uint64_t clients;
  std::uint64_t duration_ms;
  std::uint64_t most_pause_ms;  // between a client's bursts
  std::uint64_t most_burst;
  std::uint64_t most_payload_bytes;
  std::uint64_t retained_one_in;
  bool small_inboxes;
};

// Most runs are light, which finds the most for the time. Some have many messages, and some have large ones.
Load draw_load(Random& random) {
  Load load{random.between(3, 8), random.between(15'000, 40'000), 600, 4, 200, 5, random.one_in(4)};
  const std::uint64_t kind = random.below(8);
  if (kind == 0) load.most_payload_bytes = 60'000;
  if (kind >= 6) {
    load.most_burst = 800;
    load.most_payload_bytes = 24;
    load.retained_one_in = 200;
  }
  return load;
}

Shape draw_shape(Random& random, const Load& load) {
  Shape shape;
  shape.nodes = random.one_of({1, 3});
  shape.partitions = random.between(shape.nodes, 5);
  shape.workers = random.between(1, 3);
  shape.gateways = random.between(1, 2);
  shape.node_bytes = random.one_of({0, 16 * kMiB, 32 * kMiB});
  Settings& settings = shape.settings;
  settings.lease_ms = random.one_of({1000, 4000});
  settings.heartbeat_ms = random.one_of({1000, 2000, 5000});
  settings.payload_bytes = 64 * Settings::kKiB;
  settings.log_bytes = random.one_of({kMiB, 64 * kMiB});
  settings.log_age_ms = random.one_of({2000, settings.log_age_ms});
  settings.session_bytes = random.one_of({4 * kMiB, settings.session_bytes});
  settings.retained_bytes = random.one_of({1500, settings.retained_bytes, settings.retained_bytes});
  settings.in_flight_messages = load.most_burst > 100 ? 1024 : random.one_of({4, 32});
  settings.inbox_messages = load.small_inboxes ? 10 * load.most_burst : 10'000'000;
  settings.inbox_bytes = 1024 * kMiB;
  return shape;
}

class SeededRun {
 public:
  SeededRun(std::uint64_t seed, Random random, bool tracing)
      : load_(draw_load(random)), world_(seed, draw_shape(random, load_), tracing) {}

  void run() {
    const Shape& shape = world_.shape;
    world_.timeline.trace(shape.nodes, " nodes of ", shape.node_bytes, " bytes, ", shape.partitions,
                          " partitions, ", shape.workers, " workers, bursts of up to ", load_.most_burst,
                          " messages of up to ", load_.most_payload_bytes, " bytes",
                          load_.small_inboxes ? ", small inboxes" : "");
    if (random_.one_in(2)) world_.console.start_sink();
    for (std::uint64_t index = 0; index < load_.clients; ++index) add_client(index);
    const std::uint64_t most_calm_ms = random_.one_of({1000, 3000, 6000});
    for (const std::uint64_t end_ms = now_ms() + load_.duration_ms; now_ms() < end_ms; ++injected_) {
      world_.run_for(random_.below(most_calm_ms));
      faults_.inject();
    }
    traffic_.end();
    world_.run_until("the faults are mended", 60'000, [this] { return faults_.all_mended(); });
    world_.timeline.trace("the faults are over");
    // New messages must get through too, and they show the worker any gap.
    for (Client& client : world_.clients) client.publish({join("data/", client.identity.name, "/0")});
    world_.finish();
    replace_shared_topics();
  }

  void add_to(Totals& totals) const {
    totals.messages += world_.ledger.messages_logged();
    for (const Client& client : world_.clients) totals.deliveries += client.deliveries();
    totals.faults += injected_;
    totals.virtual_ms += now_ms();
    totals.fingerprint ^= world_.timeline.fingerprint();
  }

  [[nodiscard]] std::uint64_t now_ms() const { return world_.timeline.now_ms(); }

 private:
  void add_client(std::uint64_t index) {
    Client& client = world_.add_client(join('c', index));
    const std::string other = join('c', random_.below(load_.clients));
    const std::array filters{join("data/", other, "/#"), std::string("data/+/1"), std::string("state/#"),
                             join("+/", other, "/0"), std::string("shared/+")};
    for (const std::string& filter : filters) {
      if (!random_.one_in(load_.most_burst > 100 ? 4 : 2)) continue;
      const bool durable = !random_.one_in(3);
      const std::uint64_t window = world_.shape.settings.in_flight_messages / random_.one_of({1, 4});
      // Some begin late, when there are retained messages to send them.
      const std::uint64_t delay_ms = random_.one_in(2) ? 0 : random_.below(load_.duration_ms);
      world_.timeline.after(
          delay_ms, [=, this, &client] { client.subscribe(filter, durable, window, load_.small_inboxes); });
    }
    publish_burst(client);
  }

  void publish_burst(Client& client) {
    world_.timeline.after(random_.below(load_.most_pause_ms), traffic_,
                          [this, &client] { publish_burst(client); });
    if (client.unreceipted() > 10 * load_.most_burst) return;
    const std::string& name = client.identity.name;
    const std::array topics{"data/" + name + "/0", "data/" + name + "/1", "data/" + name + "/2"};
    Draft draft;
    for (std::uint64_t left = random_.between(1, load_.most_burst); left > 0; --left) {
      draft = {std::move(draft.topic), random_.between(1, load_.most_payload_bytes)};
      draft.topic = random_.pick(topics);
      vary(draft, name);
      client.publish(draft);
    }
  }

  void vary(Draft& draft, const std::string& sender) {
    if (random_.one_in(load_.retained_one_in)) {
      draft.retain = true;
      draft.topic = random_.one_in(4) ? join("shared/", random_.below(kSharedRetainedTopics))
                                      : join("state/", sender, '/', random_.below(kOwnRetainedTopics));
      if (random_.one_in(4)) draft.payload_bytes = 0;
    } else if (random_.one_in(20)) {
      draft.ttl_ms = random_.between(1, 5000);
    } else if (random_.one_in(10 * load_.retained_one_in)) {
      draft.topic = "$events/forged";
      draft.due_refusal = pb::REASON_FORBIDDEN;
    }
  }

  // Amid faults, either of two partitions' values may stand. Now a new one must, whatever the clocks did.
  void replace_shared_topics() {
    std::vector<const Sent*> replacements;
    Client& replacer = world_.add_client_in(random_.below(world_.shape.partitions), "replacer");
    for (std::uint64_t topic = 0; topic < kSharedRetainedTopics; ++topic)
      replacements.push_back(&replacer.publish({join("shared/", topic), 1, true}));
    world_.drain();
    world_.run_for(1000);
    const DeliveryAudit& reader = world_.add_client("reader").subscribe("shared/+", false, 10);
    for (const Sent* replacement : replacements) {
      world_.run_until(join(*replacement, " is its topic's retained message"), 10'000,
                       [&] { return reader.last_retained(replacement->topic->name) == replacement; });
    }
  }

  const Load load_;
  World world_;
  Random& random_ = world_.timeline.random;
  Faults faults_{world_};
  Lifetime traffic_;
  std::uint64_t injected_ = 0;
};

}  // namespace

void run_seed(std::uint64_t seed, bool tracing, Totals& totals) {
  SeededRun run(seed, Random(~seed), tracing);
  try {
    run.run();
  } catch (const std::exception& error) {
    run.add_to(totals);
    throw BrokenPromise(join("at ", run.now_ms(), " ms: ", error.what()));
  }
  run.add_to(totals);
}

}  // namespace edgeseal::sim
