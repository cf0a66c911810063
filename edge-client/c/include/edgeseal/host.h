/* Two storages for a computer with an operating system. Both allocate, and take any message that fits a
 * frame. `outbox_bytes` is the room for waiting messages, each of which takes about 50 bytes more than its
 * content. It is rounded up to whole mebibytes, and 0 means 64 MiB. On ES_ERROR_STORAGE, errno has the cause.
 */
#ifndef EDGESEAL_HOST_H
#define EDGESEAL_HOST_H

#include <edgeseal/client.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The identity and the outbox last until es_ram_storage_close. */
es_error es_ram_storage_open(es_storage *storage, uint64_t outbox_bytes);
void es_ram_storage_close(es_storage *storage);

/* Uses the file `client.store` in `folder`, and makes both if need be, for their owner alone. The file grows
 * as it is used, and keeps the `outbox_bytes` that it was made with. errno is EWOULDBLOCK if the file is open
 * already, in this process or another, and EILSEQ if it is not such a file or is of a newer format. */
es_error es_file_storage_open(es_storage *storage, const char *folder, uint64_t outbox_bytes);
void es_file_storage_close(es_storage *storage);

#ifdef __cplusplus
}
#endif

#endif
