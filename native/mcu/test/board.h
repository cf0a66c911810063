/* What the test firmware needs of a simulated board. */
#ifndef EDGESEAL_BOARD_H
#define EDGESEAL_BOARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __AVR__
#include <avr/pgmspace.h>
#define IN_FLASH PROGMEM
#define flash_byte pgm_read_byte
#else
#define IN_FLASH
#define flash_byte(address) (*(address))
#endif

/* Each firmware defines this. */
void run(void);

void put_char(char c);
/* Prints a line: the name, "=" and the value in hex. */
void report(const char *name, uint32_t value);

/* What the work between the two costs is reported as "count". qemu counts nothing itself: there, the
 * instructions between them are counted in its trace. */
void start_count(void);
void stop_count(void);

/* The lowest address that the stack may reach. */
uint8_t *stack_limit(void);

#endif
