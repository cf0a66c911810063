/* The board under qemu-riscv32, with no C library. */
#include "board.h"

enum { SYSTEM_WRITE = 64, SYSTEM_EXIT = 93, STACK_BYTES = 8192 };

static void call_system(long number, long first, const void *second, long third) {
  register long a0 __asm__("a0") = first, a2 __asm__("a2") = third, a7 __asm__("a7") = number;
  register const void *a1 __asm__("a1") = second;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

void put_char(char c) { call_system(SYSTEM_WRITE, 1, &c, 1); }

/* The two must differ, or the compiler would make them one. */
void start_count(void) { __asm__ volatile("nop"); }
void stop_count(void) {}

uint8_t *stack_limit(void) { return (uint8_t *)__builtin_frame_address(0) - STACK_BYTES; }

void run_and_exit(void) {
  run();
  call_system(SYSTEM_EXIT, 0, NULL, 0);
}

__asm__(
    ".section .text._start, \"ax\"\n"
    ".global _start\n"
    "_start:\n"
    ".option push\n"
    ".option norelax\n"
    "la gp, __global_pointer$\n"
    ".option pop\n"
    "j run_and_exit\n");

void *memcpy(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
  return to;
}

void *memset(void *to, int value, size_t size) {
  for (size_t i = 0; i < size; i++) ((uint8_t *)to)[i] = (uint8_t)value;
  return to;
}

int strcmp(const char *a, const char *b) {
  while (*a != '\0' && *a == *b) a++, b++;
  return (uint8_t)*a - (uint8_t)*b;
}
