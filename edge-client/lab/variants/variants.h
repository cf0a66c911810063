/* The lab's WebAssembly is built twice: as written, and with LAB_UNROLLED. */
#ifndef LAB_VARIANTS_H
#define LAB_VARIANTS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef LAB_UNROLLED
#define LOOP _Pragma("clang loop unroll(full)") for
#else
#define LOOP _Pragma("clang loop unroll(disable)") for
#endif

#define EXPORT(name) __attribute__((export_name(name)))

#endif
