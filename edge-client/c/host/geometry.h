/* What both of a host's storages share. */
#ifndef EDGESEAL_HOST_GEOMETRY_H
#define EDGESEAL_HOST_GEOMETRY_H

#include <edgeseal/host.h>

/* The largest frame, and a page for what the core adds. */
#define HOST_SECTOR_BYTES (ES_MAX_FRAME_BYTES + 4096)
#define HOST_MAX_OUTBOX_BYTES ((uint64_t)1 << 40)
/* Two for the identity, and one that is partly messages which have their receipts. */
#define HOST_SPARE_SECTORS 3
#define HOST_MAX_SECTORS (HOST_MAX_OUTBOX_BYTES / ES_MAX_FRAME_BYTES + HOST_SPARE_SECTORS)

/* For memory that held secrets. A memset before a free would be optimised away. */
static inline void host_wipe(void *bytes, size_t size) {
  for (volatile uint8_t *byte = bytes; size > 0; size--) *byte++ = 0;
}

static inline uint32_t host_sectors(uint64_t outbox_bytes) {
  if (outbox_bytes == 0) return 64 + HOST_SPARE_SECTORS;
  if (outbox_bytes > HOST_MAX_OUTBOX_BYTES) return HOST_MAX_SECTORS;
  return (uint32_t)((outbox_bytes - 1) / ES_MAX_FRAME_BYTES + 1) + HOST_SPARE_SECTORS;
}

#endif
