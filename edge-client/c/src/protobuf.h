/* As much of protobuf's encoding as the protocol uses, and little-endian numbers. */
#ifndef EDGESEAL_CLIENT_PROTOBUF_H
#define EDGESEAL_CLIENT_PROTOBUF_H

#include <edgeseal/client.h>
#include <string.h>

#define ES_MAX_VARINT_BYTES 10

uint64_t es_load_number(const uint8_t *bytes, size_t size);
void es_store_number(uint8_t *bytes, size_t size, uint64_t number);

struct es_appender;

/* Writes to `data`, for whose room the caller answers, or to a record in storage. With neither it only
 * counts. */
typedef struct {
  uint8_t *data;
  struct es_appender *appender;
  size_t size;
} es_writer;

void es_put(es_writer *writer, const void *bytes, size_t size);
void es_put_varint(es_writer *writer, uint64_t number);
/* These two leave out a field that is zero or empty. */
void es_put_number_field(es_writer *writer, unsigned field, uint64_t number);
void es_put_bytes_field(es_writer *writer, unsigned field, const void *bytes, size_t size);
/* Begins a field whose `size` bytes the caller writes next. */
void es_put_field_head(es_writer *writer, unsigned field, size_t size);
/* For a nested message of a size not known beforehand. Only for a writer with `data`. */
size_t es_begin_nested(es_writer *writer, unsigned field);
void es_end_nested(es_writer *writer, size_t start);

/* A field of the wrong type reads as zero or empty. */
typedef struct {
  uint32_t field;
  uint64_t number;
  es_bytes bytes;
} es_field;

/* Both take from the front of `input`. At its end, or at bytes that make no sense, they return false. */
bool es_take_varint(es_bytes *input, uint64_t *number);
bool es_take_field(es_bytes *input, es_field *field);
/* Takes fields up to and including the next with this number. */
bool es_take_repeated(es_bytes *input, unsigned field, es_bytes *bytes);
bool es_is_well_formed(es_bytes message);
/* The last occurrence of a field. If there is none, the number is 0 and the bytes' `data` is NULL. */
uint64_t es_number_field(es_bytes message, unsigned field);
es_bytes es_bytes_field(es_bytes message, unsigned field);

#endif
