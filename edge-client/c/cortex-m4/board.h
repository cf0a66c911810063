/* What the firmware needs of its board. */
#ifndef EDGESEAL_BOARD_H
#define EDGESEAL_BOARD_H

#include <edgeseal/port.h>

extern const es_storage board_flash;

uint64_t board_uptime_ms(void);
void board_write(const void *bytes, size_t size);
/* Gives false if the serial port has no byte by then. */
bool board_read(uint8_t *byte, uint64_t until_ms);

/* The stack's greatest depth so far, in bytes: outside the calls between these two, and within them. */
void board_enter_primitive(void);
void board_leave_primitive(void);
uint32_t board_stack_bytes(bool within_primitives);

#endif
