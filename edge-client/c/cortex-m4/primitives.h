/* Mbed TLS, with its memory measured. */
#ifndef EDGESEAL_FIRMWARE_PRIMITIVES_H
#define EDGESEAL_FIRMWARE_PRIMITIVES_H

#include <edgeseal/port.h>

/* qemu's board has no source of randomness, so the bridge gives a fresh seed at each start. */
const es_crypto *start_primitives(const uint8_t seed[32]);
/* The most that Mbed TLS has had allocated at once. */
uint32_t primitives_heap_bytes(void);

#endif
