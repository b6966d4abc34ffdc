/* storage.h: a directory of files that are written once: in memory, on a file system, on S3 or on HDFS.
 * Names are relative, with '/' between their parts. Calls may come from several threads; an upload has one at a time.
 */
#ifndef WEIR_STORAGE_STORAGE_H
#define WEIR_STORAGE_STORAGE_H

#include <weir/buffer.h>
#include <weir/error.h>

#include "base/settings.h"

typedef struct weir_storage weir_storage;

typedef struct weir_upload {
    weir_status (*write)(struct weir_upload *upload, weir_bytes bytes, weir_error *err);
    /* Atomic: a crash leaves the whole file or none. Durable once it returns WEIR_OK. WEIR_EXISTS if the name is taken.
     * Frees the upload either way. */
    weir_status (*finish)(struct weir_upload *upload, weir_error *err);
    void (*abandon)(struct weir_upload *upload);
} weir_upload;

typedef struct weir_file_info {
    const char *name;
    uint64_t size;
    weir_time modified;
} weir_file_info;

typedef weir_status weir_file_visitor(void *context, const weir_file_info *file, weir_error *err);

typedef struct weir_storage_ops {
    weir_status (*create)(weir_storage *storage, const char *name, weir_upload **out, weir_error *err);
    /* Appends up to `size` bytes from `offset`: fewer only at the file's end. WEIR_NOT_FOUND if `name` is absent. */
    weir_status (*read)(weir_storage *storage, const char *name, uint64_t offset, uint64_t size, weir_buf *out,
                        weir_error *err);
    /* Visits every file whose name starts with `prefix`, at any depth and in any order. A missing directory is empty.
     */
    weir_status (*list)(weir_storage *storage, const char *prefix, weir_file_visitor *visit, void *context,
                        weir_error *err);
    /* Succeeds if `name` is already gone, so cleanup can be retried. */
    weir_status (*remove)(weir_storage *storage, const char *name, weir_error *err);
    /* Makes the caller the only writer until it frees the storage, and clears what uploads of earlier writers left.
     * WEIR_REFUSED if another holds it. Where there are no locks, the earlier writer's next `finish` or `remove` is
     * refused. */
    weir_status (*claim)(weir_storage *storage, weir_error *err);
    void (*free)(weir_storage *storage);
} weir_storage_ops;

struct weir_storage {
    const weir_storage_ops *ops;
    const char *location;  /* An absolute path or a URI, with no secret in it. */
    const char *directory; /* Set if it is on a local file system. */
};

/* `location` is a path or a URI. Creates nothing yet. */
weir_status weir_storage_open(const char *location, weir_settings settings, weir_storage **out, weir_error *err);
weir_status weir_memory_storage_new(weir_storage **out, weir_error *err);
void weir_storage_free(weir_storage *storage); /* Accepts NULL. */

/* A whole file at once. */
weir_status weir_storage_put(weir_storage *storage, const char *name, weir_bytes bytes, weir_error *err);
weir_status weir_storage_get(weir_storage *storage, const char *name, weir_buf *out, weir_error *err);

#endif
