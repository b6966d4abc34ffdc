/* webhdfs.c: storage in a directory of HDFS. A file is sent under a private name, and renamed into place.
 * An append cannot safely be tried twice, so a file goes in one request; a large one waits in a local temporary file.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "storage/disk.h"
#include "storage/fence.h"
#include "storage/webhdfs_client.h"

/* Without SYNC_BLOCK, a closed file may be only in the DataNodes' memory. */
#define CREATE "CREATE&overwrite=true&createflag=CREATE,OVERWRITE,SYNC_BLOCK"

enum { IN_MEMORY_BYTES_MAX = 8 << 20 };

typedef struct hdfs_storage {
    weir_storage base;
    weir_webhdfs_client client;
    weir_fence fence;
} hdfs_storage;

typedef struct hdfs_upload {
    weir_upload base;
    hdfs_storage *storage;
    uint64_t size;
    weir_buf bytes;
    FILE *spool; /* If set, it holds the bytes instead. */
    char spool_path[PATH_MAX];
    char name[];
} hdfs_upload;

static weir_status delete_path(hdfs_storage *storage, const char *name, weir_error *err) {
    weir_webhdfs_call call = {.method = "DELETE", .name = name, .operation = "DELETE&recursive=false"};
    return weir_webhdfs_perform(&storage->client, &call, err);
}

/* Also removes the directories that this leaves empty. */
static weir_status delete_file(hdfs_storage *storage, const char *name, weir_error *err) {
    weir_status status = delete_path(storage, name, err);
    char *above = status == WEIR_OK ? strdup(name) : NULL;
    weir_error ignored;
    for (char *slash; above != NULL && (slash = strrchr(above, '/')) != NULL;) {
        *slash = '\0';
        if (delete_path(storage, above, &ignored) != WEIR_OK) break;
    }
    free(above);
    return status;
}

static weir_status size_of(hdfs_storage *storage, const char *name, uint64_t *size, weir_error *err) {
    weir_webhdfs_call call = {.method = "GET", .name = name, .operation = "GETFILESTATUS"};
    weir_status status = weir_webhdfs_send(&storage->client, &call, err);
    *size = strtoull(weir_document_text(&call.answer, "length"), NULL, 10);
    weir_webhdfs_call_destroy(&call);
    return status;
}

static weir_status begin_spool(hdfs_upload *upload, weir_error *err) {
    snprintf(upload->spool_path, sizeof upload->spool_path, "%s/weir-upload-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
    int fd = mkostemp(upload->spool_path, O_CLOEXEC);
    if (fd < 0) {
        weir_fail_errno(err, errno, "cannot create %s (TMPDIR chooses the directory)", upload->spool_path);
        return err->status = WEIR_IO;
    }
    unlink(upload->spool_path);
    upload->spool = fdopen(fd, "r");
    if (upload->spool == NULL) {
        close(fd);
        return weir_out_of_memory(err);
    }
    weir_status status = weir_disk_write(fd, weir_buf_bytes(&upload->bytes), upload->spool_path, err);
    weir_buf_destroy(&upload->bytes);
    return status;
}

static weir_status upload_write(weir_upload *base, weir_bytes bytes, weir_error *err) {
    hdfs_upload *upload = (hdfs_upload *)base;
    upload->size += bytes.size;
    if (upload->size < IN_MEMORY_BYTES_MAX) {
        weir_buf_append(&upload->bytes, bytes.data, bytes.size);
        return upload->bytes.failed ? weir_out_of_memory(err) : WEIR_OK;
    }
    weir_status status = upload->spool == NULL ? begin_spool(upload, err) : WEIR_OK;
    return status != WEIR_OK ? status : weir_disk_write(fileno(upload->spool), bytes, upload->spool_path, err);
}

static void upload_abandon(weir_upload *base) {
    hdfs_upload *upload = (hdfs_upload *)base;
    if (upload->spool != NULL) (void)fclose(upload->spool);
    weir_buf_destroy(&upload->bytes);
    free(upload);
}

static weir_status rename_into_place(hdfs_upload *upload, const char *temporary, weir_error *err) {
    hdfs_storage *storage = upload->storage;
    /* With options, a rename fails with an exception rather than `false`, and never moves into a directory. */
    weir_buf operation = {0};
    weir_buf_printf(&operation, "RENAME&renameoptions=NONE&destination=");
    weir_url_add_value(&operation, storage->client.root);
    weir_url_add_value(&operation, "/");
    weir_url_add_value(&operation, upload->name);
    weir_webhdfs_call call = {.method = "PUT", .name = temporary, .operation = (const char *)operation.data};
    weir_status status =
        operation.failed ? weir_out_of_memory(err) : weir_webhdfs_perform(&storage->client, &call, err);
    weir_buf_destroy(&operation);
    if (status == WEIR_EXISTS)
        return weir_fail(err, status, "%s/%s exists already", storage->base.location, upload->name);
    if (status != WEIR_NOT_FOUND) return status;

    /* Either another writer's claim removed the file, or a try whose reply was lost moved it. */
    uint64_t size = 0;
    status = weir_fence_check(&storage->fence, &storage->base, err);
    if (status == WEIR_OK) status = size_of(storage, upload->name, &size, err);
    if (status == WEIR_NOT_FOUND || (status == WEIR_OK && (call.retries == 0 || size != upload->size)))
        return weir_fail(err, WEIR_IO, "%s/%s vanished while it was written", storage->base.location, upload->name);
    return status;
}

static weir_status upload_finish(weir_upload *base, weir_error *err) {
    hdfs_upload *upload = (hdfs_upload *)base;
    hdfs_storage *storage = upload->storage;
    weir_buf temporary = {0};
    weir_buf_printf(&temporary, "%.*s" WEIR_UPLOAD_PREFIX "%s", (int)(weir_last_part(upload->name) - upload->name),
                    upload->name, weir_token_new().text);
    weir_webhdfs_call call = {.method = "PUT",
                              .name = (const char *)temporary.data,
                              .operation = CREATE,
                              .body = {upload->bytes.data, upload->size},
                              .body_file = upload->spool};
    weir_status status =
        temporary.failed ? weir_out_of_memory(err) : weir_webhdfs_perform(&storage->client, &call, err);
    if (status == WEIR_OK) status = weir_fence_check(&storage->fence, &storage->base, err);
    if (status == WEIR_OK) status = rename_into_place(upload, call.name, err);
    if (status == WEIR_OK) {
        status = weir_fence_check(&storage->fence, &storage->base, err);
    } else if (!temporary.failed) {
        weir_error ignored; /* The next claim removes what is left. */
        (void)delete_file(storage, call.name, &ignored);
    }
    weir_buf_destroy(&temporary);
    upload_abandon(base);
    return status;
}

static weir_status hdfs_create(weir_storage *base, const char *name, weir_upload **out, weir_error *err) {
    size_t name_size = strlen(name) + 1;
    hdfs_upload *upload = calloc(1, sizeof *upload + name_size);
    if (upload == NULL) return weir_out_of_memory(err);
    upload->base = (weir_upload){upload_write, upload_finish, upload_abandon};
    upload->storage = (hdfs_storage *)base;
    memcpy(upload->name, name, name_size);
    *out = &upload->base;
    return WEIR_OK;
}

/* A DataNode fails for a range that starts at the file's end, and may end a reply early and quietly when a block is
 * missing. So the size is asked first, and the reply is held to it. */
static weir_status hdfs_read(weir_storage *base, const char *name, uint64_t offset, uint64_t size, weir_buf *out,
                             weir_error *err) {
    hdfs_storage *storage = (hdfs_storage *)base;
    uint64_t file_size = 0;
    weir_status status = size_of(storage, name, &file_size, err);
    if (status != WEIR_OK || offset >= file_size || size == 0) return status;
    size = WEIR_MIN(size, file_size - offset);
    char operation[80];
    snprintf(operation, sizeof operation, "OPEN&offset=%" PRIu64 "&length=%" PRIu64, offset, size);
    weir_webhdfs_call call = {.method = "GET", .name = name, .operation = operation, .reply.data = out};
    size_t start = out->size;
    status = weir_webhdfs_perform(&storage->client, &call, err);
    if (status != WEIR_OK || out->size - start == size) return status;
    return weir_fail(err, WEIR_IO, "only a part of %s/%s could be read", base->location, name);
}

typedef struct tree_walk {
    hdfs_storage *storage;
    const char *prefix;
    weir_file_visitor *visit; /* NULL to remove unfinished uploads instead. */
    void *context;
} tree_walk;

static weir_status walk_directory(const tree_walk *walk, const char *directory, weir_error *err);

static weir_status walk_entry(const tree_walk *walk, const weir_file_info *file, bool is_directory, weir_error *err) {
    const char *leaf = weir_last_part(file->name);
    if (!weir_may_hold_matches(file->name, walk->prefix)) return WEIR_OK;
    if (is_directory) return walk_directory(walk, file->name, err);
    if (walk->visit == NULL)
        return weir_starts_with(leaf, WEIR_UPLOAD_PREFIX) ? delete_file(walk->storage, file->name, err) : WEIR_OK;
    if (!weir_starts_with(file->name, walk->prefix) || weir_starts_with(leaf, WEIR_PRIVATE_PREFIX)) return WEIR_OK;
    return walk->visit(walk->context, file, err);
}

static weir_status walk_directory(const tree_walk *walk, const char *directory, weir_error *err) {
    weir_webhdfs_call call = {.method = "GET", .name = directory, .operation = "LISTSTATUS"};
    weir_status status = weir_webhdfs_send(&walk->storage->client, &call, err);
    bool absent = status == WEIR_NOT_FOUND;
    weir_file_info file = {0};
    const char *leaf = "";
    bool is_directory = false;
    for (size_t i = 0; i < call.answer.elements.count && status == WEIR_OK; i++) {
        const weir_element *element = &call.answer.elements.items[i];
        if (strcmp(element->name, "pathSuffix") == 0) leaf = element->text;
        if (strcmp(element->name, "type") == 0) is_directory = strcmp(element->text, "DIRECTORY") == 0;
        if (strcmp(element->name, "length") == 0) file.size = strtoull(element->text, NULL, 10);
        if (strcmp(element->name, "modificationTime") == 0) file.modified = strtoll(element->text, NULL, 10);
        if (strcmp(element->name, "FileStatus") != 0 || *leaf == '\0') continue;
        file.name = weir_arena_printf(&call.answer.arena, "%s%s%s", directory, *directory != '\0' ? "/" : "", leaf);
        status = file.name != NULL ? walk_entry(walk, &file, is_directory, err) : weir_out_of_memory(err);
    }
    weir_webhdfs_call_destroy(&call);
    return absent ? WEIR_OK : status;
}

static weir_status hdfs_list(weir_storage *base, const char *prefix, weir_file_visitor *visit, void *context,
                             weir_error *err) {
    return walk_directory(&(tree_walk){(hdfs_storage *)base, prefix, visit, context}, "", err);
}

static weir_status hdfs_remove(weir_storage *base, const char *name, weir_error *err) {
    hdfs_storage *storage = (hdfs_storage *)base;
    weir_status status = weir_fence_check(&storage->fence, base, err);
    return status != WEIR_OK ? status : delete_file(storage, name, err);
}

static weir_status hdfs_claim(weir_storage *base, weir_error *err) {
    hdfs_storage *storage = (hdfs_storage *)base;
    weir_webhdfs_call call = {
        .method = "PUT", .name = WEIR_WRITER_FILE, .operation = CREATE, .body = weir_fence_raise(&storage->fence)};
    weir_status status = weir_webhdfs_perform(&storage->client, &call, err);
    return status != WEIR_OK ? status : walk_directory(&(tree_walk){.storage = storage, .prefix = ""}, "", err);
}

static void hdfs_free(weir_storage *base) {
    weir_webhdfs_client_destroy(&((hdfs_storage *)base)->client);
    free(base);
}

weir_status weir_webhdfs_storage_open(const weir_uri *uri, weir_settings settings, weir_storage **out,
                                      weir_error *err) {
    static const weir_storage_ops ops = {hdfs_create, hdfs_read, hdfs_list, hdfs_remove, hdfs_claim, hdfs_free};
    hdfs_storage *storage = calloc(1, sizeof *storage);
    if (storage == NULL) return weir_out_of_memory(err);
    weir_status status = weir_webhdfs_client_init(&storage->client, uri, settings, err);
    storage->base = (weir_storage){&ops, storage->client.location, NULL};
    if (status == WEIR_OK)
        *out = &storage->base;
    else
        hdfs_free(&storage->base);
    return status;
}
