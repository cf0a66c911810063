/* Which paths this processor can run. */
#include "bytes.h"
#include "kernel.h"

#if defined(ES_VECTOR_X86)
#include <cpuid.h>
#include <stdatomic.h>

static unsigned ask_processor(void) {
  enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };
  const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512VL;
  unsigned a = 0, b = 0, c = 0, d = 0;
  __get_cpuid(1, &a, &b, &c, &d);
  unsigned found = (c & bit_SSSE3 ? ES_SSSE3 : 0) | ((c & bit_AES) && (c & bit_PCLMUL) ? ES_AES : 0);
  if (!(c & bit_OSXSAVE) || !(c & bit_AVX) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return found;

  /* Wide registers are usable only if the operating system saves them. */
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if ((saved & YMM_STATE) == YMM_STATE) found |= (b & bit_AVX2 ? ES_AVX2 : 0) | (c & bit_VAES ? ES_VAES : 0);
  if ((saved & ZMM_STATE) == ZMM_STATE && (b & avx512) == avx512) found |= ES_AVX512;
  return found;
}

/* CPUID takes microseconds in a virtual machine. Threads that race here store the same value. */
static unsigned features(void) {
  enum { KNOWN = 1 << 30 };
  static atomic_uint cached;
  unsigned found = atomic_load_explicit(&cached, memory_order_relaxed);
  if (found == 0) {
    found = ask_processor() | KNOWN;
    atomic_store_explicit(&cached, found, memory_order_relaxed);
  }
  return found;
}
#elif defined(ES_VECTOR_ARM) && defined(__linux__)
#include <sys/auxv.h>

static unsigned features(void) {
  const unsigned long crypto = HWCAP_AES | HWCAP_PMULL;
  return ES_NEON | ((getauxval(AT_HWCAP) & crypto) == crypto ? ES_AES : 0);
}
#elif defined(ES_VECTOR_ARM) && defined(__APPLE__)
static unsigned features(void) { return ES_NEON | ES_AES; }
#elif defined(ES_VECTOR_ARM)
static unsigned features(void) { return ES_NEON; }
#else
static unsigned features(void) { return 0; }
#endif

#define PATH(symbol, name, needs, unused) {name, needs},
static const es_path paths[] = {ES_VECTOR_PATHS(PATH, ){"portable", 0}};

const es_path *es_path_at(size_t index) {
  const unsigned present = features();
  for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
    if ((paths[i].features & ~present) == 0 && index-- == 0) return &paths[i];
  }
  return NULL;
}

const es_path *es_path_by_name(const char *name) {
  for (size_t i = 0;; i++) {
    const es_path *path = es_path_at(i);
    if (path == NULL || strcmp(path->name, name) == 0) return path;
  }
}

const char *es_path_name(const es_path *path) { return path->name; }
