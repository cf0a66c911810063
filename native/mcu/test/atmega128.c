/* The board under simavr. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>

#include "board.h"

/* It waits out the character's time, as simavr sleeps whenever the UART is polled. */
void put_char(char c) {
  UDR0 = c;
  __builtin_avr_delay_cycles(200);
}

/* Timer 1 counts cycles, and timer 3 counts 1,024s of them, which tells how often timer 1 has wrapped. */
void start_count(void) {
  TCNT3 = 0;
  TCNT1 = 0;
}

void stop_count(void) {
  const uint16_t fine = TCNT1;
  const uint32_t coarse = (uint32_t)TCNT3 << 10;
  report("count", coarse + (int16_t)(fine - (uint16_t)coarse));
}

uint8_t *stack_limit(void) {
  extern uint8_t __heap_start;
  return &__heap_start;
}

int main(void) {
  UCSR0B = _BV(TXEN0);
  TCCR1B = _BV(CS10);
  TCCR3B = _BV(CS32) | _BV(CS30);
  run();
  /* This ends the simulation. */
  cli();
  sleep_enable();
  sleep_cpu();
  return 0;
}
