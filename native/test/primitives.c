/* The block ciphers, CTR and CMAC by themselves. */
#include "primitives.h"

#include "vector_file.h"

enum { MOST_BYTES = LONGEST_LINE / 2 };

/* Returns false for a row of another kind, or of a cipher that is in no suite. */
static bool check_row(const es_path *path, const char *line) {
  static uint8_t text[MOST_BYTES], expected[MOST_BYTES], actual[MOST_BYTES];
  char op[LONGEST_NAME + 1], name[LONGEST_NAME + 1];
  read_name(op, field(line, "op"));
  read_name(name, field(line, "alg"));
  /* Under a key of zeros, simpira-em is the bare permutation. */
  const bool permuting = strcmp(op, "permute") == 0, encrypting = permuting || strcmp(op, "ecb") == 0;
  if (!encrypting && strcmp(op, "ctr") != 0 && strcmp(op, "cmac") != 0) return false;
  uint8_t key[ES_MAX_KEY_SIZE] = {0}, counter[16];
  const uint32_t key_size = permuting ? 16 : hex_size(field(line, "key"));
  REQUIRE(key_size <= sizeof key);
  if (!permuting) read_hex(key, key_size, field(line, "key"));
  es_primitive p;
  if (!es_primitive_start(&p, path, permuting ? "simpira-em" : name, key)) return false;
  REQUIRE(p.key_size == key_size);
  const uint32_t size = hex_size(field(line, "msg")), expected_size = hex_size(field(line, "out"));
  read_hex(text, size, field(line, "msg"));
  read_hex(expected, expected_size, field(line, "out"));

  for (int precompute = 0; precompute < 2; precompute++) {
    if (encrypting) {
      memcpy(actual, text, size);
      for (uint32_t i = 0; i < size; i += p.block_size) es_primitive_encrypt(&p, actual + i);
    } else if (strcmp(op, "ctr") == 0) {
      read_hex(counter, p.block_size, field(line, "nonce"));
      es_primitive_ctr(&p, counter, actual, text, size, precompute);
    } else {
      es_primitive_cmac(&p, actual, text, size);
    }
    REQUIRE(same_bytes(actual, expected, expected_size));
  }
  /* A block's encryption is also the start of its keystream, which takes it through the vector rounds. */
  for (uint32_t i = 0; encrypting && i < size; i += p.block_size) {
    uint8_t keystream[32] = {0};
    es_primitive_ctr(&p, text + i, keystream, keystream, sizeof keystream, false);
    REQUIRE(same_bytes(keystream, expected + i, p.block_size));
  }
  return true;
}

void check_primitives(const es_path *path, const char *file) {
  static char line[LONGEST_LINE];
  FILE *in = fopen(file, "r");
  REQUIRE(in != NULL);
  size_t count = 0;
  while (fgets(line, sizeof line, in) != NULL) count += check_row(path, line);
  REQUIRE(fclose(in) == 0);
  require_rows(count);
}

static void increment(uint8_t *counter, size_t size) {
  while (size-- > 0 && ++counter[size] == 0) continue;
}

/* A counter whose last `bytes` bytes carry after `blocks` blocks. */
static void counter_before_carry(uint8_t *counter, size_t size, size_t bytes, uint32_t blocks) {
  int64_t low = -(int64_t)blocks;
  for (size_t i = 1; i <= size; i++, low >>= 8)
    counter[size - i] = (uint8_t)(i <= bytes ? low : random_below(256));
}

static void require_keystream(const es_primitive *p, const uint8_t *first, uint32_t size) {
  uint8_t *text = random_bytes(size), *expected = random_bytes(size), *actual = random_bytes(size);
  uint8_t counter[16], pad[16] = {0};
  memcpy(counter, first, p->block_size);
  for (uint32_t i = 0; i < size; i++) {
    if (i % p->block_size == 0) {
      memcpy(pad, counter, p->block_size);
      es_primitive_encrypt(p, pad);
      increment(counter, p->block_size);
    }
    expected[i] = text[i] ^ pad[i % p->block_size];
  }
  for (int precompute = 0; precompute < 2; precompute++) {
    es_primitive_ctr(p, first, actual, text, size, precompute);
    REQUIRE(same_bytes(actual, expected, size));
  }
  free(text), free(expected), free(actual);
}

/* Wherever a carry falls, and however far it goes, CTR is the encryption of one counter after another. */
void check_carries(const es_path *path, const char *file) {
  (void)file;
  static const char *const names[] = {"lea-128",      "lea-256",     "hight",     "cham-64-128",
                                      "cham-128-128", "pipo-64-128", "simpira-em"};
  for (size_t n = 0; n < sizeof names / sizeof *names; n++) {
    uint8_t *key = random_bytes(ES_MAX_KEY_SIZE), counter[16];
    es_primitive p;
    REQUIRE(es_primitive_start(&p, path, names[n], key));
    for (uint32_t trial = 0; trial < 64; trial++) {
      const uint32_t size = 1 + random_below(trial % 3 ? 4500 : 600);
      counter_before_carry(counter, p.block_size, 1 + trial % p.block_size,
                           random_below(size / p.block_size + 2));
      require_keystream(&p, counter, size);
    }
    /* Longer than CHAM-64's 16-bit word can count, and than any cipher's segment. */
    if (strncmp(names[n], "cham", 4) == 0) {
      counter_before_carry(counter, p.block_size, 4, 40000);
      require_keystream(&p, counter, 70000 * p.block_size + 3);
    }
    free(key);
  }
}
