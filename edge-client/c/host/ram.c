/* Storage in RAM. A sector takes memory as it is written. */
#include <stdlib.h>
#include <string.h>

#include "geometry.h"

typedef struct {
  uint8_t *bytes;
  size_t written, room;
} sector;

/* The client's secrets are in the first two sectors. */
static void release(sector *sectors, uint32_t index) {
  if (index < 2) host_wipe(sectors[index].bytes, sectors[index].room);
  free(sectors[index].bytes);
}

static bool read_ram(void *context, uint32_t index, uint32_t offset, uint8_t *output, size_t size) {
  const sector *from = (sector *)context + index;
  size_t held = offset < from->written ? from->written - offset : 0;
  if (held > size) held = size;
  if (held > 0) memcpy(output, from->bytes + offset, held);
  memset(output + held, 0xff, size - held);
  return true;
}

static bool write_ram(void *context, uint32_t index, uint32_t offset, const uint8_t *input, size_t size) {
  sector *to = (sector *)context + index;
  const size_t end = offset + size;
  if (end > to->room) {
    const size_t room = 2 * end < HOST_SECTOR_BYTES ? 2 * end : HOST_SECTOR_BYTES;
    uint8_t *bytes = malloc(room);
    if (!bytes) return false;
    if (to->bytes) memcpy(bytes, to->bytes, to->written);
    release(context, index);
    to->bytes = bytes;
    to->room = room;
  }
  if (offset > to->written) memset(to->bytes + to->written, 0xff, offset - to->written);
  memcpy(to->bytes + offset, input, size);
  if (end > to->written) to->written = end;
  return true;
}

static bool erase_ram(void *context, uint32_t index) {
  ((sector *)context)[index].written = 0;
  return true;
}

es_error es_ram_storage_open(es_storage *storage, uint64_t outbox_bytes) {
  const uint32_t sectors = host_sectors(outbox_bytes);
  *storage = (es_storage){
      calloc(sectors, sizeof(sector)), HOST_SECTOR_BYTES, sectors, 1, read_ram, write_ram, erase_ram, NULL};
  return storage->context ? ES_ERROR_NONE : ES_ERROR_STORAGE;
}

void es_ram_storage_close(es_storage *storage) {
  sector *sectors = storage->context;
  for (uint32_t index = 0; sectors && index < storage->sectors; index++) release(sectors, index);
  free(sectors);
  storage->context = NULL;
}
