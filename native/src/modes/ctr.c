#include "block_cipher.h"

void es_advance_counter(es_stream *stream, size_t block_size, uint32_t blocks) {
  for (size_t i = 1; i <= stream->counting_bytes; i++, blocks >>= 8) {
    blocks += stream->counter[block_size - i];
    stream->counter[block_size - i] = (uint8_t)blocks;
  }
}

void es_ctr(const es_keyed *cipher, es_stream *stream) {
  const size_t block_size = cipher->block_size;
  if (cipher->kernel->ctr != NULL && stream->size > block_size) cipher->kernel->ctr(cipher->keys, stream);
  while (stream->size > 0) {
    _Alignas(8) uint8_t pad[ES_MAX_BLOCK_SIZE];
    memcpy(pad, stream->counter, sizeof pad);
    cipher->kernel->encrypt(cipher->keys, pad);
    es_advance_counter(stream, block_size, 1);
    const size_t size = stream->size < block_size ? (size_t)stream->size : block_size;
    uint8_t *output = stream->output;
    const uint8_t *input = stream->input;
    size_t i = 0;
    for (; i + 8 <= size; i += 8) store64(output + i, load64(input + i) ^ load64(pad + i));
    for (; i < size; i++) output[i] = input[i] ^ pad[i];
    stream->output += size, stream->input += size, stream->size -= (uint32_t)size;
  }
}
