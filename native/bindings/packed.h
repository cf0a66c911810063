/* Batches laid out in one buffer, as ts/packed.ts writes them for both WebAssembly and the addon:
 * one crossing costs less than one for each array. Messages are sealed and opened in place.
 * Numbers are little-endian. Every size is checked, and keys are wiped before returning. */
#ifndef EDGESEAL_PACKED_H
#define EDGESEAL_PACKED_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The arena holds every job's header, then every job's slot.
 *   header: u32 ad size, u32 input size, u8 suite, u8 nonce size, key, nonce, ad
 *   slot:   u8 status, input, and when sealing room for the tag
 * Returns false if the layout is malformed. */
bool es_packed_jobs(uint8_t *arena, uint32_t headers_size, uint32_t slots_size, bool opening);

/* The arena holds the prefix (key, ad), then the body: for each message a u32 sealed size and that
 * many bytes. Returns false if the layout is malformed or a message is forged. */
bool es_packed_run(uint8_t *arena, uint32_t prefix_size, uint32_t body_size, bool opening, uint8_t suite_id,
                   uint64_t counter);

#ifdef __cplusplus
}
#endif

#endif
