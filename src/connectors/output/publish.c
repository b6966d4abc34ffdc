#include "connectors/output/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "storage/disk.h"

enum { LOCAL_COPY_BYTES = 512 << 10, REMOTE_COPY_BYTES = 16 << 20 };

static int by_checkpoint(const void *first, const void *second) {
    const weir_piece *a = first;
    const weir_piece *b = second;
    if (a->checkpoint != b->checkpoint) return a->checkpoint < b->checkpoint ? -1 : 1;
    return (a->subtask > b->subtask) - (a->subtask < b->subtask);
}

void weir_pieces_sort(weir_pieces *pieces) {
    if (pieces->count > 1) qsort(pieces->items, pieces->count, sizeof(weir_piece), by_checkpoint);
}

weir_status weir_copy_range(weir_storage *from, const char *name, uint64_t start, uint64_t end, weir_upload *to,
                            weir_error *err) {
    uint64_t step = from->directory != NULL ? LOCAL_COPY_BYTES : REMOTE_COPY_BYTES;
    weir_buf bytes = {0};
    weir_status status = WEIR_OK;
    for (; start < end && status == WEIR_OK; start += bytes.size) {
        bytes.size = 0;
        status = from->ops->read(from, name, start, WEIR_MIN(step, end - start), &bytes, err);
        if (status == WEIR_OK && bytes.size == 0)
            status = weir_fail(err, WEIR_CORRUPT, "%s is cut short", weir_path_in(from, name).text);
        if (status == WEIR_OK) status = to->write(to, weir_buf_bytes(&bytes), err);
    }
    weir_buf_destroy(&bytes);
    return status;
}

weir_status weir_end_upload(weir_upload *upload, weir_status status, weir_error *err) {
    if (status != WEIR_OK) {
        upload->abandon(upload);
        return status;
    }
    status = upload->finish(upload, err);
    return status == WEIR_EXISTS ? WEIR_OK : status;
}

static weir_status copy_pieces(const weir_outbox *box, const weir_piece *pieces, size_t count, bool with_header,
                               weir_upload *to, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++) {
        uint64_t start = i == 0 && with_header ? 0 : (uint64_t)pieces[i].header_size;
        status =
            weir_copy_range(box->staging, weir_piece_name(&pieces[i]).text, start, (uint64_t)pieces[i].size, to, err);
    }
    return status;
}

static weir_status unstage_all(const weir_outbox *box, const weir_piece *pieces, size_t count, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++)
        status = weir_outbox_unstage(box, weir_piece_name(&pieces[i]).text, err);
    return status;
}

/* A part that is there already is this one: names are never used twice, and the directory is the job's alone. */
static weir_status make_part(const weir_outbox *box, const weir_piece *pieces, size_t count, weir_error *err) {
    weir_file_name name =
        weir_part_name(box, (uint64_t)pieces->checkpoint,
                       box->receipt.joined && box->lane == WEIR_COMMON_LANE ? 0 : (uint64_t)pieces->subtask);
    weir_status status;
    if (count == 1 && box->staging->directory != NULL) {
        status = weir_disk_rename(weir_path_in(box->staging, weir_piece_name(pieces).text).text,
                                  weir_path_in(box->parts, name.text).text, err);
        if (status == WEIR_OK) return WEIR_OK;
    } else {
        weir_upload *upload = NULL;
        status = box->parts->ops->create(box->parts, name.text, &upload, err);
        if (status != WEIR_OK) return status;
        status = weir_end_upload(upload, copy_pieces(box, pieces, count, true, upload, err), err);
    }
    return status == WEIR_OK || status == WEIR_EXISTS ? unstage_all(box, pieces, count, err) : status;
}

typedef struct appender {
    weir_upload base;
    int fd;
    const char *path;
} appender;

static weir_status append_bytes(weir_upload *base, weir_bytes bytes, weir_error *err) {
    const appender *self = (const appender *)base;
    return weir_disk_write(self->fd, bytes, self->path, err);
}

static weir_status changed_by_others(const weir_outbox *box, uint64_t size, weir_error *err) {
    return weir_fail(err, WEIR_REFUSED,
                     "%s has %" PRIu64 " bytes, but the job left it with %" PRIu64 ", so something else changed it.\n"
                     "Put it back as it was, or move it away to have later records go into a new file",
                     box->location, size, box->receipt.end);
}

static weir_status append_to_file(const weir_outbox *box, const weir_piece *pieces, size_t count, weir_error *err) {
    const char *path = box->location;
    uint64_t start = box->receipt.start;
    if (start == 0 && count == 1) {
        weir_status status = weir_disk_rename(weir_path_in(box->staging, weir_piece_name(pieces).text).text, path, err);
        if (status != WEIR_EXISTS) return status == WEIR_OK ? weir_disk_sync_parent(path, err) : status;
    }
    uint64_t size = 0;
    weir_status status = weir_outbox_file_size(box, &size, err);
    if (status == WEIR_OK && (size < start || size > box->receipt.end))
        status = weir_fail(err, WEIR_REFUSED, "%s was moved or changed before a commit to it was complete; put it back",
                           path);
    if (status != WEIR_OK) return status;

    appender to = {{.write = append_bytes}, open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666), path};
    if (to.fd < 0) return weir_fail_errno(err, errno, "cannot open %s", path);
    if (lseek(to.fd, (off_t)start, SEEK_SET) < 0) status = weir_fail_errno(err, errno, "cannot write %s", path);
    if (status == WEIR_OK) status = copy_pieces(box, pieces, count, start == 0, &to.base, err);
    /* A full disk would leave half a line. If this fails too, the next run completes the line. */
    if (status != WEIR_OK) (void)!ftruncate(to.fd, (off_t)size);
    if (status == WEIR_OK) status = weir_disk_sync(to.fd, path, err);
    close(to.fd);
    if (status == WEIR_OK && start == 0) status = weir_disk_sync_parent(path, err);
    return status == WEIR_OK ? unstage_all(box, pieces, count, err) : status;
}

/* Carries out what the receipt says, from any point at which a crash stopped that. */
static weir_status deliver(const weir_outbox *box, const weir_piece *pieces, size_t count, const weir_inventory *staged,
                           weir_error *err) {
    if (count == 0) return WEIR_OK;
    size_t group = box->receipt.joined || weir_outbox_is_file(box) ? count : 1;
    weir_status status = WEIR_OK;
    for (size_t first = 0; first < count && status == WEIR_OK; first += group) {
        /* No piece of a group is removed before all are published. */
        bool done = false;
        for (size_t i = first; i < first + group; i++) done |= !weir_is_staged(staged, &pieces[i]);
        if (!done) status = (weir_outbox_is_file(box) ? append_to_file : make_part)(box, pieces + first, group, err);
    }
    bool renamed = !weir_outbox_is_file(box) && box->parts->directory != NULL;
    return status == WEIR_OK && renamed ? weir_disk_sync_directory(box->parts->directory, err) : status;
}

static weir_status begin(weir_outbox *box, const weir_piece *pieces, size_t count, bool joined,
                         const weir_inventory *staged, weir_error *err) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!weir_is_staged(staged, &pieces[i]))
            return weir_fail(err, WEIR_REFUSED,
                             "output of checkpoint %" PRId64 " was staged as %s, and is now missing or changed.\n"
                             "Put it back, or `weir rewind` to an earlier snapshot to make it again. If it was "
                             "published before it was moved, or is not needed, pass --accept-lost-output once",
                             pieces[i].checkpoint, weir_path_in(box->staging, weir_piece_name(&pieces[i]).text).text);
        bytes += (uint64_t)(pieces[i].size - pieces[i].header_size);
    }
    weir_receipt receipt = box->receipt;
    receipt.settled = receipt.through;
    receipt.through = (uint64_t)pieces[count - 1].checkpoint;
    receipt.run = (uint64_t)pieces[count - 1].run;
    receipt.total += bytes;
    receipt.joined = joined;
    receipt.header_size = (uint64_t)pieces->header_size;
    if (weir_outbox_is_file(box)) {
        weir_status status = weir_outbox_file_size(box, &receipt.start, err);
        if (status != WEIR_OK) return status;
        if (receipt.start != 0 && receipt.start != receipt.end) return changed_by_others(box, receipt.start, err);
        receipt.end = (receipt.start != 0 ? receipt.start : (uint64_t)pieces->header_size) + bytes;
    }
    weir_status status = weir_outbox_write_receipt(box, receipt, err);
    return status == WEIR_OK ? deliver(box, pieces, count, staged, err) : status;
}

weir_status weir_publish(weir_outbox *box, const weir_piece *pieces, size_t count, bool joined, weir_error *err) {
    weir_inventory staged = {0};
    weir_status status = weir_outbox_staged(box, &staged, err);
    if (status == WEIR_OK) status = begin(box, pieces, count, joined, &staged, err);
    weir_inventory_destroy(&staged);
    return status;
}

static size_t count_through(const weir_pieces *pieces, uint64_t checkpoint) {
    size_t count = 0;
    while (count < pieces->count && (uint64_t)pieces->items[count].checkpoint <= checkpoint) count++;
    return count;
}

weir_status weir_publish_restored(weir_outbox *box, weir_pieces *pieces, bool accept_loss, size_t *lost,
                                  weir_error *err) {
    size_t settled = count_through(pieces, box->receipt.settled);
    size_t begun = count_through(pieces, box->receipt.through);
    weir_inventory staged = {0};
    weir_status status = pieces->count != 0 ? weir_outbox_staged(box, &staged, err) : WEIR_OK;
    if (status == WEIR_OK && begun != settled)
        status = deliver(box, pieces->items + settled, begun - settled, &staged, err);

    size_t end = begun;
    for (size_t i = begun; i < pieces->count; i++)
        if (!accept_loss || weir_is_staged(&staged, &pieces->items[i])) pieces->items[end++] = pieces->items[i];
    *lost = pieces->count - end;
    pieces->count = end;
    if (status == WEIR_OK && end != begun) {
        /* Pieces of several checkpoints were mostly kept back to make one part. */
        bool joined = pieces->items[begun].checkpoint != pieces->items[end - 1].checkpoint;
        status = begin(box, pieces->items + begun, end - begun, joined, &staged, err);
    }
    weir_inventory_destroy(&staged);

    uint64_t size = 0;
    if (status == WEIR_OK && weir_outbox_is_file(box)) status = weir_outbox_file_size(box, &size, err);
    return status == WEIR_OK && size != 0 && size != box->receipt.end ? changed_by_others(box, size, err) : status;
}
