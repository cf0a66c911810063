/* A ring of sectors to which records are only ever appended. Sectors are used in turn, which spreads the
 * wear.
 *
 *   sector   32 bytes: "esl", version (1), sequence (4), sector_bytes (4), sectors (4), write_bytes (4),
 *            8 zeros, CRC-32 of those. Then records.
 *   record   kind (1), size (3), body, CRC-32, and 0xFF up to a multiple of write_bytes.
 *
 * A record's CRC begins with its sector's sequence and its offset, so nothing that a torn erase left of an
 * earlier round can pass for a record of this one. After a torn write, the rest of that sector stays unused.
 */
#ifndef EDGESEAL_CLIENT_LOG_H
#define EDGESEAL_CLIENT_LOG_H

#include <edgeseal/client.h>

#define ES_SECTOR_HEADER_BYTES 32
#define ES_RECORD_OVERHEAD_BYTES 8

typedef enum { ES_RECORD_IDENTITY = 1, ES_RECORD_PROGRESS = 2, ES_RECORD_MESSAGE = 3 } es_record_kind;

/* Storage, as both logs share it. */
typedef struct {
  const es_storage *storage;
  bool unsynced;
  bool failed; /* from then on nothing is read or written */
} es_medium;

typedef struct {
  uint32_t sequence; /* counts the sectors that a log has begun, from 1 */
  uint32_t offset;
} es_place;

typedef struct {
  es_medium *medium;
  uint32_t first_sector, sectors;
  es_place end; /* its offset is sector_bytes if the newest sector takes no more */
} es_log;

typedef struct {
  es_place place;
  uint32_t size; /* of the body */
  uint8_t kind;
} es_record;

/* Finds the end. Sets `failed` if the log is of another version or geometry, rather than write over it. */
void es_log_mount(es_log *log, es_medium *medium, uint32_t first_sector, uint32_t sectors);
/* The start of the oldest sector that has not been begun again. */
es_place es_log_start(const es_log *log);
/* Finds the first intact record of this kind from `from` on, and moves `from` past it. */
bool es_log_next(const es_log *log, es_place *from, es_record_kind kind, es_record *record);
bool es_log_is_intact(const es_log *log, const es_record *record);
es_place es_log_after(const es_log *log, const es_record *record);
bool es_log_read(const es_log *log, const es_record *record, uint32_t offset, void *output, size_t size);

/* Whether a record with a body of this size fits in the newest sector. */
bool es_log_fits(const es_log *log, size_t size);
/* Erases the oldest sector and begins it again. It counts only once it holds a record. */
bool es_log_begin_sector(es_log *log);

typedef struct es_appender {
  es_log *log;
  uint32_t crc;
  uint32_t staged;
  uint8_t stage[2 * ES_MAX_WRITE_BYTES];
} es_appender;

/* Appends a record that fits: es_log_open, then es_log_put with `size` bytes in all, then es_log_close. */
es_record es_log_open(es_appender *appender, es_log *log, es_record_kind kind, size_t size);
void es_log_put(es_appender *appender, const uint8_t *bytes, size_t size);
bool es_log_close(es_appender *appender);

bool es_medium_sync(es_medium *medium);

#endif
