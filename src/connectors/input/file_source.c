/* file_source.c: reads the files of an input one after another, each from where the ledger says that it got to. */
#include <inttypes.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "connectors/hook.h"
#include "connectors/input/copies.h"
#include "connectors/input/scan.h"
#include "connectors/input/sources.h"
#include "connectors/location.h"

enum {
    SCAN_PAUSE_MS = 100,
    REMOTE_SCAN_PAUSE_MS = 1000,
    SCAN_PAUSE_FACTOR = 10, /* Scans of a large input take at most about a tenth of the time. */
    QUIET_MS = 60 * 1000,   /* After this, a growing file's last line counts as whole without a line break. */
    WATCH_MS = 1000,        /* How still any other file must be for that, */
    BLIND_WATCH_MS = 10000, /* and one whose writers cannot be seen. */
    DOUBT_MS = 1000,        /* How long a follower gives a rotation to finish before it believes what it sees. */
    SCANS_MAX = 5,          /* In a row, for files that move while they are looked at. */
    KEPT_OPEN_MAX = 64,
    NS_PER_MS = 1000000,
};

typedef struct file_source {
    weir_file_input input;
    weir_known_files queue;
    size_t next; /* In the queue. */
    bool must_scan;
    unsigned fruitless_scans;
    int64_t scan_at_ns;
    int64_t doubt_since_ns;
    weir_known_file *current; /* While set, `probe` is open. */
    weir_probe probe;
    bool is_watching; /* Its last line has no line break, and is yet too fresh to judge. */
} file_source;

WEIR_INSTANCE(files, file_source);

static bool is_quiet(const weir_known_file *file, weir_duration time) {
    weir_clock clock = weir_system_clock();
    return weir_clock_now(&clock) - file->quiet_since >= time;
}

/* Many programs leave out a file's last line break, and others are caught in the middle of a line. Nothing in the
 * bytes tells the two apart, so this goes by what is known of the writer. The ledger notices a wrong guess later. */
static bool has_ended(const file_source *self, const weir_known_file *file) {
    const weir_probe *probe = &self->probe;
    if (self->input.selection.is_remote) return true;
    if (weir_probe_is_packed(probe) && !weir_inflow_is_cut_short(&probe->cutter.inflow)) return true;
    bool may_grow = (self->input.options->follow || file->mark.grows) && !file->adrift;
    weir_file_facts now;
    return !(may_grow && !is_quiet(file, QUIET_MS)) && !weir_has_writer(probe->fd) && weir_facts_of(probe->fd, &now) &&
           now.size == probe->cutter.inflow.position;
}

/* A writer may close the file between writes, or be out of sight. A fresh line is thus given time to grow. */
static bool is_too_fresh(const file_source *self) {
    const weir_probe *probe = &self->probe;
    if (self->input.selection.is_remote || weir_probe_is_packed(probe)) return false;
    return !is_quiet(self->current, weir_can_see_writers(probe->fd) ? WATCH_MS : BLIND_WATCH_MS);
}

static void keep_open(file_source *self, weir_known_file *file) {
    if (file->fd >= 0 || self->probe.fd < 0 || weir_probe_is_packed(&self->probe)) return;
    if (self->queue.count - self->next > KEPT_OPEN_MAX) return;
    size_t count = 0;
    weir_known_file *stalest = NULL;
    for (size_t i = 0; i < self->input.ledger.files.count; i++) {
        weir_known_file *other = self->input.ledger.files.items[i];
        if (other->fd < 0 || other->adrift) continue;
        count++;
        if (stalest == NULL || other->quiet_since < stalest->quiet_since) stalest = other;
    }
    if (count >= KEPT_OPEN_MAX) weir_known_file_let_go(stalest);
    file->fd = self->probe.fd;
    self->probe.fd = -1;
}

static void close_current(file_source *self) {
    if (self->current != NULL) weir_probe_close(&self->probe);
    self->current = NULL;
    self->is_watching = false;
}

static void end_turn(file_source *self, bool held) {
    weir_known_file *file = self->current;
    if (held && !self->input.options->follow)
        weir_say(&self->input.logger, "%s is still being written, so line %" PRIu64 " is left for the next run",
                 self->probe.path.text, self->probe.cutter.lines + 1);
    file->mark.turn = 0;
    file->mark.held = held;
    file->mark.skip = false;
    self->input.ledger.dirty = true;
    self->next++;
    self->fruitless_scans = 0;
    self->doubt_since_ns = 0;
    if (self->input.options->follow && !file->twin) keep_open(self, file);
    close_current(self);
}

static void note_progress(file_source *self, weir_bytes text) {
    weir_file_mark *mark = &self->current->mark;
    const weir_cutter *cutter = &self->probe.cutter;
    uint64_t last = weir_print_last_line(text);
    bool gains_first = mark->offset == 0 || mark->first == 0;
    mark->first = (int64_t)self->probe.first;
    if (gains_first) weir_ledger_index(&self->input.ledger, self->current);
    if (last != 0) mark->last = (int64_t)last;
    mark->opening = (int64_t)self->probe.opening;
    mark->offset = (int64_t)cutter->digest.offset;
    mark->chain = (int64_t)cutter->digest.chain;
    mark->digest = (int64_t)weir_digest_value(&cutter->digest);
    mark->open_ended = text.data[text.size - 1] != '\n' && text.data[text.size - 1] != '\r';
    mark->lines = (int64_t)cutter->lines;
    self->input.ledger.dirty = true;
}

/* At the end of what the file holds now. */
static weir_status read_tail(file_source *self, weir_buf *chunk, weir_error *err) {
    weir_cutter *cutter = &self->probe.cutter;
    bool cut_short = weir_inflow_is_cut_short(&cutter->inflow);
    bool held = (cut_short || cutter->ahead.size != 0) && !has_ended(self, self->current);
    if (cut_short && !held)
        return weir_fail(err, WEIR_REFUSED,
                         "%s ends in the middle of compressed data or of a character; replace it with a whole copy",
                         cutter->name);
    self->is_watching = !held && cutter->ahead.size != 0 && !self->current->mark.skip && is_too_fresh(self);
    if (self->is_watching) return WEIR_OK;
    weir_bytes text = {0};
    uint64_t lines = cutter->lines;
    weir_status status = held ? WEIR_OK : weir_cutter_next(cutter, true, chunk, &text, err);
    if (status != WEIR_OK) return status;
    if (text.size != 0 && self->probe.first != 0) {
        /* Its line break may still come, and is counted then. */
        for (size_t i = 0; i < text.size; i++) lines += text.data[i] == cutter->layout.newline;
        cutter->lines = lines;
        note_progress(self, text);
    }
    end_turn(self, held);
    return WEIR_OK;
}

static weir_status read_chunk(file_source *self, weir_buf *chunk, weir_error *err) {
    if (self->is_watching) return read_tail(self, chunk, err);
    weir_bytes text;
    weir_status status = weir_cutter_next(&self->probe.cutter, false, chunk, &text, err);
    if (status != WEIR_OK) return status;
    if (text.size == 0) return read_tail(self, chunk, err);
    note_progress(self, text);
    const weir_cutter *cutter = &self->probe.cutter;
    if (cutter->dry && cutter->ahead.size == 0 && !weir_inflow_is_cut_short(&cutter->inflow)) end_turn(self, false);
    return WEIR_OK;
}

static weir_status moved(const weir_probe *probe, weir_error *err) {
    return weir_fail(err, WEIR_NOT_FOUND, "%s keeps changing while it is being opened", probe->path.text);
}

static weir_status find_place(file_source *self, weir_known_file *file, weir_error *err) {
    weir_probe *probe = &self->probe;
    weir_likeness likeness;
    file->unverified |= probe->facts.stamp != (uint64_t)file->mark.stamp;
    weir_status status = weir_probe_compare(probe, &file->mark, false, &likeness, err);
    if (status != WEIR_OK || likeness == WEIR_CONTINUES) return status;
    file->unverified = true; /* So that a scan takes a close look, and says what happened. */
    file->verify_at_ns = 0;
    return moved(probe, err);
}

/* For a file of which nothing was read. */
static weir_status vet(weir_file_input *input, weir_known_file *file, const weir_probe *probe, weir_error *err) {
    if (input->ledger.shares > 1 && probe->cutter.has_layout) {
        file->twin = file->foreign = probe->first == 0 || !weir_ledger_covers(&input->ledger, probe->first);
        /* After an edit of its first record, the instance that saw the change is another. */
        file->mark.skip = !file->foreign && weir_file_is_among(input, file->mark.name.data, input->options->skip_files);
    }
    if (file->foreign || file->mark.skip || probe->first == 0) return WEIR_OK;
    return weir_check_for_copy(input, file, probe, err);
}

/* WEIR_NOT_FOUND asks for a scan. */
static weir_status begin_turn(file_source *self, weir_buf *chunk, weir_error *err) {
    weir_file_input *input = &self->input;
    weir_known_file *file = self->current = self->queue.items[self->next];
    weir_probe *probe = &self->probe;
    const char *name = file->mark.name.data;
    weir_status status = weir_probe_open(probe, input, name, weir_known_facts(file), file->adrift ? file->fd : -1, err);
    bool unreadable = status == WEIR_REFUSED || (status == WEIR_OK && !probe->cutter.has_layout);
    if (unreadable && weir_file_is_among(input, name, input->options->skip_files)) {
        end_turn(self, false);
        return WEIR_OK;
    }
    bool replaced = probe->facts.node != (uint64_t)file->mark.node || probe->facts.size < (uint64_t)file->mark.size;
    if (status == WEIR_OK && replaced && !file->adrift) status = moved(probe, err);
    if (status == WEIR_OK && file->mark.offset == 0 && (!file->mark.skip || input->ledger.shares > 1)) {
        bool undecided = !probe->first_is_whole && !has_ended(self, file);
        if (!undecided) status = vet(input, file, probe, err);
        if (status == WEIR_OK && (undecided || file->twin)) {
            weir_known_file_update(file, probe->facts);
            end_turn(self, undecided && probe->cutter.ahead.size != 0);
            return WEIR_OK;
        }
    }
    if (status == WEIR_OK && file->mark.offset != 0) status = find_place(self, file, err);
    if (status != WEIR_OK) return status;
    weir_known_file_update(file, probe->facts);

    if (file->mark.skip) weir_say(&input->logger, "counting %s as read", probe->path.text);
    while (status == WEIR_OK && self->current != NULL && file->mark.skip) {
        status = read_chunk(self, chunk, err);
        chunk->size = 0;
    }
    return status;
}

static weir_status scan(file_source *self, weir_error *err) {
    weir_file_input *input = &self->input;
    int64_t started_ns = weir_monotonic_ns();
    self->next = 0;
    weir_status status = weir_scan(input, &self->queue, err);
    self->must_scan = status != WEIR_OK;
    int64_t ended_ns = weir_monotonic_ns();
    int64_t pause_ns = (int64_t)(input->selection.is_remote ? REMOTE_SCAN_PAUSE_MS : SCAN_PAUSE_MS) * NS_PER_MS;
    self->scan_at_ns = ended_ns + WEIR_MAX(pause_ns, (ended_ns - started_ns) * SCAN_PAUSE_FACTOR);
    if (status != WEIR_OK) return status;

    for (size_t i = 0; i < input->ledger.files.count; i++) {
        weir_known_file *file = input->ledger.files.items[i];
        if (!file->mark.held || file->mark.turn != 0 || (input->options->follow && !is_quiet(file, QUIET_MS))) continue;
        file->mark.turn = self->queue.count != 0 ? self->queue.items[self->queue.count - 1]->mark.turn + 1 : 1;
        if (!weir_vector_push(&self->queue, file)) return weir_out_of_memory(err);
    }
    if (self->queue.count == 0) self->doubt_since_ns = self->fruitless_scans = 0;
    return WEIR_OK;
}

/* Rotation takes several steps, and a look between two of them can show a copy, or a file that has vanished. */
static bool may_pass(file_source *self, weir_status status) {
    if (status == WEIR_NOT_FOUND && ++self->fruitless_scans < SCANS_MAX) return true;
    if (!self->input.options->follow || (status != WEIR_REFUSED && status != WEIR_NOT_FOUND)) return false;
    int64_t now_ns = weir_monotonic_ns();
    if (self->doubt_since_ns == 0 || (self->current != NULL && weir_has_writer(self->probe.fd)))
        self->doubt_since_ns = now_ns;
    return now_ns - self->doubt_since_ns < (int64_t)DOUBT_MS * NS_PER_MS;
}

/* In any order, a file that waits may hold any time. An instance thus has two splits: one for all its records, and one
 * that gets none and holds the watermark back while files wait. */
static void tell_splits(weir_context *ctx, const file_source *self) {
    if (!self->input.options->any_order) return;
    uint64_t records = 2 * (uint64_t)weir_subtask(ctx);
    weir_split_select(ctx, records);
    if (self->must_scan || self->next != self->queue.count)
        weir_split_add(ctx, records + 1);
    else
        weir_split_end(ctx, records + 1);
}

static weir_poll cut_files(weir_context *ctx, weir_buf *chunk) {
    file_source *self = weir_instance(ctx, files);
    bool follow = self->input.options->follow;
    self->input.logger = weir_hook_logger(ctx);
    weir_error err;
    if (self->current == NULL) {
        weir_status status = WEIR_OK;
        if (self->must_scan || self->next == self->queue.count) {
            tell_splits(ctx, self);
            if (!follow && !self->must_scan) return WEIR_END;
            if (follow && weir_monotonic_ns() < self->scan_at_ns) return WEIR_IDLE;
            status = scan(self, &err);
        }
        if (status == WEIR_OK && self->next != self->queue.count) status = begin_turn(self, chunk, &err);
        if (status != WEIR_OK) {
            if (!may_pass(self, status)) weir_hook_ok(ctx, status, &err);
            close_current(self);
            self->must_scan = true;
        }
    }
    tell_splits(ctx, self);
    if (self->current != NULL) weir_hook_ok(ctx, read_chunk(self, chunk, &err), &err);
    return self->is_watching ? WEIR_IDLE : WEIR_MORE;
}

/* A mistyped path must not look like an input with nothing new. */
static weir_status check_presence(file_source *self, const char *location, weir_error *err) {
    weir_file_input *input = &self->input;
    const weir_selection *selection = &input->selection;
    weir_status status = weir_listing_take(&input->listing, selection, err);
    if (status == WEIR_NOT_FOUND) return weir_fail(err, WEIR_USAGE, "%s; check --input", err->message);
    if (status != WEIR_OK) return status;
    bool resumed = input->ledger.files.count != 0 && !input->is_new;
    for (size_t i = 0; i < input->listing.files.count; i++)
        if (resumed || input->listing.files.items[i].selected) return WEIR_OK;
    if (selection->is_literal && !selection->is_remote)
        return weir_fail(err, WEIR_USAGE, "%s does not exist; check --input", location);
    if (resumed || input->options->follow || (selection->pattern[0] == '\0' && !selection->is_remote)) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "no file matches %s; check --input", location);
}

static void open_files(weir_context *ctx) {
    file_source *self = weir_instance(ctx, files);
    weir_file_input *input = &self->input;
    input->text = weir_config(ctx);
    input->options = input->text->endpoint->options;
    const char *location = weir_without_file_scheme(input->text->endpoint->location);
    input->is_new = weir_ledger_load(&input->ledger, ctx, input->text->identity);
    self->must_scan = true;
    if (!weir_convention_restore(input->text->convention, ctx)) return;
    weir_error err;
    weir_status status = weir_selection_init(&input->selection, location, &err);
    if (status == WEIR_OK && input->selection.is_remote)
        status = weir_storage_open(input->selection.root, input->options->settings, &input->selection.storage, &err);
    if (status == WEIR_OK) status = check_presence(self, location, &err);
    /* Before any checkpoint, which would store the ledger as this input's own. */
    input->logger = weir_hook_logger(ctx);
    if (status == WEIR_OK && input->is_new && !weir_failed(ctx)) status = scan(self, &err);
    weir_hook_ok(ctx, status, &err);
}

static void save_files(weir_context *ctx, WEIR_UNUSED uint64_t checkpoint_id) {
    weir_file_input *input = &weir_instance(ctx, files)->input;
    weir_ledger_save(&input->ledger, ctx);
    weir_convention_save(input->text->convention, ctx);
}

static void close_files(weir_context *ctx) {
    file_source *self = weir_instance(ctx, files);
    close_current(self);
    free(self->queue.items);
    weir_ledger_destroy(&self->input.ledger);
    weir_listing_destroy(&self->input.listing);
    weir_storage_free(self->input.selection.storage);
}

void weir_read_files(weir_source *source) {
    source->cut = cut_files;
    source->open = open_files;
    source->snapshot = save_files;
    source->close = close_files;
    source->instance = files;
    weir_ledger_declare(source);
}
