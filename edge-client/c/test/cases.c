/* With no argument, lists the cases. `NAME FOLDER` runs one, on a new rig whose device has a credential.
 * `topic TEXT` and `filter TEXT` succeed if the core takes that text as one. */
#include "cases.h"

#include <stdio.h>

static struct {
  const char *name;
  void (*run)(void);
} cases[128];
static size_t case_count;
const char *scratch_folder;

void add_case(const char *name, void (*run)(void)) {
  cases[case_count].name = name;
  cases[case_count++].run = run;
}

void go_online(void) {
  rig.reachable = true;
  OK(rig_start());
  rig_run(0);
  CHECK(rig_status().state == ES_ONLINE);
}

bool flash_holds(const uint8_t secret[32]) {
  const uint8_t *bytes = (const uint8_t *)flash.image.bytes;
  for (size_t at = 0; at + 32 <= sizeof flash.image.bytes; at++) {
    if (memcmp(bytes + at, secret, 32) == 0) return true;
  }
  return false;
}

int main(int count, char **arguments) {
  for (size_t i = 0; i < case_count; i++) {
    if (count < 3) {
      puts(cases[i].name);
    } else if (strcmp(arguments[1], cases[i].name) == 0) {
      scratch_folder = arguments[2];
      rig_reset(ES_ACCESS_CREDENTIAL);
      cases[i].run();
      return 0;
    }
  }
  if (count < 3) return 0;
  const bool filter = strcmp(arguments[1], "filter") == 0;
  CHECK(filter || strcmp(arguments[1], "topic") == 0);
  return es_is_topic(arguments[2], filter) ? 0 : 2;
}
