/* Links and credentials. What parses must be fit to start a client. */
#include <stdio.h>

#include "rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  es_access access;
  const char *problem = NULL;
  if (es_parse_access(&access, &problem, (const char *)data, size)) {
    CHECK(problem);
    return 0;
  }
  rig_reset(ES_ACCESS_INVITE);
  rig.access = access;
  CHECK(rig_start() == ES_ERROR_NONE && strlen(rig_status().name) <= ES_MAX_NAME_BYTES);
  static bool said;
  if (!said) fputs("a client started\n", stderr);
  said = true;
  return 0;
}
