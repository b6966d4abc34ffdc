#include "connectors/output/recovery.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "connectors/output/leave.h"
#include "connectors/output/publish.h"
#include "storage/disk.h"

typedef struct recovery {
    weir_context *ctx;
    const weir_text_output *output;
    weir_outbox *box;
    weir_saved_output saved;
    bool continues; /* The snapshot wrote to this very place. */

    /* What is there. */
    weir_inventory parts;
    uint64_t file_size;
    bool replace;
} recovery;

static bool same_text(const char *a, const char *b) {
    return a != NULL && b != NULL && strcmp(a, b) == 0;
}

/* Whether the receipt is from an earlier start of the same command. */
static bool is_own(const recovery *self) {
    const weir_receipt *receipt = &self->box->receipt;
    const weir_endpoint *endpoint = self->output->endpoint;
    if (same_text(receipt->lineage, endpoint->lineage_to_clear)) return true;
    return same_text(receipt->job_name, endpoint->job_name) &&
           (receipt->checkpoint_location == NULL ||
            same_text(receipt->checkpoint_location, endpoint->checkpoint_location));
}

static weir_status refuse_unknown(const recovery *self, const char *name, weir_error *err) {
    return weir_fail(err, WEIR_REFUSED,
                     "%s%s%s is there already, and is not as this job wrote it, so the job will neither add to it nor "
                     "replace it.\nMove it away, or write somewhere else",
                     self->box->location, name != NULL ? "/" : "", name != NULL ? name : "");
}

static weir_status refuse_other_lineage(const recovery *self, weir_error *err) {
    const weir_receipt *receipt = &self->box->receipt;
    if (is_own(self))
        return weir_fail(err, WEIR_REFUSED,
                         "%s holds the output of an earlier run, which this run does not carry on from.\n"
                         "Pass --fresh to replace it, or write somewhere else",
                         self->box->location);
    const char *checkpoints = receipt->checkpoint_location;
    return weir_fail(err, WEIR_REFUSED,
                     "%s holds the output of another job: '%s'%s%s.\nMove it away, or write somewhere else",
                     self->box->location, receipt->job_name, checkpoints != NULL ? ", with checkpoints in " : "",
                     checkpoints != NULL ? checkpoints : "");
}

static weir_status refuse_going_back(const recovery *self, uint64_t through, weir_error *err) {
    const char *checkpoints = self->box->receipt.checkpoint_location;
    return weir_fail(err, WEIR_REFUSED,
                     "%s has output committed up to checkpoint %" PRIu64 ", which this run would repeat: it starts "
                     "from an earlier snapshot.\nMove that output aside with `weir rewind %s SNAPSHOT`, or write "
                     "somewhere else",
                     self->box->location, through, checkpoints != NULL ? checkpoints : "CHECKPOINT_DIR");
}

/* Only a job with checkpoints comes back for what it has staged. */
static weir_status check_nothing_staged(const recovery *self, weir_error *err) {
    if (is_own(self) || self->box->receipt.checkpoint_location == NULL) return WEIR_OK;
    weir_inventory staged = {0};
    weir_status status = weir_outbox_staged(self->box, &staged, err);
    for (size_t i = 0; i < staged.sizes.count && status == WEIR_OK; i++)
        if (weir_is_piece_name(staged.names.names.items[i])) status = refuse_other_lineage(self, err);
    weir_inventory_destroy(&staged);
    return status;
}

static weir_status look(recovery *self, weir_error *err) {
    weir_inventory_destroy(&self->parts);
    self->parts = (weir_inventory){0};
    weir_status status = weir_outbox_read_receipt(self->box, err);
    if (status != WEIR_OK) return status;
    return weir_outbox_is_file(self->box) ? weir_outbox_file_size(self->box, &self->file_size, err)
                                          : weir_outbox_parts(self->box, &self->parts, err);
}

/* Changes nothing but `replace`. */
static weir_status judge(recovery *self, weir_error *err) {
    weir_status status = look(self, err);
    if (status != WEIR_OK) return status;
    const weir_receipt *receipt = &self->box->receipt;
    const weir_endpoint *endpoint = self->output->endpoint;
    bool same_lineage = same_text(receipt->lineage, weir_lineage(self->ctx));
    self->replace = same_text(receipt->lineage, endpoint->lineage_to_clear) || (endpoint->fresh && is_own(self));

    bool carries_on = (same_lineage && !self->replace) || (receipt->lineage == NULL && self->continues);
    uint64_t latest_part = 0;
    for (size_t i = 0; i < self->parts.sizes.count; i++) {
        const char *name = self->parts.names.names.items[i];
        uint64_t checkpoint = weir_part_checkpoint(name);
        if (!carries_on && (checkpoint == 0 || receipt->lineage == NULL)) return refuse_unknown(self, name, err);
        latest_part = WEIR_MAX(latest_part, checkpoint);
    }
    if (carries_on) {
        uint64_t latest = WEIR_MAX(latest_part, receipt->through);
        if (!endpoint->rewound) status = weir_other_lanes_through(self->ctx, self->output, self->box, &latest, err);
        if (status != WEIR_OK) return status;
        bool further = self->continues && self->saved.has_lane && receipt->lineage != NULL &&
                       weir_went_further(receipt, &self->saved);
        return further || latest > weir_restored_checkpoint(self->ctx) ? refuse_going_back(self, latest, err) : WEIR_OK;
    }

    uint64_t size = self->file_size;
    if (size != 0 && (size < receipt->start || size > receipt->end)) return refuse_unknown(self, NULL, err);
    if (receipt->lineage == NULL || self->replace) return WEIR_OK;
    if (latest_part != 0 || (size != 0 && receipt->total != 0)) return refuse_other_lineage(self, err);
    self->replace = true; /* At most a header is there. */
    return check_nothing_staged(self, err);
}

static weir_status remove_output(recovery *self, weir_error *err) {
    weir_outbox *box = self->box;
    weir_status status = WEIR_OK;
    if (self->file_size != 0) {
        status = weir_disk_remove(box->location, err);
        if (status == WEIR_OK) status = weir_disk_sync_parent(box->location, err);
    }
    for (size_t i = 0; i < self->parts.sizes.count && status == WEIR_OK; i++)
        status = box->parts->ops->remove(box->parts, self->parts.names.names.items[i], err);
    self->file_size = 0;
    box->receipt = (weir_receipt){0};
    return status;
}

static weir_status check_header(const recovery *self, weir_error *err) {
    const char *path = self->box->location;
    weir_bytes header = weir_format_header(self->output->format);
    int fd = weir_outbox_is_file(self->box) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0) return WEIR_OK;
    weir_buf start = {0};
    weir_status status = weir_disk_read(fd, 0, header.size, &start, path, err);
    if (status == WEIR_OK && start.size != 0 && !weir_bytes_equal(weir_buf_bytes(&start), header))
        status = weir_fail(err, WEIR_REFUSED,
                           "the job's output now has other columns than %s; move that away to start a new file", path);
    weir_buf_destroy(&start);
    close(fd);
    return status;
}

static weir_status publish_here(recovery *self, weir_error *err) {
    weir_outbox *box = self->box;
    weir_saved_output *saved = &self->saved;
    size_t lost = 0;
    if (saved->pieces.count != 0 && *saved->extension != '\0') box->extension = saved->extension;
    bool accept_loss = self->output->endpoint->options->accept_lost_output;
    weir_status status = weir_publish_restored(box, &saved->pieces, accept_loss, &lost, err);
    box->extension = self->output->extension;
    if (status == WEIR_OK && lost != 0)
        weir_log(self->ctx, "going on without %zu staged files of %s", lost, box->location);
    return status;
}

/* Whether the user has moved the earlier output here, with all that it had staged. */
static bool was_moved_here(const recovery *self) {
    const weir_receipt *receipt = &self->box->receipt;
    const weir_pieces *pieces = &self->saved.pieces;
    if (pieces->count == 0 || receipt->lineage == NULL) return false;
    if (receipt->run == self->saved.run) return true;
    weir_buf nothing = {0};
    weir_error absent;
    weir_storage *staging = self->box->staging;
    weir_status status =
        staging->ops->read(staging, weir_piece_name(&pieces->items[pieces->count - 1]).text, 0, 1, &nothing, &absent);
    weir_buf_destroy(&nothing);
    return status == WEIR_OK;
}

static weir_status take_over(recovery *self, weir_error *err) {
    weir_outbox *box = self->box;
    weir_saved_output *saved = &self->saved;
    const weir_endpoint *endpoint = self->output->endpoint;
    bool discards_own_past = self->replace && same_text(box->receipt.lineage, weir_lineage(self->ctx));
    weir_status status = self->replace ? remove_output(self, err) : WEIR_OK;
    if (discards_own_past && self->continues) saved->pieces.count = 0;
    self->continues = self->continues || was_moved_here(self);
    if (status == WEIR_OK && !self->continues) {
        status = weir_publish_elsewhere(self->ctx, self->output, saved, err);
        saved->pieces.count = 0;
    }
    if (status != WEIR_OK) return status;

    bool is_new = box->receipt.lineage == NULL;
    if (is_new) box->receipt.end = self->file_size;
    box->receipt.lineage = weir_arena_text(&box->arena, weir_text(weir_lineage(self->ctx)));
    box->receipt.job_name = endpoint->job_name != NULL ? endpoint->job_name : "";
    box->receipt.checkpoint_location = endpoint->checkpoint_location;
    status = box->receipt.lineage != NULL ? publish_here(self, err) : weir_out_of_memory(err);
    if (status == WEIR_OK) status = check_header(self, err);
    /* Before the receipt, which a full disk may have no room for yet. */
    if (status == WEIR_OK) status = weir_outbox_sweep(box, err);

    /* Output that was taken away with its receipt still cannot be gone back past. */
    weir_receipt receipt = box->receipt;
    bool behind = self->continues && receipt.through < saved->through;
    if (behind) {
        receipt.settled = receipt.through = saved->through;
        receipt.run = saved->run;
        receipt.total = saved->total;
    }
    return status == WEIR_OK && (is_new || behind) ? weir_outbox_write_receipt(box, receipt, err) : status;
}

weir_status weir_recover_output(weir_context *ctx, const weir_text_output *output, int64_t lane, weir_outbox *box,
                                weir_error *err) {
    recovery self = {.ctx = ctx, .output = output, .box = box};
    weir_status status =
        weir_outbox_init(box, output->location, output->extension, lane, output->endpoint->options->settings, err);
    if (status == WEIR_OK) status = weir_saved_output_load(&self.saved, ctx, lane, err);
    self.continues = same_text(self.saved.location, output->location);
    /* Once before the claim, which leaves traces and may fence another job, and once under it. */
    if (status == WEIR_OK) status = judge(&self, err);
    if (status == WEIR_OK) status = weir_outbox_claim(box, err);
    if (status == WEIR_OK) status = judge(&self, err);
    if (status == WEIR_OK) status = take_over(&self, err);
    if (status == WEIR_OK) status = weir_leave_lanes(ctx, output, box, err);
    weir_inventory_destroy(&self.parts);
    weir_saved_output_destroy(&self.saved);
    return status;
}
