/* es_simpira_permute for AVR, with the savings of Sim et al. (Symmetry 2022, 14, 2377): no zero keys,
 * no last MixColumns, and only the four bytes of a constant that are not zero. The state stays in
 * registers. An AVR has no cache, so the table leaks no timing. */
#include "aes_sbox.inc"

/* Where MixColumns takes a byte from: rows 0 and 2 are a pair, for MOVW. */
#define BEFORE_MIX(column, row) (10 + (column) % 4 * 4 + (row) / 2 + (row) % 2 * 2)
/* It leaves each byte in its neighbour's register, which saves it a copy. */
#define AFTER_MIX(column, row) BEFORE_MIX(column, (row) ^ 1)

#define POLYNOMIAL r26
#define ROUND r27 /* from 2, so that half of it counts the double rounds */

.macro emit_byte value, unused
  .byte \value
.endm

/* The linker puts this section within reach of LPM. */
  .section .progmem.gcc_simpira, "a", @progbits
  .balign 256
sbox:
  each_sbox_value emit_byte, 0

/* This row and the next trade their registers in one cycle of eight. */
.macro substitute_and_shift_rows row
  mov r0, BEFORE_MIX(0, \row)
  .irp link, 0, 1, 2, 3
    mov r30, AFTER_MIX(\link + \row, \row)
    lpm BEFORE_MIX(\link, \row), Z
    .if \link < 3
      mov r30, AFTER_MIX(\link + 1, \row + 1)
    .else
      mov r30, r0
    .endif
    lpm BEFORE_MIX(\link + \row, \row + 1), Z
  .endr
.endm

/* Three cycles, whether the branch is taken or not. */
.macro double byte
  lsl \byte
  brcc . + 2
  eor \byte, POLYNOMIAL
.endm

/* With u, v and w the sums of rows 0 and 1, 2 and 3, and 1 and 2, the new rows are
 * a1 + v + 2u, a0 + v + 2w, a3 + u + 2v and a2 + u + 2(u + v + w). */
.macro mix_column column
  movw r0, BEFORE_MIX(\column, 0)
  eor r0, BEFORE_MIX(\column, 1)
  eor r1, BEFORE_MIX(\column, 3)
  mov r30, BEFORE_MIX(\column, 1)
  eor r30, BEFORE_MIX(\column, 2)
  eor AFTER_MIX(\column, 0), r1
  eor AFTER_MIX(\column, 1), r1
  eor AFTER_MIX(\column, 2), r0
  eor AFTER_MIX(\column, 3), r0
  double r0
  double r1
  double r30
  eor AFTER_MIX(\column, 0), r0
  eor AFTER_MIX(\column, 1), r30
  eor AFTER_MIX(\column, 2), r1
  eor AFTER_MIX(\column, 3), r0
  eor AFTER_MIX(\column, 3), r1
  eor AFTER_MIX(\column, 3), r30
.endm

  .section .text.es_simpira_permute, "ax", @progbits
  .global es_simpira_permute
  .type es_simpira_permute, @function
es_simpira_permute:
  .irp saved, 10, 11, 12, 13, 14, 15, 16, 17, 24, 25
    push \saved
  .endr
  movw r30, r24
  .irp byte, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    ldd AFTER_MIX(\byte / 4, \byte % 4), Z + \byte
  .endr
  ldi r31, hi8(sbox)
  ldi POLYNOMIAL, 0x1b
  ldi ROUND, 2
  rjmp .Lsubstitute

.Lmix:
  .irp column, 0, 1, 2, 3
    mix_column \column
  .endr
  inc ROUND
  sbrs ROUND, 0
  rjmp .Lsubstitute
  /* Column n of double round c takes c ^ 1 ^ 16n. */
  ldi r30, 2
  eor r30, ROUND
  lsr r30
  eor AFTER_MIX(0, 0), r30
  .irp column, 1, 2, 3
    subi r30, -16
    eor AFTER_MIX(\column, 0), r30
  .endr

.Lsubstitute:
  substitute_and_shift_rows 0
  substitute_and_shift_rows 2
  cpi ROUND, 13
  breq .Ldone
  rjmp .Lmix

.Ldone:
  pop r31
  pop r30
  .irp byte, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    std Z + \byte, BEFORE_MIX(\byte / 4, \byte % 4)
  .endr
  .irp saved, 17, 16, 15, 14, 13, 12, 11, 10
    pop \saved
  .endr
  clr r1
  ret
  .size es_simpira_permute, . - es_simpira_permute
