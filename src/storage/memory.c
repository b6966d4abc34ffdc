/* memory.c: storage that lasts as long as the process. */
#include <pthread.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/vector.h"
#include "storage/backends.h"

typedef struct memory_file {
    char *name;
    weir_buf bytes;
    weir_time modified;
} memory_file;

typedef struct memory_storage {
    weir_storage base;
    pthread_mutex_t mutex;
    WEIR_VECTOR(memory_file) files;
} memory_storage;

typedef struct memory_upload {
    weir_upload base;
    memory_storage *storage;
    memory_file file;
} memory_upload;

static void file_destroy(memory_file *file) {
    free(file->name);
    weir_buf_destroy(&file->bytes);
}

static memory_file *find(memory_storage *storage, const char *name) {
    for (size_t i = 0; i < storage->files.count; i++)
        if (strcmp(storage->files.items[i].name, name) == 0) return &storage->files.items[i];
    return NULL;
}

static weir_status upload_write(weir_upload *base, weir_bytes bytes, weir_error *err) {
    weir_buf *buf = &((memory_upload *)base)->file.bytes;
    weir_buf_append(buf, bytes.data, bytes.size);
    return buf->failed ? weir_out_of_memory(err) : WEIR_OK;
}

static void upload_abandon(weir_upload *base) {
    file_destroy(&((memory_upload *)base)->file);
    free(base);
}

static weir_status upload_finish(weir_upload *base, weir_error *err) {
    memory_upload *upload = (memory_upload *)base;
    memory_storage *storage = upload->storage;
    weir_clock clock = weir_system_clock();
    upload->file.modified = weir_clock_now(&clock);
    weir_status status = WEIR_OK;
    pthread_mutex_lock(&storage->mutex);
    if (find(storage, upload->file.name) != NULL)
        status = weir_fail(err, WEIR_EXISTS, "%s is in memory storage already", upload->file.name);
    else if (upload->file.bytes.failed || !weir_vector_push(&storage->files, upload->file))
        status = weir_out_of_memory(err);
    else
        upload->file = (memory_file){0};
    pthread_mutex_unlock(&storage->mutex);
    upload_abandon(base);
    return status;
}

static weir_status memory_create(weir_storage *base, const char *name, weir_upload **out, weir_error *err) {
    memory_upload *upload = malloc(sizeof *upload);
    char *copy = strdup(name);
    if (upload == NULL || copy == NULL) {
        free(upload);
        free(copy);
        return weir_out_of_memory(err);
    }
    *upload = (memory_upload){{upload_write, upload_finish, upload_abandon}, (memory_storage *)base, {.name = copy}};
    *out = &upload->base;
    return WEIR_OK;
}

static weir_status memory_read(weir_storage *base, const char *name, uint64_t offset, uint64_t size, weir_buf *out,
                               weir_error *err) {
    memory_storage *storage = (memory_storage *)base;
    pthread_mutex_lock(&storage->mutex);
    const memory_file *file = find(storage, name);
    if (file != NULL && offset < file->bytes.size)
        weir_buf_append(out, file->bytes.data + offset, WEIR_MIN(size, file->bytes.size - offset));
    pthread_mutex_unlock(&storage->mutex);
    if (file == NULL) return weir_fail(err, WEIR_NOT_FOUND, "%s is not in memory storage", name);
    return out->failed ? weir_out_of_memory(err) : WEIR_OK;
}

/* Visits a copy of the list, so that the visitor may use the storage. */
static weir_status memory_list(weir_storage *base, const char *prefix, weir_file_visitor *visit, void *context,
                               weir_error *err) {
    memory_storage *storage = (memory_storage *)base;
    weir_arena names = {0};
    WEIR_VECTOR(weir_file_info) found = {0};
    weir_status status = WEIR_OK;
    pthread_mutex_lock(&storage->mutex);
    for (size_t i = 0; i < storage->files.count && status == WEIR_OK; i++) {
        const memory_file *file = &storage->files.items[i];
        if (!weir_starts_with(file->name, prefix)) continue;
        weir_file_info info = {weir_arena_text(&names, weir_text(file->name)), file->bytes.size, file->modified};
        if (info.name == NULL || !weir_vector_push(&found, info)) status = weir_out_of_memory(err);
    }
    pthread_mutex_unlock(&storage->mutex);
    for (size_t i = 0; i < found.count && status == WEIR_OK; i++) status = visit(context, &found.items[i], err);
    free(found.items);
    weir_arena_destroy(&names);
    return status;
}

static weir_status memory_remove(weir_storage *base, const char *name, WEIR_UNUSED weir_error *err) {
    memory_storage *storage = (memory_storage *)base;
    pthread_mutex_lock(&storage->mutex);
    memory_file *file = find(storage, name);
    if (file != NULL) {
        file_destroy(file);
        *file = storage->files.items[--storage->files.count];
    }
    pthread_mutex_unlock(&storage->mutex);
    return WEIR_OK;
}

/* Only the holder of this very object can reach its files. */
static weir_status memory_claim(WEIR_UNUSED weir_storage *base, WEIR_UNUSED weir_error *err) {
    return WEIR_OK;
}

static void memory_free(weir_storage *base) {
    memory_storage *storage = (memory_storage *)base;
    for (size_t i = 0; i < storage->files.count; i++) file_destroy(&storage->files.items[i]);
    free(storage->files.items);
    pthread_mutex_destroy(&storage->mutex);
    free(storage);
}

weir_status weir_memory_storage_new(weir_storage **out, weir_error *err) {
    static const weir_storage_ops ops = {memory_create, memory_read,  memory_list,
                                         memory_remove, memory_claim, memory_free};
    memory_storage *storage = malloc(sizeof *storage);
    if (storage == NULL) return weir_out_of_memory(err);
    *storage = (memory_storage){.base = {&ops, "memory", NULL}, .mutex = PTHREAD_MUTEX_INITIALIZER};
    *out = &storage->base;
    return WEIR_OK;
}
