/* Every step can be repeated, and the receipt is set back last. */
#include "connectors/rewind.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "connectors/location.h"
#include "connectors/output/publish.h"
#include "connectors/output/saved.h"
#include "storage/disk.h"

typedef struct rewinding {
    weir_outbox box;
    weir_saved_output saved; /* The target's. Without `has_lane`, it wrote somewhere else. */
    weir_inventory parts;
    weir_receipt receipt; /* As it is to be. */
    const weir_logger *logger;
} rewinding;

bool weir_is_file_output(const weir_operator_info *sink) {
    weir_saved_output saved = {0};
    weir_error damage; /* The rewind itself reports it. */
    bool writes_files = weir_saved_output_read(&saved, sink, &damage) != WEIR_OK || saved.location != NULL;
    weir_saved_output_destroy(&saved);
    return writes_files;
}

bool weir_file_output_is_spent(const weir_operator_info *sink) {
    weir_saved_output saved = {0};
    weir_error damage;
    bool spent = weir_saved_output_read(&saved, sink, &damage) == WEIR_OK && saved.is_ours && !saved.owes;
    weir_saved_output_destroy(&saved);
    return spent;
}

/* Makes a file of the first `header_size` bytes of another, and of its bytes `start` to `end`. */
static weir_status excerpt(weir_storage *from, const char *name, uint64_t header_size, uint64_t start, uint64_t end,
                           weir_storage *to, const char *new_name, weir_error *err) {
    weir_upload *upload = NULL;
    weir_status status = to->ops->create(to, new_name, &upload, err);
    if (status != WEIR_OK) return status;
    status = weir_copy_range(from, name, 0, header_size, upload, err);
    if (status == WEIR_OK) status = weir_copy_range(from, name, start, end, upload, err);
    return weir_end_upload(upload, status, err);
}

static uint64_t body_size(const weir_piece *piece) {
    return (uint64_t)(piece->size - piece->header_size);
}

/* A rolled part may hold records from both sides of the target. It goes aside whole, and the earlier records become
 * staged pieces again. */
static weir_status restage_rolled(const rewinding *self, weir_error *err) {
    const weir_outbox *box = &self->box;
    const weir_pieces *pieces = &self->saved.pieces;
    uint64_t bytes = 0;
    for (size_t first = pieces->count; first-- > 0;) {
        const weir_piece *piece = &pieces->items[first];
        bytes += body_size(piece);
        if (first != 0 && piece[-1].checkpoint == piece->checkpoint) continue;
        weir_file_name name = weir_part_name(box, (uint64_t)piece->checkpoint, 0);
        size_t part = weir_name_set_find(&self->parts.names, name.text);
        if (part == WEIR_NO_NAME) continue;
        uint64_t header_size = (uint64_t)piece->header_size;
        if (self->parts.sizes.items[part] <= header_size + bytes) break;

        weir_status status = WEIR_OK;
        for (uint64_t at = header_size; status == WEIR_OK && piece != pieces->items + pieces->count; piece++) {
            status = excerpt(box->parts, name.text, header_size, at, at + body_size(piece), box->staging,
                             weir_piece_name(piece).text, err);
            at += body_size(piece);
        }
        return status;
    }
    return WEIR_OK;
}

/* The target's last pieces count as unpublished again if they are still, or once more, staged. */
static weir_status plan_receipt(rewinding *self, weir_error *err) {
    const weir_pieces *pieces = &self->saved.pieces;
    weir_receipt *receipt = &self->receipt;
    *receipt = self->box.receipt;
    receipt->through = self->saved.through;
    receipt->run = self->saved.run;
    receipt->total = self->saved.total;
    weir_inventory staged = {0};
    weir_status status = weir_outbox_staged(&self->box, &staged, err);
    uint64_t total = receipt->total;
    for (size_t i = pieces->count; i-- > 0 && weir_is_staged(&staged, &pieces->items[i]);) {
        total -= body_size(&pieces->items[i]);
        if (i != 0 && pieces->items[i - 1].checkpoint == pieces->items[i].checkpoint) continue;
        receipt->through = (uint64_t)pieces->items[i].checkpoint - 1;
        receipt->total = total;
    }
    receipt->settled = WEIR_MIN(receipt->settled, receipt->through);
    weir_inventory_destroy(&staged);
    return status;
}

static weir_status move_part(const rewinding *self, size_t part, const char *aside, weir_error *err) {
    weir_storage *parts = self->box.parts;
    const char *name = self->parts.names.names.items[part];
    weir_file_name new_name;
    snprintf(new_name.text, sizeof new_name.text, "%s/%s", aside, name);
    if (parts->directory == NULL) {
        weir_status status = excerpt(parts, name, 0, 0, self->parts.sizes.items[part], parts, new_name.text, err);
        return status == WEIR_OK ? parts->ops->remove(parts, name, err) : status;
    }
    weir_status status = weir_disk_make_directories(weir_path_in(parts, aside).text, err);
    if (status != WEIR_OK) return status;
    return weir_disk_rename(weir_path_in(parts, name).text, weir_path_in(parts, new_name.text).text, err);
}

static weir_status rewind_directory(rewinding *self, const char *aside, weir_error *err) {
    weir_storage *parts = self->box.parts;
    weir_status status = weir_outbox_parts(&self->box, &self->parts, err);
    if (status == WEIR_OK) status = restage_rolled(self, err);
    if (status == WEIR_OK) status = plan_receipt(self, err);
    size_t moved = 0;
    for (size_t i = 0; i < self->parts.sizes.count && status == WEIR_OK; i++) {
        if (weir_part_checkpoint(self->parts.names.names.items[i]) <= self->receipt.through) continue;
        status = move_part(self, i, aside, err);
        moved++;
    }
    if (status == WEIR_OK && moved == 0)
        weir_say(self->logger, "the later parts are no longer in %s; their records will be written again",
                 self->box.location);
    if (status != WEIR_OK || moved == 0) return status;
    if (parts->directory != NULL) status = weir_disk_sync_directory(weir_path_in(parts, aside).text, err);
    if (parts->directory != NULL && status == WEIR_OK) status = weir_disk_sync_directory(parts->directory, err);
    weir_say(self->logger, "moved %zu later part%s to %s", moved, moved == 1 ? "" : "s",
             weir_path_in(parts, aside).text);
    return status;
}

static weir_status cut_file(const char *path, uint64_t size, weir_error *err) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    weir_status status = fd >= 0 && ftruncate(fd, (off_t)size) == 0
                             ? weir_disk_sync(fd, path, err)
                             : weir_fail_errno(err, errno, "cannot cut %s", path);
    if (fd >= 0) close(fd);
    return status;
}

static weir_status rewind_file(rewinding *self, const char *aside, weir_error *err) {
    weir_outbox *box = &self->box;
    const weir_receipt *now = &box->receipt;
    uint64_t size = 0;
    weir_status status = plan_receipt(self, err);
    if (status == WEIR_OK) status = weir_outbox_file_size(box, &size, err);
    if (status != WEIR_OK) return status;
    if (size > now->end)
        return weir_fail(err, WEIR_REFUSED, "something else has added to %s; move it away first", box->location);
    uint64_t later = now->total - WEIR_MIN(self->receipt.total, now->total);
    uint64_t keep = now->end > now->header_size + later ? now->end - later : 0;
    self->receipt.start = self->receipt.end = keep;
    if (size <= keep) return WEIR_OK;

    const char *name = weir_last_part(box->location);
    const char *directory = weir_arena_printf(&box->arena, "%.*s", (int)(name - box->location), box->location);
    const char *new_name = weir_arena_printf(&box->arena, "%s/%s", aside, name);
    weir_storage *around = NULL;
    status = directory != NULL && new_name != NULL ? weir_local_storage_open(directory, &around, err)
                                                   : weir_out_of_memory(err);
    if (status == WEIR_OK)
        status = excerpt(around, name, keep != 0 ? now->header_size : 0, keep, size, box->staging, new_name, err);
    weir_storage_free(around);
    if (status == WEIR_OK) status = cut_file(box->location, keep, err);
    if (status == WEIR_OK)
        weir_say(self->logger, "moved the later records of %s to %s", box->location,
                 weir_path_in(box->staging, new_name).text);
    return status;
}

static weir_status read_target(rewinding *self, const char *location, const weir_manifest *target, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < target->operators.count; i++) {
        const weir_operator_info *sink = &target->operators.items[i];
        if (sink->is_sink && sink->identity != NULL && strcmp(sink->identity, location) == 0)
            status = weir_saved_output_read(&self->saved, sink, err);
    }
    if (!self->saved.has_lane) self->saved.through = target->id;
    return status;
}

/* Only its receipt tells whether a place is a directory or a single file, which may both have been moved away. */
static weir_status open_box(rewinding *self, const char *location, weir_settings settings, weir_error *err) {
    weir_status status = WEIR_OK;
    if (!weir_is_uri(location)) {
        status = weir_outbox_init(&self->box, location, "", WEIR_COMMON_LANE, settings, err);
        if (status == WEIR_OK) status = weir_outbox_read_receipt(&self->box, err);
        if (status != WEIR_OK || self->box.receipt.lineage != NULL) return status;
        weir_outbox_destroy(&self->box);
    }
    const char *extension = self->saved.extension;
    status = weir_outbox_init(&self->box, location, extension != NULL && *extension ? extension : "csv",
                              WEIR_COMMON_LANE, settings, err);
    return status == WEIR_OK ? weir_outbox_read_receipt(&self->box, err) : status;
}

static weir_status rewind_box(rewinding *self, const weir_manifest *target, weir_error *err) {
    weir_outbox *box = &self->box;
    if (box->receipt.lineage == NULL || strcmp(box->receipt.lineage, target->lineage) != 0) {
        weir_say(self->logger, "the job's output is no longer at %s; later records will be written again",
                 box->location);
        return WEIR_OK;
    }
    weir_status status = weir_outbox_claim(box, err);
    if (status == WEIR_OK) status = weir_outbox_read_receipt(box, err);
    bool further =
        self->saved.has_lane ? weir_went_further(&box->receipt, &self->saved) : box->receipt.through > target->id;
    if (status != WEIR_OK || !further) return status;

    char aside[64];
    snprintf(aside, sizeof aside, ".rewound-%" PRIu64, box->receipt_number);
    status = weir_outbox_is_file(box) ? rewind_file(self, aside + 1, err) : rewind_directory(self, aside, err);
    return status == WEIR_OK ? weir_outbox_write_receipt(box, self->receipt, err) : status;
}

weir_status weir_rewind_output(const char *location, const weir_manifest *target, weir_settings settings,
                               const weir_logger *logger, weir_error *err) {
    rewinding self = {.logger = logger};
    weir_status status = read_target(&self, location, target, err);
    if (status == WEIR_OK) status = open_box(&self, location, settings, err);
    if (status == WEIR_OK) status = rewind_box(&self, target, err);
    weir_inventory_destroy(&self.parts);
    weir_outbox_destroy(&self.box);
    weir_saved_output_destroy(&self.saved);
    return status;
}
