#ifndef EDGESEAL_POSIX_TEST_CHECK_H
#define EDGESEAL_POSIX_TEST_CHECK_H

#include <edgeseal/posix.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                             \
  if (!(condition)) {                                                                \
    fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, es_posix_problem()); \
    exit(1);                                                                         \
  }

#endif
