#include "connectors/output/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "storage/disk.h"

enum {
    WRITE_BYTES = 64 << 10, /* Fewer are gathered first. */
    WRITE_BEHIND_BYTES = 8 << 20,
    UPLOAD_BYTES = 1 << 20,
};

struct weir_spool {
    weir_storage *staging;
    weir_file_name name;
    weir_file_name path;
    int fd;
    weir_buf gathered;
    uint64_t written;
    uint64_t sent; /* To the disk. Deferred work alone uses it. */
};

static weir_status create_temporary(weir_spool *spool, weir_error *err) {
    const char *directory = secure_getenv("TMPDIR");
    snprintf(spool->path.text, sizeof spool->path.text, "%s/weir-XXXXXX", directory != NULL ? directory : P_tmpdir);
    spool->fd = mkostemp(spool->path.text, O_CLOEXEC);
    if (spool->fd < 0) return weir_fail_errno(err, errno, "cannot create %s", spool->path.text);
    unlink(spool->path.text);
    return WEIR_OK;
}

weir_status weir_spool_new(weir_storage *staging, const weir_piece *piece, weir_spool **out, weir_error *err) {
    weir_spool *spool = calloc(1, sizeof *spool);
    if (spool == NULL) return weir_out_of_memory(err);
    spool->staging = staging;
    spool->name = weir_piece_name(piece);
    spool->path = weir_path_in(staging, spool->name.text);
    weir_status status =
        staging->directory != NULL ? weir_disk_create(spool->path.text, &spool->fd, err) : create_temporary(spool, err);
    if (status == WEIR_OK)
        *out = spool;
    else
        free(spool);
    return status;
}

static void spool_free(weir_spool *spool) {
    close(spool->fd);
    weir_buf_destroy(&spool->gathered);
    free(spool);
}

/* Sending the piece to the disk as it grows keeps the sync at the checkpoint short. */
static weir_status write_behind(void *argument, weir_error *err) {
    weir_spool *spool = argument;
    spool->sent += WRITE_BEHIND_BYTES;
    return weir_disk_write_behind(spool->fd, spool->sent - WRITE_BEHIND_BYTES, spool->sent, spool->path.text, err);
}

weir_status weir_spool_write(weir_spool *spool, weir_context *ctx, weir_bytes bytes, weir_error *err) {
    if (bytes.size < WRITE_BYTES || spool->gathered.size != 0) {
        weir_buf_append(&spool->gathered, bytes.data, bytes.size);
        if (spool->gathered.failed) return weir_out_of_memory(err);
        if (spool->gathered.size < WRITE_BYTES) return WEIR_OK;
        bytes = weir_buf_bytes(&spool->gathered);
        spool->gathered.size = 0;
    }
    weir_status status = weir_disk_write(spool->fd, bytes, spool->path.text, err);
    if (status != WEIR_OK || spool->staging->directory == NULL) return status;
    uint64_t windows = spool->written / WRITE_BEHIND_BYTES;
    spool->written += bytes.size;
    for (; windows < spool->written / WRITE_BEHIND_BYTES; windows++) weir_defer(ctx, write_behind, spool);
    return WEIR_OK;
}

static weir_status upload(weir_spool *spool, weir_error *err) {
    weir_upload *to = NULL;
    weir_status status = spool->staging->ops->create(spool->staging, spool->name.text, &to, err);
    if (status != WEIR_OK) return status;
    weir_buf *bytes = &spool->gathered;
    for (uint64_t offset = 0; status == WEIR_OK; offset += bytes->size) {
        bytes->size = 0;
        status = weir_disk_read(spool->fd, offset, UPLOAD_BYTES, bytes, spool->path.text, err);
        if (status == WEIR_OK && bytes->size == 0) return to->finish(to, err);
        if (status == WEIR_OK) status = to->write(to, weir_buf_bytes(bytes), err);
    }
    to->abandon(to);
    return status;
}

static weir_status seal(void *argument, weir_error *err) {
    weir_spool *spool = argument;
    const char *directory = spool->staging->directory;
    weir_status status = weir_disk_write(spool->fd, weir_buf_bytes(&spool->gathered), spool->path.text, err);
    if (status == WEIR_OK)
        status = directory != NULL ? weir_disk_sync(spool->fd, spool->path.text, err) : upload(spool, err);
    if (status == WEIR_OK && directory != NULL) status = weir_disk_sync_directory(directory, err);
    if (status == WEIR_OK)
        spool_free(spool);
    else
        weir_spool_discard(spool);
    return status;
}

void weir_spool_seal(weir_spool *spool, weir_context *ctx) {
    weir_defer(ctx, seal, spool);
}

void weir_spool_discard(weir_spool *spool) {
    if (spool == NULL) return;
    if (spool->staging->directory != NULL) unlink(spool->path.text); /* Or else the next run does. */
    spool_free(spool);
}
