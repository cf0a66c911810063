/* What the file storage asks of the disk. Usage: disk EMPTY_FOLDER. It is linked with --wrap for the syncs.
 */
#include <edgeseal/host.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static const char *failing = ""; /* the path whose sync fails */
static int failure = EIO;
static char calls[8]; /* on the file: s for a sync, d for dropping its cache */

static void note(char call) {
  if (strlen(calls) + 1 < sizeof calls) calls[strlen(calls)] = call;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __wrap_fsync(int descriptor) {
  struct stat given, chosen;
  if (fstat(descriptor, &given) != 0 || stat(failing, &chosen) != 0 || given.st_ino != chosen.st_ino)
    return 0;
  errno = failure;
  return -1;
}

int __wrap_fdatasync(int descriptor) {
  note('s');
  return __wrap_fsync(descriptor);
}

int __wrap_posix_fadvise64(int descriptor, int64_t start, int64_t size, int advice) {
  if (descriptor >= 0 && start == 0 && size == 0 && advice == POSIX_FADV_DONTNEED) note('d');
  return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static es_storage storage;

static bool opens(void) {
  memset(calls, 0, sizeof calls);
  return es_file_storage_open(&storage, "a/b", 1) == ES_ERROR_NONE;
}

static void every_open_syncs_the_file_and_its_names(void) {
  const char *paths[] = {".", "a", "a/b", "a/b/client.store"};
  for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
    failing = paths[i];
    CHECK(!opens() && errno == EIO);
    failing = "";
    CHECK(opens());
    es_file_storage_close(&storage);
  }
  failing = "a/b";
  failure = EINVAL;
  CHECK(opens() && strcmp(calls, "sd") == 0);
  es_file_storage_close(&storage);
}

static void a_child_that_closes_writes_nothing(void) {
  CHECK(opens() && storage.write(storage.context, 0, 0, (const uint8_t *)"x", 1));
  if (fork() == 0) {
    es_file_storage_close(&storage);
    _exit(0);
  }
  struct stat status;
  CHECK(wait(NULL) > 0 && stat("a/b/client.store", &status) == 0 && status.st_size < 4096);
  es_file_storage_close(&storage);
}

int main(int argc, char **argv) {
  if (argc != 2 || chdir(argv[1]) != 0) return 2;
  every_open_syncs_the_file_and_its_names();
  a_child_that_closes_writes_nothing();
}
