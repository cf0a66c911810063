#include "log.h"

#include "protobuf.h"

enum { VERSION = 1, ERASED = 0xff, HEAD_BYTES = 4, CRC_BYTES = 4, CHUNK_BYTES = 128 };
enum { VERSION_AT = 3, SEQUENCE_AT = 4, HEADER_CRC_AT = ES_SECTOR_HEADER_BYTES - CRC_BYTES };
_Static_assert(ES_SECTOR_HEADER_BYTES % ES_MAX_WRITE_BYTES == 0, "records must begin on a write's boundary");
/* No storage lasts this long, so a later sequence is damage, and adding to a real one cannot overflow. */
#define LAST_SEQUENCE 0xf0000000u

/* The usual table of 256 words is linear in its index, so two of 16 give the same. */
#define CRC_PAIR(x, a) (x), (x) ^ (a)
#define CRC_FOUR(x, a, b) CRC_PAIR(x, a), CRC_PAIR((x) ^ (b), a)
#define CRC_TABLE(a, b, c, d) \
  CRC_FOUR(0, a, b), CRC_FOUR(c, a, b), CRC_FOUR(d, a, b), CRC_FOUR((c) ^ (d), a, b)

static uint32_t add_to_crc(uint32_t crc, const uint8_t *bytes, size_t size) {
  static const uint32_t low[16] = {CRC_TABLE(0x77073096u, 0xee0e612cu, 0x076dc419u, 0x0edb8832u)};
  static const uint32_t high[16] = {CRC_TABLE(0x1db71064u, 0x3b6e20c8u, 0x76dc4190u, 0xedb88320u)};
  crc = ~crc;
  for (size_t i = 0; i < size; i++) {
    crc ^= bytes[i];
    crc = crc >> 8 ^ low[crc & 15] ^ high[crc >> 4 & 15];
  }
  return ~crc;
}

static uint32_t crc_of_place(es_place place) {
  uint8_t bytes[8];
  es_store_number(bytes, 4, place.sequence);
  es_store_number(bytes + 4, 4, place.offset);
  return add_to_crc(0, bytes, sizeof bytes);
}

static uint32_t sector_of(const es_log *log, uint32_t sequence) {
  return log->first_sector + (sequence - 1) % log->sectors;
}

static bool read_at(const es_log *log, uint32_t sequence, uint32_t offset, uint8_t *output, size_t size) {
  es_medium *medium = log->medium;
  const es_storage *storage = medium->storage;
  if (medium->failed) return false;
  medium->failed = !storage->read(storage->context, sector_of(log, sequence), offset, output, size);
  return !medium->failed;
}

static void write_at_end(es_log *log, const uint8_t *bytes, size_t size) {
  es_medium *medium = log->medium;
  const es_storage *storage = medium->storage;
  if (medium->failed || size == 0) return;
  const uint32_t sector = sector_of(log, log->end.sequence);
  medium->failed = !storage->write(storage->context, sector, log->end.offset, bytes, size);
  medium->unsynced = true;
  log->end.offset += (uint32_t)size;
}

bool es_medium_sync(es_medium *medium) {
  const es_storage *storage = medium->storage;
  if (!medium->failed && medium->unsynced && storage->sync) medium->failed = !storage->sync(storage->context);
  medium->unsynced = false;
  return !medium->failed;
}

static uint32_t padded(const es_log *log, uint32_t size) {
  const uint32_t mask = log->medium->storage->write_bytes - 1;
  return (size + mask) & ~mask;
}

es_place es_log_after(const es_log *log, const es_record *record) {
  const uint32_t span = padded(log, record->size + ES_RECORD_OVERHEAD_BYTES);
  return (es_place){record->place.sequence, record->place.offset + span};
}

bool es_log_is_intact(const es_log *log, const es_record *record) {
  uint8_t chunk[CHUNK_BYTES];
  uint32_t crc = crc_of_place(record->place), offset = record->place.offset;
  for (uint32_t left = HEAD_BYTES + record->size; left > 0;) {
    const uint32_t size = left < CHUNK_BYTES ? left : CHUNK_BYTES;
    if (!read_at(log, record->place.sequence, offset, chunk, size)) return false;
    crc = add_to_crc(crc, chunk, size);
    offset += size;
    left -= size;
  }
  return read_at(log, record->place.sequence, offset, chunk, CRC_BYTES) &&
         es_load_number(chunk, CRC_BYTES) == crc;
}

/* Reads what may be a record's head, and moves `from` past that record. A damaged body thus costs no other
 * record. */
static bool step(const es_log *log, es_place *from, es_record *record) {
  const uint32_t sector_bytes = log->medium->storage->sector_bytes;
  uint8_t head[HEAD_BYTES];
  if (from->offset < ES_SECTOR_HEADER_BYTES) from->offset = ES_SECTOR_HEADER_BYTES;
  if (from->offset > sector_bytes - ES_RECORD_OVERHEAD_BYTES) return false;
  if (!read_at(log, from->sequence, from->offset, head, HEAD_BYTES)) return false;
  *record = (es_record){*from, (uint32_t)es_load_number(head + 1, 3), head[0]};
  const es_place after = es_log_after(log, record);
  if (after.offset > sector_bytes) return false;
  *from = after;
  return true;
}

bool es_log_next(const es_log *log, es_place *from, es_record_kind kind, es_record *record) {
  for (; log->end.sequence > 0 && from->sequence <= log->end.sequence && !log->medium->failed;
       *from = (es_place){from->sequence + 1, 0}) {
    while (step(log, from, record)) {
      if (record->kind == kind && es_log_is_intact(log, record)) return true;
    }
  }
  return false;
}

bool es_log_read(const es_log *log, const es_record *record, uint32_t offset, void *output, size_t size) {
  return size == 0 ||
         read_at(log, record->place.sequence, record->place.offset + HEAD_BYTES + offset, output, size);
}

es_place es_log_start(const es_log *log) {
  return (es_place){log->end.sequence > log->sectors ? log->end.sequence - log->sectors + 1 : 1, 0};
}

static void make_header(uint8_t header[ES_SECTOR_HEADER_BYTES], const es_log *log, uint32_t sequence) {
  const es_storage *storage = log->medium->storage;
  const uint32_t words[] = {'e' | 's' << 8 | (uint32_t)'l' << 16 | (uint32_t)VERSION << 24,
                            sequence,
                            storage->sector_bytes,
                            storage->sectors,
                            storage->write_bytes,
                            0,
                            0};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) es_store_number(header + 4 * i, 4, words[i]);
  es_store_number(header + HEADER_CRC_AT, CRC_BYTES, add_to_crc(0, header, HEADER_CRC_AT));
}

/* The sequence in the header of the log's sector with this index, or 0. */
static uint32_t sequence_in(const es_log *log, uint32_t index) {
  uint8_t header[ES_SECTOR_HEADER_BYTES], expected[ES_SECTOR_HEADER_BYTES];
  if (!read_at(log, index + 1, 0, header, sizeof header)) return 0;
  const uint32_t sequence = (uint32_t)es_load_number(header + SEQUENCE_AT, 4);
  make_header(expected, log, sequence);
  if (memcmp(header, expected, sizeof header) == 0) {
    return sequence <= LAST_SEQUENCE && (sequence - 1) % log->sectors == index ? sequence : 0;
  }
  log->medium->failed =
      memcmp(header, expected, VERSION_AT) == 0 &&
      es_load_number(header + HEADER_CRC_AT, CRC_BYTES) == add_to_crc(0, header, HEADER_CRC_AT);
  return 0;
}

static bool is_erased_from(const es_log *log, es_place place) {
  uint8_t chunk[CHUNK_BYTES];
  for (uint32_t left = log->medium->storage->sector_bytes - place.offset; left > 0;) {
    const uint32_t size = left < CHUNK_BYTES ? left : CHUNK_BYTES;
    left -= size;
    if (!read_at(log, place.sequence, place.offset + left, chunk, size)) return false;
    for (uint32_t i = 0; i < size; i++) {
      if (chunk[i] != ERASED) return false;
    }
  }
  return true;
}

/* Makes this sector the newest, if it holds an intact record. */
static bool try_as_newest(es_log *log, uint32_t sequence) {
  es_place from = {sequence, 0}, end = {0};
  for (es_record record; step(log, &from, &record);) {
    if (es_log_is_intact(log, &record)) end = from;
  }
  if (end.sequence == 0) return false;
  if (!is_erased_from(log, end)) end.offset = log->medium->storage->sector_bytes;
  log->end = end;
  return true;
}

void es_log_mount(es_log *log, es_medium *medium, uint32_t first_sector, uint32_t sectors) {
  *log = (es_log){medium, first_sector, sectors, {0, medium->storage->sector_bytes}};
  uint32_t newest = 0;
  for (uint32_t index = 0; index < sectors; index++) {
    const uint32_t sequence = sequence_in(log, index);
    if (sequence > newest) newest = sequence;
  }
  for (uint32_t back = 0; back < sectors && back < newest; back++) {
    if (try_as_newest(log, newest - back)) return;
  }
}

bool es_log_fits(const es_log *log, size_t size) {
  return size + ES_RECORD_OVERHEAD_BYTES <= log->medium->storage->sector_bytes - log->end.offset;
}

bool es_log_begin_sector(es_log *log) {
  es_medium *medium = log->medium;
  const es_storage *storage = medium->storage;
  const uint32_t sequence = log->end.sequence + 1;
  /* A file's writes reach the disk in any order. What replaces the old sector's records must be there before
   * they go, and they must be gone before the new ones come. */
  if (!es_medium_sync(medium) || !storage->erase(storage->context, sector_of(log, sequence))) return false;
  medium->unsynced = true;
  if (!es_medium_sync(medium)) return false;
  uint8_t header[ES_SECTOR_HEADER_BYTES];
  make_header(header, log, sequence);
  log->end = (es_place){sequence, 0};
  write_at_end(log, header, sizeof header);
  return !medium->failed;
}

es_record es_log_open(es_appender *appender, es_log *log, es_record_kind kind, size_t size) {
  const es_record record = {log->end, (uint32_t)size, (uint8_t)kind};
  uint8_t head[HEAD_BYTES] = {record.kind};
  es_store_number(head + 1, 3, size);
  appender->log = log;
  appender->crc = crc_of_place(log->end);
  appender->staged = 0;
  es_log_put(appender, head, HEAD_BYTES);
  return record;
}

void es_log_put(es_appender *appender, const uint8_t *bytes, size_t size) {
  const size_t stage_bytes = sizeof appender->stage;
  appender->crc = add_to_crc(appender->crc, bytes, size);
  while (size > 0) {
    size_t taken = size - size % stage_bytes;
    if (appender->staged == 0 && taken > 0) {
      write_at_end(appender->log, bytes, taken);
    } else {
      taken = size < stage_bytes - appender->staged ? size : stage_bytes - appender->staged;
      memcpy(appender->stage + appender->staged, bytes, taken);
      appender->staged = (uint32_t)((appender->staged + taken) % stage_bytes);
      if (appender->staged == 0) write_at_end(appender->log, appender->stage, stage_bytes);
    }
    bytes += taken;
    size -= taken;
  }
}

bool es_log_close(es_appender *appender) {
  uint8_t crc[CRC_BYTES];
  es_store_number(crc, CRC_BYTES, appender->crc);
  es_log_put(appender, crc, CRC_BYTES);
  const uint32_t size = padded(appender->log, appender->staged);
  memset(appender->stage + appender->staged, ERASED, size - appender->staged);
  write_at_end(appender->log, appender->stage, size);
  return !appender->log->medium->failed;
}
