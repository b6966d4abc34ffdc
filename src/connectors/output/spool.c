/* Records gather in blocks. A full block goes straight to the disk, off the worker's thread and past the page cache,
 * which would cost a tenth of a simple job's time and leave a long sync for the checkpoint. When the disk falls behind,
 * or takes no direct writes, the worker puts the block in the page cache itself. */
#include "connectors/output/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "connectors/output/publish.h"
#include "storage/disk.h"

enum { BLOCK_BYTES = 1 << 20, BLOCK_ALIGNMENT = 4096, BLOCKS = 4 };

typedef struct block {
    weir_spool *spool;
    uint8_t *data;
    uint64_t offset;
    atomic_bool in_flight;
} block;

struct weir_spool {
    weir_storage *staging;
    weir_file_name name;
    weir_file_name path;
    int fd;
    int direct_fd; /* Or -1. */
    uint64_t size;
    block *filling;
    block blocks[BLOCKS];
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
    spool->direct_fd = -1;
    spool->filling = spool->blocks;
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
    if (spool->direct_fd >= 0) close(spool->direct_fd);
    for (size_t i = 0; i < BLOCKS; i++) free(spool->blocks[i].data);
    free(spool);
}

static weir_status write_cached(const weir_spool *spool, const block *from, size_t size, weir_error *err) {
    return weir_disk_write_at(spool->fd, from->offset, (weir_bytes){from->data, size}, spool->path.text, err);
}

static weir_status write_direct(void *argument, weir_error *err) {
    block *full = argument;
    /* Whatever went wrong, the plain way either works or names the cause. */
    bool written = pwrite(full->spool->direct_fd, full->data, BLOCK_BYTES, (off_t)full->offset) == BLOCK_BYTES;
    weir_status status = written ? WEIR_OK : write_cached(full->spool, full, BLOCK_BYTES, err);
    atomic_store(&full->in_flight, false);
    return status;
}

static weir_status send_block(weir_spool *spool, weir_context *ctx, weir_error *err) {
    block *full = spool->filling;
    if (full->offset == 0 && spool->staging->directory != NULL)
        spool->direct_fd = open(spool->path.text, O_WRONLY | O_DIRECT | O_CLOEXEC);
    for (block *next = spool->blocks; spool->direct_fd >= 0 && next != spool->blocks + BLOCKS; next++) {
        if (next == full || atomic_load(&next->in_flight)) continue;
        spool->filling = next;
        full->spool = spool;
        atomic_store(&full->in_flight, true);
        weir_defer(ctx, write_direct, full);
        return WEIR_OK;
    }
    weir_status status = write_cached(spool, full, BLOCK_BYTES, err);
    if (spool->staging->directory != NULL)
        (void)sync_file_range(spool->fd, (off_t)full->offset, BLOCK_BYTES, SYNC_FILE_RANGE_WRITE);
    return status;
}

weir_status weir_spool_write(weir_spool *spool, weir_context *ctx, weir_bytes bytes, weir_error *err) {
    weir_status status = WEIR_OK;
    for (weir_reader reader = weir_reader_of(bytes); reader.left != 0 && status == WEIR_OK;) {
        block *filling = spool->filling;
        if (filling->data == NULL) filling->data = aligned_alloc(BLOCK_ALIGNMENT, BLOCK_BYTES);
        if (filling->data == NULL) return weir_out_of_memory(err);
        size_t used = spool->size % BLOCK_BYTES;
        weir_bytes taken = weir_take(&reader, WEIR_MIN(reader.left, BLOCK_BYTES - used));
        memcpy(filling->data + used, taken.data, taken.size);
        filling->offset = spool->size - used;
        spool->size += taken.size;
        if (used + taken.size == BLOCK_BYTES) status = send_block(spool, ctx, err);
    }
    return status;
}

static weir_status upload(weir_spool *spool, weir_error *err) {
    weir_upload *to = NULL;
    weir_status status = spool->staging->ops->create(spool->staging, spool->name.text, &to, err);
    if (status != WEIR_OK) return status;
    weir_buf bytes = {0};
    for (uint64_t offset = 0; status == WEIR_OK && offset < spool->size; offset += BLOCK_BYTES) {
        bytes.size = 0;
        status = weir_disk_read(spool->fd, offset, BLOCK_BYTES, &bytes, spool->path.text, err);
        if (status == WEIR_OK) status = to->write(to, weir_buf_bytes(&bytes), err);
    }
    weir_buf_destroy(&bytes);
    return weir_end_upload(to, status, err);
}

static weir_status seal(void *argument, weir_error *err) {
    weir_spool *spool = argument;
    const char *directory = spool->staging->directory;
    weir_status status = write_cached(spool, spool->filling, spool->size % BLOCK_BYTES, err);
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
