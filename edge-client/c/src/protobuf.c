#include "protobuf.h"

#include "log.h"

enum { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 };

uint64_t es_load_number(const uint8_t *bytes, size_t size) {
  uint64_t number = 0;
  while (size > 0) number = number << 8 | bytes[--size];
  return number;
}

void es_store_number(uint8_t *bytes, size_t size, uint64_t number) {
  for (size_t i = 0; i < size; i++, number >>= 8) bytes[i] = (uint8_t)number;
}

void es_put(es_writer *writer, const void *bytes, size_t size) {
  if (size == 0) return;
  if (writer->appender) es_log_put(writer->appender, bytes, size);
  if (writer->data) memcpy(writer->data + writer->size, bytes, size);
  writer->size += size;
}

void es_put_varint(es_writer *writer, uint64_t number) {
  uint8_t bytes[ES_MAX_VARINT_BYTES];
  size_t size = 0;
  for (; number >= 0x80; number >>= 7) bytes[size++] = (uint8_t)(number | 0x80);
  bytes[size++] = (uint8_t)number;
  es_put(writer, bytes, size);
}

void es_put_number_field(es_writer *writer, unsigned field, uint64_t number) {
  if (number == 0) return;
  es_put_varint(writer, field << 3 | VARINT);
  es_put_varint(writer, number);
}

void es_put_field_head(es_writer *writer, unsigned field, size_t size) {
  es_put_varint(writer, field << 3 | SIZED);
  es_put_varint(writer, size);
}

void es_put_bytes_field(es_writer *writer, unsigned field, const void *bytes, size_t size) {
  if (size == 0) return;
  es_put_field_head(writer, field, size);
  es_put(writer, bytes, size);
}

size_t es_begin_nested(es_writer *writer, unsigned field) {
  es_put_field_head(writer, field, 0);
  return writer->size;
}

void es_end_nested(es_writer *writer, size_t start) {
  const size_t size = writer->size - start;
  es_writer counter = {0};
  es_put_varint(&counter, size);
  /* One byte was left for the size. */
  memmove(writer->data + start - 1 + counter.size, writer->data + start, size);
  writer->size = start - 1;
  es_put_varint(writer, size);
  writer->size += size;
}

bool es_take_varint(es_bytes *input, uint64_t *number) {
  *number = 0;
  for (size_t i = 0; i < input->size && i < ES_MAX_VARINT_BYTES; i++) {
    *number |= (uint64_t)(input->data[i] & 0x7f) << 7 * i;
    if (input->data[i] < 0x80) {
      input->data += i + 1;
      input->size -= i + 1;
      return true;
    }
  }
  return false;
}

bool es_take_field(es_bytes *input, es_field *field) {
  es_bytes rest = *input;
  uint64_t key, size = 0;
  if (!es_take_varint(&rest, &key) || key > UINT32_MAX) return false;
  *field = (es_field){.field = (uint32_t)key >> 3};
  switch (key & 7) {
    case VARINT:
      if (!es_take_varint(&rest, &field->number)) return false;
      break;
    case SIZED:
      if (!es_take_varint(&rest, &size)) return false;
      field->bytes = (es_bytes){rest.data, (size_t)size};
      break;
    case FIXED64:
      size = 8;
      break;
    case FIXED32:
      size = 4;
      break;
    default:
      return false;
  }
  if (size > rest.size) return false;
  *input = (es_bytes){rest.data + size, rest.size - (size_t)size};
  return true;
}

bool es_take_repeated(es_bytes *input, unsigned field, es_bytes *bytes) {
  for (es_field next; es_take_field(input, &next);) {
    *bytes = next.bytes;
    if (next.field == field) return true;
  }
  return false;
}

bool es_is_well_formed(es_bytes message) {
  for (es_field next; es_take_field(&message, &next);) continue;
  return message.size == 0;
}

static es_field last_field(es_bytes message, unsigned field) {
  es_field last = {0};
  for (es_field next; es_take_field(&message, &next);) {
    if (next.field == field) last = next;
  }
  return last;
}

uint64_t es_number_field(es_bytes message, unsigned field) { return last_field(message, field).number; }

es_bytes es_bytes_field(es_bytes message, unsigned field) { return last_field(message, field).bytes; }
