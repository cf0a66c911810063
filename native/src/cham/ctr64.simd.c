#include <stdint.h>

typedef uint16_t word;
#include "precompute.h"

#include "modes/ctr_lanes.h"

void ES_FOR_PATH(es_cham64_ctr)(const void *keys, es_stream *stream) { run_ctr(keys, stream); }
