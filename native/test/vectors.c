#include "vector_file.h"

static message counting_message(const es_suite *suite, uint32_t ad_size, uint32_t text_size) {
  const message m = random_message(suite, ad_size, text_size);
  /* Ascon's file starts each string at a number of its own. */
  const uint8_t gap = strcmp(suite->name, "ascon-aead128") == 0 ? 0x10 : 0;
  for (uint8_t i = 0; i < suite->key_size; i++) m.key[i] = i;
  for (uint8_t i = 0; i < suite->nonce_size; i++) m.nonce[i] = gap + i;
  for (uint32_t i = 0; i < text_size; i++) m.text[i] = (uint8_t)(2 * gap + i);
  for (uint32_t i = 0; i < ad_size; i++) m.ad[i] = (uint8_t)(3 * gap + i);
  return m;
}

static void print_field(FILE *out, const char *name, const uint8_t *bytes, size_t size) {
  fprintf(out, "%s = ", name);
  for (size_t i = 0; i < size; i++)
    fputc("0123456789ABCDEF"[bytes[i] / 16], out), fputc("0123456789ABCDEF"[bytes[i] % 16], out);
  fputc('\n', out);
}

/* Writes NIST's known-answer file as FOLDER/SUITE.PATH.txt, for known_answers.cmake. The suites that
 * have one are those with a single nonce size. */
void write_known_answers(const es_path *path, const char *folder) {
  enum { SIZES = 33, COUNT = SIZES * SIZES };
  static message messages[COUNT];
  const es_suite *suite = NULL;
  for (size_t s = 0; (suite = es_suite_at(s)) != NULL; s++) {
    if (suite->min_nonce_size != suite->max_nonce_size) continue;
    for (uint32_t i = 0; i < COUNT; i++) messages[i] = counting_message(suite, i % SIZES, i / SIZES);
    seal_all(path, messages, COUNT);
    open_all(path, messages, COUNT);
    for (size_t i = 0; i < COUNT; i++) open_all(path, &messages[i], 1);

    char name[4096];
    snprintf(name, sizeof name, "%s/%s.%s.txt", folder, suite->name, es_path_name(path));
    FILE *out = fopen(name, "w");
    REQUIRE(out != NULL);
    for (const message *m = messages; m < messages + COUNT; m++) {
      fprintf(out, "Count = %d\n", (int)(m - messages) + 1);
      print_field(out, "Key", m->key, suite->key_size);
      print_field(out, "Nonce", m->nonce, suite->nonce_size);
      print_field(out, "PT", m->text, m->text_size);
      print_field(out, "AD", m->ad, m->ad_size);
      print_field(out, "CT", m->sealed, sealed_size(m));
      fputc('\n', out);
    }
    REQUIRE(fclose(out) == 0);
    free_messages(messages, COUNT);
  }
}

/* ESTATE's file and the others' name their fields differently. Returns false for a row of no suite. */
static bool read_vector(message *m, const char *line) {
  const bool is_estate = find_field(line, "suite") != NULL;
  char name[LONGEST_NAME + 1];
  read_name(name, field(line, is_estate ? "suite" : "alg"));
  const es_suite *suite = es_suite_by_name(name);
  if (suite == NULL) return false;
  const char *nonce = field(line, "nonce"), *ad = field(line, "ad");
  const char *text = field(line, is_estate ? "plaintext" : "msg");
  *m = random_message(suite, hex_size(ad), hex_size(text));
  resize_nonce(m, hex_size(nonce));
  read_hex(m->key, suite->key_size, field(line, "key"));
  read_hex(m->nonce, hex_size(nonce), nonce);
  read_hex(m->ad, m->ad_size, ad);
  read_hex(m->text, m->text_size, text);
  read_hex(m->sealed, sealed_size(m), field(line, is_estate ? "sealed" : "out"));
  return true;
}

/* Every vector opens and seals, in one batch and alone. */
void check_vectors(const es_path *path, const char *file) {
  enum { MOST = 4096 };
  static message vectors[MOST], mine[MOST];
  static char line[LONGEST_LINE];
  FILE *in = fopen(file, "r");
  REQUIRE(in != NULL);
  size_t count = 0;
  while (fgets(line, sizeof line, in) != NULL) {
    REQUIRE(count < MOST);
    if (!read_vector(&vectors[count], line)) continue;
    mine[count] = vectors[count];
    mine[count].sealed = random_bytes(sealed_size(&mine[count]));
    count++;
  }
  REQUIRE(fclose(in) == 0);

  open_all(path, vectors, count);
  seal_all(path, mine, count);
  for (size_t i = 0; i < count; i++) {
    const uint32_t size = sealed_size(&mine[i]);
    REQUIRE(same_bytes(mine[i].sealed, vectors[i].sealed, size));
    memset(mine[i].sealed, 0, size);
    seal_all(path, &mine[i], 1);
    REQUIRE(same_bytes(mine[i].sealed, vectors[i].sealed, size));
    open_all(path, &vectors[i], 1);
    free(mine[i].sealed);
  }
  free_messages(vectors, count);
  require_rows(count);
}

/* Record 1 of the files that the designers submitted to NIST in 2019 reveals the MAC's state. */
void check_old_empty_tags(const es_path *path, const char *file) {
  (void)file;
  static const char *const tags[][2] = {{"estate-tweaes", "7397A153327DE39452E1F925F83D9A05"},
                                        {"sestate-tweaes", "085B46E045754D5CAAF27137A7F64CA6"},
                                        {"estate-twegift", "36ED76BBD25E0151517E683364727211"}};
  for (size_t i = 0; i < sizeof tags / sizeof *tags; i++) {
    message m = counting_message(es_suite_by_name(tags[i][0]), 0, 0);
    read_hex(m.sealed, sealed_size(&m), tags[i][1]);
    es_job job = open_job(&m);
    es_open_batch_on(path, &job, 1);
    REQUIRE(job.status == ES_FORGED);
    free_messages(&m, 1);
  }
}
