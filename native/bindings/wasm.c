/* The WebAssembly module's exports. Memory above the stack is the arena, which JavaScript grows. */
#include "packed.h"

#define EXPORT(name) __attribute__((export_name(name)))

extern uint8_t heap_base[] __asm__("__heap_base");

EXPORT("arena") uint8_t *arena(void) { return heap_base; }

EXPORT("jobs") bool jobs(uint32_t headers_size, uint32_t slots_size, bool opening) {
  return es_packed_jobs(heap_base, headers_size, slots_size, opening);
}

/* The counter crosses as a double, as a BigInt would cost an allocation. */
EXPORT("run")
bool run(uint32_t prefix_size, uint32_t body_size, bool opening, uint8_t suite, double counter) {
  return es_packed_run(heap_base, prefix_size, body_size, opening, suite, (uint64_t)counter);
}
