/* The core's events, copied into bytes that Python reads later. A callback into Python would run on whichever
 * thread called the core, and ctypes swallows a KeyboardInterrupt that is raised in one. */
#ifndef EDGESEAL_PYTHON_EVENTS_H
#define EDGESEAL_PYTHON_EVENTS_H

#include <edgeseal/client.h>

typedef struct {
  uint8_t *data;
  size_t size;
  size_t capacity;
  bool out_of_memory;
} event_log;

/* `name` is the client's own. */
void log_event(event_log *log, const char *name, const es_event *event);

#endif
