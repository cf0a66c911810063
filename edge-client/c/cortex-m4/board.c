/* Arm's MPS2 board with the AN386 image, as qemu has it. */
#include "board.h"

#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR_INTERRUPT REGISTER(0x4000400c)
#define UART_DIVIDER REGISTER(0x40004010)
#define CENTISECONDS REGISTER(0x40028014)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_DISABLE REGISTER(0xe000e180)
#define NVIC_CLEAR_PENDING REGISTER(0xe000e280)

enum { UART_SENDING = 1, UART_RECEIVED = 2, UART_ON_WITH_RECEIVE_INTERRUPT = 11, UART_IRQ_BIT = 1 };
enum { SYSTICK_ON_WITH_INTERRUPT = 7, CLOCK_HZ = 25000000 };

/* The counter comes round after 497 days. */
uint64_t board_uptime_ms(void) {
  static uint64_t centiseconds;
  centiseconds += CENTISECONDS - (uint32_t)centiseconds;
  return 10 * centiseconds;
}

/* picolibc's table of vectors names this. The tick only ends a sleep. */
void arm_systick_isr(void) {}

void board_write(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    while (UART_STATE & UART_SENDING) continue;
    UART_DATA = ((const uint8_t *)bytes)[i];
  }
}

/* The UART's interrupt is enabled only while interrupts are masked, so it wakes the processor and needs no
 * handler. */
static void sleep_until_byte_or_tick(void) {
  __asm__ volatile("cpsid i");
  UART_CLEAR_INTERRUPT = UART_RECEIVED;
  NVIC_CLEAR_PENDING = UART_IRQ_BIT;
  NVIC_ENABLE = UART_IRQ_BIT;
  if (!(UART_STATE & UART_RECEIVED)) __asm__ volatile("wfi");
  NVIC_DISABLE = UART_IRQ_BIT;
  __asm__ volatile("dsb; isb; cpsie i");
}

bool board_read(uint8_t *byte, uint64_t until_ms) {
  while (!(UART_STATE & UART_RECEIVED)) {
    if (board_uptime_ms() >= until_ms) return false;
    sleep_until_byte_or_tick();
  }
  *byte = (uint8_t)UART_DATA;
  return true;
}

/* The board has no flash that a program can write. Its PSRAM, which qemu maps to a file, is treated as NOR
 * flash. */
enum { SECTOR_BYTES = 4096, SECTORS = 8, WRITE_BYTES = 8 };
static uint8_t (*const flash)[SECTOR_BYTES] = (void *)0x21000000;

static bool read_flash(void *context, uint32_t sector, uint32_t offset, uint8_t *output, size_t size) {
  (void)context;
  memcpy(output, flash[sector] + offset, size);
  return true;
}

static bool write_flash(void *context, uint32_t sector, uint32_t offset, const uint8_t *input, size_t size) {
  (void)context;
  for (size_t i = 0; i < size; i++) flash[sector][offset + i] &= input[i];
  return memcmp(flash[sector] + offset, input, size) == 0;
}

static bool erase_flash(void *context, uint32_t sector) {
  (void)context;
  memset(flash[sector], 0xff, SECTOR_BYTES);
  return true;
}

const es_storage board_flash = {NULL,       SECTOR_BYTES, SECTORS,     WRITE_BYTES,
                                read_flash, write_flash,  erase_flash, NULL};

/* The free stack is painted, and the lowest word that has lost its paint shows how deep it has been. */
#define PAINT 0xa55a3cc3u
extern uint32_t __stack[], __stack_size[];
static uint32_t deepest[2];
static uint32_t *primitive_top;

static inline __attribute__((always_inline)) uint32_t *stack_pointer(void) {
  uint32_t *pointer;
  __asm__ volatile("mov %0, sp" : "=r"(pointer));
  return pointer;
}

/* Gives the lowest word that has been used since the last call, and paints from there. */
static uint32_t *repaint(void) {
  uint32_t *lowest = (uint32_t *)((uintptr_t)__stack - (uintptr_t)__stack_size);
  while (*lowest == PAINT) lowest++;
  for (volatile uint32_t *word = lowest; word < stack_pointer(); word++) *word = PAINT;
  return lowest;
}

static void note_depth(bool within_primitives, const uint32_t *top) {
  const uint32_t bytes = (uint32_t)((uintptr_t)top - (uintptr_t)repaint());
  if (bytes > deepest[within_primitives]) deepest[within_primitives] = bytes;
}

void board_enter_primitive(void) {
  primitive_top = stack_pointer();
  note_depth(false, __stack);
}

void board_leave_primitive(void) { note_depth(true, primitive_top); }

uint32_t board_stack_bytes(bool within_primitives) {
  note_depth(false, __stack);
  return deepest[within_primitives];
}

__attribute__((constructor)) static void start_board(void) {
  repaint();
  UART_DIVIDER = CLOCK_HZ / 115200;
  UART_CONTROL = UART_ON_WITH_RECEIVE_INTERRUPT;
  SYSTICK_RELOAD = CLOCK_HZ / 100;
  SYSTICK_CONTROL = SYSTICK_ON_WITH_INTERRUPT;
}
