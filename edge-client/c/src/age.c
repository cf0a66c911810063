/* How long a message has waited, on a device that restarts and whose wall clock may be wrong or absent.
 *
 * Two clocks are carried from one start to the next. Both stand still while the device is off.
 *   uptime   the time that the client has run, in all
 *   floor    the worker's clock read at least this. From a start's first welcome on, it is the worker's clock
 * The anchor is both, at the first welcome after some messages were published. It dates those messages even
 * if the device restarts before it has sent them. */
#include "core.h"

#define SLACK_MS 10000
#define LONGEST_UNCHECKED_MS (30 * (uint64_t)86400000)
#define YEAR_2001_MS 978307200000

uint64_t es_uptime_ms(const es_client *client) { return client->now.monotonic_ms + client->uptime_offset_ms; }

uint64_t es_floor_ms(const es_client *client) { return client->now.monotonic_ms + client->floor_offset_ms; }

void es_clock_start(es_client *client) {
  client->started_at_ms = client->progress.uptime_ms + 1;
  client->uptime_offset_ms = client->started_at_ms - client->now.monotonic_ms;
  client->floor_offset_ms = client->progress.floor_ms - client->now.monotonic_ms;
}

void es_clock_sync(es_client *client, uint64_t worker_time_ms) {
  es_progress *progress = &client->progress;
  client->floor_offset_ms = worker_time_ms - client->now.monotonic_ms;
  client->has_worker_time = true;
  if (!client->oldest.record.kind || client->oldest.uptime_ms <= progress->anchor_uptime_ms) return;
  progress->anchor_start_ms = client->started_at_ms;
  progress->anchor_uptime_ms = es_uptime_ms(client);
  progress->anchor_worker_ms = worker_time_ms;
  es_save_progress_soon(client);
}

static uint64_t since(uint64_t then_ms, uint64_t now_ms) { return now_ms > then_ms ? now_ms - then_ms : 0; }

uint64_t es_age_ms(const es_client *client, const es_entry *entry) {
  const es_progress *progress = &client->progress;
  const uint64_t worker_ms = es_floor_ms(client);
  uint64_t least = since(entry->uptime_ms, es_uptime_ms(client));
  if (entry->uptime_ms >= client->started_at_ms) return least;
  const uint64_t most = since(entry->floor_ms, worker_ms);
  if (entry->flags & ES_ENTRY_WORKER_TIME) return es_max(least, most);
  if (entry->uptime_ms <= progress->anchor_uptime_ms) {
    const uint64_t before_anchor = progress->anchor_uptime_ms - entry->uptime_ms;
    least = es_max(least, before_anchor + since(progress->anchor_worker_ms, worker_ms));
    if (entry->uptime_ms >= progress->anchor_start_ms) return least;
  }
  /* Only the wall clock saw how long the device was off. It is believed as far as the other two allow. */
  if ((int64_t)entry->wall_ms < YEAR_2001_MS || client->now.wall_ms < YEAR_2001_MS) return least;
  const uint64_t wall = since(entry->wall_ms, (uint64_t)client->now.wall_ms);
  /* A device that had never met the worker has no floor. A clock that was never set is wrong by more than
   * this. */
  if (entry->floor_ms < YEAR_2001_MS && wall > LONGEST_UNCHECKED_MS) return least;
  return wall > least && wall <= most + SLACK_MS ? wall : least;
}
