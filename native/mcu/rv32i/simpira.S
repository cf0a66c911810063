/* es_simpira_permute for RV32I, with the savings of Sim et al. (Symmetry 2022, 14, 2377): T-tables, no
 * zero keys and no last MixColumns. The tables are indexed by secrets, so this leaks timing on a core
 * that reads them through a cache. */
#include "aes_sbox.inc"

#define STATE a0
#define TABLES a5 /* the middle of the four, from where an offset reaches each */
#define DOUBLE_ROUND a6
#define INDEX t4
#define TABLE(row) (1024 * (row) - 2048)

/* What a byte in `row` gives to its column, through SubBytes and MixColumns. */
.macro emit_entry value, row
  .set twice, ((\value << 1) ^ ((\value >> 7) * 0x11b))
  .set entry, (twice * 0x01000001) ^ (\value * 0x01010100)
  .word ((entry << (8 * \row)) | (entry >> (32 - 8 * \row))) & 0xffffffff
.endm

  .section .rodata.es_simpira_tables, "a", @progbits
  .balign 4
tables:
  .irp row, 0, 1, 2, 3
    each_sbox_value emit_entry, \row
  .endr

.macro point_at column, row
  .if \row == 0
    slli INDEX, \column, 2
  .else
    srli INDEX, \column, 8 * \row - 2
  .endif
  andi INDEX, INDEX, 0x3fc
  add INDEX, INDEX, TABLES
.endm

/* The new column, from the four that ShiftRows takes its rows from. */
.macro mix_column new, first, others:vararg
  point_at \first, 0
  lw \new, TABLE(0)(INDEX)
  .set row, 1
  .irp column, \others
    point_at \column, row
    lw INDEX, TABLE(row)(INDEX)
    xor \new, \new, INDEX
    .set row, row + 1
  .endr
.endm

.macro aes_round new0, new1, new2, new3, old0, old1, old2, old3
  mix_column \new0, \old0, \old1, \old2, \old3
  mix_column \new1, \old1, \old2, \old3, \old0
  mix_column \new2, \old2, \old3, \old0, \old1
  mix_column \new3, \old3, \old0, \old1, \old2
.endm

/* The second byte of an entry of the first table is the S-box's own value. */
.macro store_last_column offset, columns:vararg
  .set row, 0
  .irp column, \columns
    point_at \column, row
    lbu INDEX, (TABLE(0) + 1)(INDEX)
    sb INDEX, (\offset + row)(STATE)
    .set row, row + 1
  .endr
.endm

.macro add_constant column, constant
  xori INDEX, DOUBLE_ROUND, \constant
  xor \column, \column, INDEX
.endm

  .section .text.es_simpira_permute, "ax", @progbits
  .global es_simpira_permute
  .type es_simpira_permute, @function
es_simpira_permute:
  lla TABLES, tables + 2048
  lw a1, 0(STATE)
  lw a2, 4(STATE)
  lw a3, 8(STATE)
  lw a4, 12(STATE)
  li DOUBLE_ROUND, 1
  li a7, 7
  j .Lfirst_of_two

.Lsecond_of_two:
  aes_round a1, a2, a3, a4, t0, t1, t2, t3
.Lfirst_of_two:
  aes_round t0, t1, t2, t3, a1, a2, a3, a4
  add_constant t0, 0x01
  add_constant t1, 0x11
  add_constant t2, 0x21
  add_constant t3, 0x31
  addi DOUBLE_ROUND, DOUBLE_ROUND, 1
  bne DOUBLE_ROUND, a7, .Lsecond_of_two

  store_last_column 0, t0, t1, t2, t3
  store_last_column 4, t1, t2, t3, t0
  store_last_column 8, t2, t3, t0, t1
  store_last_column 12, t3, t0, t1, t2
  ret
  .size es_simpira_permute, . - es_simpira_permute
