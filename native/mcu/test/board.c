#include "board.h"

void report(const char *name, uint32_t value) {
  while (*name != '\0') put_char(*name++);
  put_char('=');
  for (int shift = 28; shift >= 0; shift -= 4) put_char("0123456789abcdef"[value >> shift & 15]);
  put_char('\n');
}
