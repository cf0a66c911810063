/* The AES round, which TweAES and Simpira share, is in this folder once for each kind of processor. */
#ifndef EDGESEAL_AES_H
#define EDGESEAL_AES_H

#include "block.h"

enum { AES_SBOX_CONSTANT = 0x63 };

#define EVERY_BYTE(value) (UINT64_C(0x0101010101010101) * (value))
#define EVERY_COLUMN(value) (UINT64_C(0x0000000100000001) * (value))

#endif
