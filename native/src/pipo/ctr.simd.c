/* One round spreads the counting byte over the whole block, which leaves nothing to precompute. */
#include "pipo.h"

#include "modes/ctr_lanes.h"

void ES_FOR_PATH(es_pipo_ctr)(const void *keys, es_stream *stream) { run_ctr(keys, stream); }
