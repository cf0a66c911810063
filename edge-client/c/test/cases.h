/* CASE(a_sentence_in_this_form) { ... } defines a test that cases.c can list and run. */
#ifndef EDGESEAL_CASES_H
#define EDGESEAL_CASES_H

#include "rig.h"

void add_case(const char *name, void (*run)(void));

#define CASE(name)                                                                     \
  static void name(void);                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_case(#name, name); } \
  static void name(void)

#define OK(call) CHECK((call) == ES_ERROR_NONE)

/* A folder that the case may use. */
extern const char *scratch_folder;

/* Starts the client, and runs it until it is online. */
void go_online(void);
/* Whether the bytes of `secret` are anywhere in flash. */
bool flash_holds(const uint8_t secret[32]);

#endif
