/* Runs a device's life once for every write, erase and sync in it, and for every way in which power can fail
 * there. Power fails once more soon after, while the device recovers. The model worker checks nonces and ids
 * as they come; at the end the device must be online, have enrolled once, and have delivered all that it said
 * it had saved. */
#include <stdio.h>
#include <stdlib.h>

#include "rig.h"

/* p publish and sync     b publish three, with no sync    F publish until the outbox is full
 * o go online            f go offline                     x send, and lose the receipts
 * r ask for a rotation   l lose the next `ready`          h hold the next `confirm` up, until another is on
 * its way S deep sleep           R cut the power                  W the worker forgets its streams B back up
 * the flash    U restore that backup            a approve the client      n start with no access */
typedef struct {
  const char *name, *steps;
  es_access_kind access;
  uint32_t sectors, write_bytes;
  bool cached, keep_stream;
} script;

static const script SCRIPTS[] = {
    {"invite", "phopbxRonrlpofFRrhoRbo", ES_ACCESS_INVITE, 4, 32, false, false},
    {"group", "phloapoSrpoRFo", ES_ACCESS_GROUP, 4, 8, false, true},
    {"kept stream", "pBoUpoSpxRpBpoSppoUfpRpoWSpofFSxRo", ES_ACCESS_CREDENTIAL, 5, 1, false, true},
    {"restored backup", "popxpBpoUpoRpBoWUpo", ES_ACCESS_CREDENTIAL, 4, 4, false, false},
    {"file", "plobxRpoSrhbofFRxRpo", ES_ACCESS_INVITE, 4, 1, true, true},
    {"file, new streams", "bxRbobxRpofFRo", ES_ACCESS_CREDENTIAL, 4, 1, true, false},
};

enum { MOST_MESSAGES = 256, SETTLING_MS = 12000 };

/* Static, because it must survive the jump at a power failure. */
static struct {
  size_t step;
  uint32_t published, first_unsynced, backed_up;
  bool owed[MOST_MESSAGES], needs_start, failed_twice;
  flash_image backup;
} life;

static void check_receipt(const es_event *event) {
  CHECK(event->kind != ES_EVENT_REFUSED);
  for (uint32_t i = 0; event->kind == ES_EVENT_RECEIPT && i < event->count; i++) {
    const sighting *seen = worker_find(es_load_number(event->id.stream, 8), event->id.number + i);
    PROMISE(seen && seen->logged, "a message that the worker does not have was reported stored");
  }
}

static bool publish(void) {
  CHECK(life.published < MOST_MESSAGES);
  const uint32_t serial = life.published++;
  const es_error error = rig_publish(NULL, serial, 4 + serial * 53 % 200);
  PROMISE(rig_status().state != ES_STOPPED, "the secret was stranded: the client has stopped");
  CHECK(error == ES_ERROR_NONE || error == ES_ERROR_OUTBOX_FULL);
  if (error) life.published--;
  return !error;
}

static void save(void) {
  CHECK(es_sync(rig.client) == ES_ERROR_NONE);
  while (life.first_unsynced < life.published) life.owed[life.first_unsynced++] = true;
}

static void take_step(char step) {
  switch (step) {
    case 'p':
      publish();
      save();
      break;
    case 'b':
      for (int i = 0; i < 3; i++) publish();
      break;
    case 'F':
      while (publish()) save();
      break;
    case 'f':
    case 'o':
    case 'x':
      rig.reachable = step != 'f';
      worker.withholds_receipts = step == 'x';
      if (step == 'o') worker_send_receipt();
      rig_run(step == 'f' ? 0 : SETTLING_MS);
      break;
    case 'r':
      worker.wants_rotation = true;
      worker_close(REASON_RENEW);
      break;
    case 'l':
      worker.loses_ready = true;
      break;
    case 'h':
      worker.holds_confirm = true;
      break;
    case 'a':
      worker.unapproved = false;
      break;
    case 'n':
      rig.config.access = NULL;
      break;
    case 'W':
      worker.stream_count = 0;
      break;
    case 'S':
      rig_close();
      save();
      life.needs_start = true;
      break;
    case 'R':
      flash_cut_power();
      life.needs_start = true;
      break;
    case 'B':
      life.backup = flash.image;
      life.backed_up = life.published;
      break;
    case 'U':
      flash_restore(&life.backup);
      memset(life.owed + life.backed_up, false, MOST_MESSAGES - life.backed_up);
      life.needs_start = true;
      break;
    default:
      CHECK(!"a step that no script has");
  }
}

static void check_ending(const script *script) {
  const es_status_report status = rig_status();
  PROMISE(status.state == ES_ONLINE, "the secret was stranded");
  PROMISE(status.pending == 0, "the outbox is stuck");
  CHECK(worker.enrolments == (script->access != ES_ACCESS_CREDENTIAL) && !worker.wants_rotation);
  bool logged[MOST_MESSAGES] = {false};
  uint32_t newest = 0;
  for (const sighting *seen = worker.seen; seen < worker.seen + worker.seen_count; seen++) {
    if (!seen->logged) continue;
    if (!strchr(script->steps, 'U')) {
      PROMISE(!logged[seen->serial], "a message was logged under two ids");
      PROMISE(seen->serial >= newest, "messages were logged out of order");
    }
    logged[seen->serial] = true;
    newest = seen->serial;
  }
  for (uint32_t serial = 0; serial < life.published; serial++) {
    PROMISE(logged[serial] || !life.owed[serial], "a saved message was lost");
  }
}

static void live(const script *script, unsigned fail_at, tear tear) {
  static char context[128];
  snprintf(context, sizeof context, "(%s, operation %u, tear %d)", script->name, fail_at, tear);
  rig_reset(script->access);
  flash_reset(script->sectors, script->write_bytes, script->cached);
  memset(&life, 0, sizeof life);
  life.needs_start = true;
  rig.context = context;
  rig.on_event = check_receipt;
  rig.config.keep_stream = script->keep_stream;
  worker.unapproved = strchr(script->steps, 'a') != NULL;
  flash.fail_at = fail_at;
  flash.tear = tear;
  if (setjmp(flash.power_failure)) {
    life.needs_start = true;
    if (!life.failed_twice) flash.fail_at += 1 + next_random() % 12;
    life.failed_twice = true;
    flash.tear = next_random() % TEARS;
  }
  for (; script->steps[life.step]; life.step++) {
    if (life.needs_start) {
      life.first_unsynced = life.published;
      rig_sleep(1000);
      PROMISE(rig_start() == ES_ERROR_NONE, "the secret was stranded: the client cannot start");
      life.needs_start = false;
    }
    take_step(script->steps[life.step]);
  }
  check_ending(script);
}

int main(int count, char **arguments) {
  const uint64_t seed = count > 1 ? strtoull(arguments[1], NULL, 10) : 1;
  for (const script *script = SCRIPTS; script < SCRIPTS + COUNT(SCRIPTS); script++) {
    /* The same seed for each life, so that all are alike up to their first failure. */
    random_state = seed;
    live(script, 0, TEAR_NOTHING);
    const unsigned operations = flash.operations, rotations = worker.rotations, wraps = flash.erases[2] - 1;
    for (unsigned fail_at = 1; fail_at <= operations; fail_at++) {
      for (tear tear = 0; tear < TEARS; tear++) {
        random_state = seed;
        live(script, fail_at, tear);
        CHECK(life.failed_twice);
      }
    }
    printf("{\"script\":\"%s\",\"operations\":%u,\"lives\":%u,\"rotations\":%u,\"wraps\":%u}\n", script->name,
           operations, operations * TEARS, rotations, wraps);
  }
  return 0;
}
