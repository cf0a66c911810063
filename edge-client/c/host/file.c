/* Storage in a file: a page with "edgeseal client\n", the version (4) and the number of sectors (4), and then
 * the sectors. Their bytes are inverted, so that a hole, or what lies past the file's end, reads as erased.
 */
#define _DEFAULT_SOURCE      /* NOLINT(bugprone-reserved-identifier): the C library's switch for flock */
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier): and for large files */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "geometry.h"

enum { PAGE_BYTES = 4096, BUFFER_BYTES = 65536, WINDOWS = 2 };
enum { VERSION = 1, VERSION_AT = 16, SECTORS_AT = 20, HEADER_BYTES = 24 };

typedef struct {
  off_t start;
  size_t size;
  uint8_t bytes[BUFFER_BYTES];
} buffer;

typedef struct {
  int descriptor;
  pid_t opener;
  buffer unwritten;
  /* The core reads at two places: the oldest message, and the next to send. */
  buffer windows[WINDOWS];
  size_t last_window;
} file;

static off_t position_of(uint32_t sector, uint32_t offset) {
  return PAGE_BYTES + (off_t)sector * HOST_SECTOR_BYTES + offset;
}

static void invert(uint8_t *output, const uint8_t *input, size_t size) {
  for (size_t i = 0; i < size; i++) output[i] = (uint8_t)~input[i];
}

static bool write_all(int descriptor, const uint8_t *bytes, size_t size, off_t position) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = pwrite(descriptor, bytes + done, size - done, position + (off_t)done);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

static bool read_all(int descriptor, uint8_t *bytes, size_t size, off_t position) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = pread(descriptor, bytes + done, size - done, position + (off_t)done);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += (size_t)count;
    if (count == 0) {
      memset(bytes + done, 0, size - done);
      break;
    }
  }
  return true;
}

static bool flush(file *file) {
  buffer *unwritten = &file->unwritten;
  if (!write_all(file->descriptor, unwritten->bytes, unwritten->size, unwritten->start)) return false;
  unwritten->size = 0;
  return true;
}

static const buffer *window_at(file *file, off_t position) {
  for (size_t i = 0; i < WINDOWS; i++) {
    const buffer *window = &file->windows[i];
    if (position < window->start || position >= window->start + (off_t)window->size) continue;
    file->last_window = i;
    return window;
  }
  file->last_window = (file->last_window + 1) % WINDOWS;
  buffer *window = &file->windows[file->last_window];
  window->start = position - position % BUFFER_BYTES;
  const bool read = flush(file) && read_all(file->descriptor, window->bytes, BUFFER_BYTES, window->start);
  window->size = read ? BUFFER_BYTES : 0;
  return read ? window : NULL;
}

static bool read_file(void *context, uint32_t sector, uint32_t offset, uint8_t *output, size_t size) {
  for (size_t done = 0; done < size;) {
    const off_t position = position_of(sector, offset) + (off_t)done;
    const buffer *window = window_at(context, position);
    if (!window) return false;
    const size_t at = (size_t)(position - window->start);
    const size_t count = size - done < BUFFER_BYTES - at ? size - done : BUFFER_BYTES - at;
    invert(output + done, window->bytes + at, count);
    done += count;
  }
  return true;
}

static void update_window(buffer *window, off_t position, const uint8_t *input, size_t size) {
  const off_t window_end = window->start + (off_t)window->size, input_end = position + (off_t)size;
  const off_t start = position > window->start ? position : window->start;
  const off_t end = input_end < window_end ? input_end : window_end;
  if (start < end)
    invert(window->bytes + (start - window->start), input + (start - position), (size_t)(end - start));
}

static bool write_file(void *context, uint32_t sector, uint32_t offset, const uint8_t *input, size_t size) {
  file *file = context;
  buffer *unwritten = &file->unwritten;
  for (size_t i = 0; i < WINDOWS; i++)
    update_window(&file->windows[i], position_of(sector, offset), input, size);
  for (size_t done = 0; done < size;) {
    const off_t position = position_of(sector, offset) + (off_t)done;
    const bool joins =
        unwritten->size < BUFFER_BYTES && position == unwritten->start + (off_t)unwritten->size;
    if (!joins && !flush(file)) return false;
    if (unwritten->size == 0) unwritten->start = position;
    const size_t room = BUFFER_BYTES - unwritten->size, count = size - done < room ? size - done : room;
    invert(unwritten->bytes + unwritten->size, input + done, count);
    unwritten->size += count;
    done += count;
  }
  return true;
}

/* Writing the zeros claims the disk's room. So a full disk fails an erase, which the client survives. */
static bool erase_file(void *context, uint32_t sector) {
  file *file = context;
  if (!flush(file)) return false;
  for (size_t i = 0; i < WINDOWS; i++) file->windows[i].size = 0;
  uint8_t *zeros = memset(file->unwritten.bytes, 0, BUFFER_BYTES);
  for (uint32_t offset = 0; offset < HOST_SECTOR_BYTES; offset += BUFFER_BYTES) {
    const size_t size = HOST_SECTOR_BYTES - offset < BUFFER_BYTES ? HOST_SECTOR_BYTES - offset : BUFFER_BYTES;
    if (!write_all(file->descriptor, zeros, size, position_of(sector, offset))) return false;
  }
  return true;
}

static bool sync_data(int descriptor) {
#ifdef __APPLE__
  return fcntl(descriptor, F_FULLFSYNC) == 0;
#else
  return fdatasync(descriptor) == 0;
#endif
}

static bool sync_file(void *context) {
  file *file = context;
  struct stat status;
  if (!flush(file) || fstat(file->descriptor, &status) != 0) return false;
  /* No later start would find what is written to a file that has been deleted. */
  if (status.st_nlink == 0) {
    errno = ENOENT;
    return false;
  }
  return sync_data(file->descriptor);
}

/* After a failed sync, Linux keeps pages that the disk never got, and no later sync writes them. Records
 * added after those would be out of reach after a power failure. So only what the disk has may be read. */
static bool drop_cache(int descriptor) {
  if (!sync_data(descriptor)) return false;
#ifdef POSIX_FADV_DONTNEED
  errno = posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
  if (errno != 0) return false;
#endif
  return true;
}

static void close_quietly(int descriptor) {
  const int cause = errno;
  if (descriptor >= 0) close(descriptor);
  errno = cause;
}

/* Syncs the folder, and each above it in which this or an earlier start may have made a name. Else a power
 * failure could take the file with that name. */
static bool sync_names(int folder) {
  /* EINVAL is from a file system that has no such sync. */
  if (fsync(folder) != 0 && errno != EINVAL) return false;
  struct stat here, above;
  if (faccessat(folder, "..", R_OK | W_OK, AT_EACCESS) != 0) return true;
  if (fstat(folder, &here) != 0 || fstatat(folder, "..", &above, 0) != 0) return false;
  if (above.st_dev != here.st_dev || above.st_ino == here.st_ino) return true;
  const int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  /* A sandbox may forbid what the permissions allow. */
  const bool synced = parent < 0 ? errno == EACCES || errno == EPERM : sync_names(parent);
  close_quietly(parent);
  return synced;
}

/* Makes the folder and those above it. */
static int open_folder(const char *path) {
  char *names = strdup(path), *rest = NULL;
  if (!names) return -1;
  for (char *name = names; *name; name = rest) {
    rest = name + 1 + strcspn(name + 1, "/");
    const char separator = *rest;
    *rest = 0;
    if (mkdir(names, 0700) != 0 && errno != EEXIST) {
      free(names);
      return -1;
    }
    *rest = separator;
  }
  free(names);
  return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Gives the number of sectors, or 0. A header of zeros is that of a file whose making was cut short. */
static uint32_t settle_header(int descriptor, uint32_t sectors) {
  static const uint8_t blank[HEADER_BYTES];
  uint8_t header[HEADER_BYTES], fresh[HEADER_BYTES] = "edgeseal client\n";
  fresh[VERSION_AT] = VERSION;
  for (size_t i = 0; i < 4; i++) fresh[SECTORS_AT + i] = (uint8_t)(sectors >> 8 * i);
  if (!read_all(descriptor, header, HEADER_BYTES, 0)) return 0;
  if (memcmp(header, blank, HEADER_BYTES) == 0) {
    return write_all(descriptor, fresh, HEADER_BYTES, 0) && sync_data(descriptor) ? sectors : 0;
  }
  sectors = 0;
  for (size_t i = 0; i < 4; i++) sectors |= (uint32_t)header[SECTORS_AT + i] << 8 * i;
  if (memcmp(header, fresh, SECTORS_AT) == 0 && sectors >= ES_MIN_SECTORS && sectors <= HOST_MAX_SECTORS) {
    return sectors;
  }
  errno = EILSEQ;
  return 0;
}

es_error es_file_storage_open(es_storage *storage, const char *folder_path, uint64_t outbox_bytes) {
  *storage = (es_storage){0};
  const int folder = open_folder(folder_path);
  const int descriptor = folder < 0 ? -1 : openat(folder, "client.store", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  const bool locked = descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0;
  const bool synced = locked && drop_cache(descriptor) && sync_names(folder);
  const uint32_t sectors = synced ? settle_header(descriptor, host_sectors(outbox_bytes)) : 0;
  close_quietly(folder);
  file *file = sectors ? calloc(1, sizeof *file) : NULL;
  if (!file) {
    close_quietly(descriptor);
    return ES_ERROR_STORAGE;
  }
  file->descriptor = descriptor;
  file->opener = getpid();
  *storage = (es_storage){file, HOST_SECTOR_BYTES, sectors, 1, read_file, write_file, erase_file, sync_file};
  return ES_ERROR_NONE;
}

void es_file_storage_close(es_storage *storage) {
  file *file = storage->context;
  if (!file) return;
  /* In the child of a fork, these bytes could land on newer ones of the parent's. */
  if (file->opener == getpid()) flush(file);
  close(file->descriptor);
  host_wipe(file, sizeof *file);
  free(file);
  storage->context = NULL;
}
