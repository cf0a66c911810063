/* NOR flash that holds the client to the rules of port.h, and on which power can fail. */
#include "rig.h"

struct flash flash;

typedef struct {
  uint32_t sector, offset, size;
  bool erases;
  uint8_t bytes[SECTOR_BYTES];
} change;

/* For storage like a file: what the disk has, and what it has yet to be given. */
static flash_image disk;
static change unsynced[128];
static size_t unsynced_count;

static void apply(flash_image *image, const change *change, tear tear) {
  uint8_t *bytes = image->bytes[change->sector] + change->offset;
  bool *used = image->used[change->sector] + change->offset;
  if (tear == TEAR_ALL) {
    memcpy(bytes, change->bytes, change->size);
    memset(used, !change->erases, change->size);
    return;
  }
  for (uint32_t i = 0; i < change->size && tear != TEAR_NOTHING; i++) {
    const bool reached = (tear == TEAR_FIRST_HALF) == (i < change->size / 2);
    const uint8_t changed = tear == TEAR_SOME_BITS ? (uint8_t)next_random() : reached ? 0xff : 0;
    bytes[i] = (bytes[i] & ~changed) | (change->bytes[i] & changed);
    /* However it reads, a sector whose erase was cut short must be erased again. */
    used[i] = (change->erases && !flash.storage.sync) || bytes[i] != 0xff;
  }
}

void flash_cut_power(void) {
  if (!flash.storage.sync) return;
  for (size_t i = 0; i < unsynced_count; i++) {
    apply(&disk, &unsynced[i], next_random() % 2 ? TEAR_ALL : (tear)(next_random() % TEARS));
  }
  flash_restore(&disk);
}

void flash_restore(const flash_image *backup) {
  flash.image = *backup;
  if (backup != &disk) disk = *backup;
  unsynced_count = 0;
}

static void perform(const change *change) {
  const bool fails = ++flash.operations == flash.fail_at;
  if (change && flash.storage.sync) {
    CHECK(unsynced_count < COUNT(unsynced));
    unsynced[unsynced_count++] = *change;
  }
  if (change) apply(&flash.image, change, fails && !flash.storage.sync ? flash.tear : TEAR_ALL);
  if (!fails) return;
  /* For a file, TEAR_ALL is a killed process: the system still holds what was not synced, and may lose it
   * later. */
  random_state += flash.tear;
  if (flash.tear != TEAR_ALL) flash_cut_power();
  longjmp(flash.power_failure, 1);
}

static void check_range(uint32_t sector, uint32_t offset, size_t size) {
  CHECK(sector < flash.storage.sectors && offset <= SECTOR_BYTES && size <= SECTOR_BYTES - offset);
}

static bool read_flash(void *context, uint32_t sector, uint32_t offset, uint8_t *output, size_t size) {
  (void)context;
  check_range(sector, offset, size);
  memcpy(output, flash.image.bytes[sector] + offset, size);
  return !flash.refuses_reads;
}

static bool write_flash(void *context, uint32_t sector, uint32_t offset, const uint8_t *input, size_t size) {
  (void)context;
  check_range(sector, offset, size);
  CHECK(offset % flash.storage.write_bytes == 0 && size % flash.storage.write_bytes == 0);
  PROMISE(!memchr(flash.image.used[sector] + offset, true, size), "a byte was written twice between erases");
  if (flash.refuses_writes) return false;
  change change = {sector, offset, (uint32_t)size, .erases = false};
  memcpy(change.bytes, input, size);
  perform(&change);
  return true;
}

static bool erase_flash(void *context, uint32_t sector) {
  (void)context;
  check_range(sector, 0, 0);
  if (flash.refuses_erases) return false;
  change change = {sector, 0, SECTOR_BYTES, .erases = true};
  memset(change.bytes, 0xff, SECTOR_BYTES);
  flash.erases[sector]++;
  perform(&change);
  return true;
}

static bool sync_flash(void *context) {
  (void)context;
  perform(NULL);
  for (size_t i = 0; i < unsynced_count; i++) apply(&disk, &unsynced[i], TEAR_ALL);
  unsynced_count = 0;
  return true;
}

void flash_reset(uint32_t sectors, uint32_t write_bytes, bool cached) {
  memset(&flash, 0, sizeof flash);
  flash.storage = (es_storage){NULL,       SECTOR_BYTES, sectors,     write_bytes,
                               read_flash, write_flash,  erase_flash, cached ? sync_flash : NULL};
  /* As it may come from the factory: not erased. */
  memset(flash.image.used, true, sizeof flash.image.used);
  disk = flash.image;
  unsynced_count = 0;
}
