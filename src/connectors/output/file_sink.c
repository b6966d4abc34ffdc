/* file_sink.c: each instance stages its own pieces. The first of a lane publishes those of all, so that one receipt and
 * one sync of the directory serve a whole checkpoint. */
#include <pthread.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "connectors/hook.h"
#include "connectors/output/publish.h"
#include "connectors/output/recovery.h"
#include "connectors/output/spool.h"
#include "storage/backends.h"

/* A rolling part is published once this many pieces wait, since every checkpoint lists them. */
enum { WAITING_PIECES_MAX = 4096 };

typedef struct weir_shared_output {
    pthread_mutex_t lock;
    unsigned users;
    bool recovered;
    weir_error failure; /* Of the recovery, or of a publication. */
    weir_outbox box;    /* Once recovered, only the publisher changes it. */
    weir_receipt at_start;
    uint64_t run;
    weir_pieces waiting;
    int64_t waiting_since_ns;
} shared_output;

typedef struct file_writer {
    shared_output *shared; /* Of its lane. */
    shared_output alone;
    weir_output_mark mark;
    weir_piece piece;
    weir_spool *spool; /* NULL until the piece has a record. */
} file_writer;

WEIR_INSTANCE(writer, file_writer);

static int64_t lane_of(weir_context *ctx) {
    const weir_text_output *output = weir_config(ctx);
    bool alone = output->endpoint->options->on_cluster && *output->extension != '\0';
    return alone ? (int64_t)weir_subtask(ctx) : WEIR_COMMON_LANE;
}

static bool is_publisher(weir_context *ctx) {
    return weir_subtask(ctx) == 0 || lane_of(ctx) != WEIR_COMMON_LANE;
}

static void open_files(weir_context *ctx) {
    const weir_text_output *output = weir_config(ctx);
    file_writer *self = weir_instance(ctx, writer);
    self->alone = (shared_output){.lock = PTHREAD_MUTEX_INITIALIZER};
    shared_output *shared = self->shared = lane_of(ctx) == WEIR_COMMON_LANE ? output->together : &self->alone;
    pthread_mutex_lock(&shared->lock);
    shared->users++;
    if (!shared->recovered) {
        shared->recovered = true;
        shared->failure.status = weir_recover_output(ctx, output, lane_of(ctx), &shared->box, &shared->failure);
        shared->at_start = shared->box.receipt;
        shared->run = weir_hash(weir_string_bytes(weir_text(weir_token_new().text)));
    }
    weir_hook_ok(ctx, shared->failure.status, &shared->failure);
    pthread_mutex_unlock(&shared->lock);

    self->mark = (weir_output_mark){.location = weir_text(output->location),
                                    .extension = weir_text(output->extension),
                                    .lane = lane_of(ctx),
                                    .through = (int64_t)shared->at_start.through,
                                    .run = (int64_t)shared->at_start.run,
                                    .total = is_publisher(ctx) ? (int64_t)shared->at_start.total : 0};
    self->piece = (weir_piece){.run = (int64_t)shared->run,
                               .subtask = weir_subtask(ctx),
                               .lane = lane_of(ctx),
                               .header_size = (int64_t)weir_format_header(output->format).size};
}

static void write_files(weir_context *ctx, weir_bytes records) {
    file_writer *self = weir_instance(ctx, writer);
    weir_error err;
    weir_status status = WEIR_OK;
    if (self->spool == NULL) {
        const weir_text_output *output = weir_config(ctx);
        self->piece.number++;
        self->piece.size = self->piece.header_size;
        status = weir_spool_new(self->shared->box.staging, &self->piece, &self->spool, &err);
        if (status == WEIR_OK) status = weir_spool_write(self->spool, ctx, weir_format_header(output->format), &err);
    }
    if (status == WEIR_OK) status = weir_spool_write(self->spool, ctx, records, &err);
    self->piece.size += (int64_t)records.size;
    weir_hook_ok(ctx, status, &err);
}

static void prepare_files(weir_context *ctx, uint64_t checkpoint_id) {
    const weir_text_output *output = weir_config(ctx);
    file_writer *self = weir_instance(ctx, writer);
    shared_output *shared = self->shared;
    /* A single file appears even if it gets no record. */
    if (*output->extension == '\0' && self->mark.through == 0 && weir_checkpoint_is_last(ctx))
        write_files(ctx, (weir_bytes){0});
    if (weir_failed(ctx)) return;

    bool has_piece = self->spool != NULL;
    if (has_piece) {
        weir_spool_seal(self->spool, ctx);
        self->spool = NULL;
        self->mark.through = self->piece.checkpoint = (int64_t)checkpoint_id;
        self->mark.run = self->piece.run;
        self->mark.total += self->piece.size - self->piece.header_size;
    }
    weir_save_output(ctx, &self->mark);
    pthread_mutex_lock(&shared->lock);
    if (has_piece && shared->waiting.count == 0) shared->waiting_since_ns = weir_monotonic_ns();
    if (has_piece && !weir_vector_push(&shared->waiting, self->piece))
        weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < shared->waiting.count; i++)
        if (shared->waiting.items[i].subtask == self->piece.subtask) weir_save_piece(ctx, &shared->waiting.items[i]);
    pthread_mutex_unlock(&shared->lock);
}

typedef struct commit {
    shared_output *shared;
    const weir_io_options *options;
    uint64_t checkpoint_id;
    bool rolls;
    bool is_last;
} commit;

static bool is_ripe(const commit *work, const weir_pieces *due) {
    if (!work->rolls || work->is_last || due->count >= WAITING_PIECES_MAX) return true;
    uint64_t size = 0;
    for (size_t i = 0; i < due->count; i++) size += (uint64_t)due->items[i].size;
    weir_duration age = (weir_monotonic_ns() - work->shared->waiting_since_ns) / 1000000;
    return (work->options->roll_size != 0 && size >= work->options->roll_size) ||
           (work->options->roll_interval != 0 && age >= work->options->roll_interval);
}

static void forget_published(shared_output *shared, uint64_t checkpoint_id) {
    size_t kept = 0;
    for (size_t i = 0; i < shared->waiting.count; i++)
        if ((uint64_t)shared->waiting.items[i].checkpoint > checkpoint_id)
            shared->waiting.items[kept++] = shared->waiting.items[i];
    shared->waiting.count = kept;
    shared->waiting_since_ns = weir_monotonic_ns();
}

static weir_status publish_due(void *argument, weir_error *err) {
    commit *work = argument;
    shared_output *shared = work->shared;
    weir_pieces due = {0};
    pthread_mutex_lock(&shared->lock);
    /* After a failure, only a recovery knows how far the last receipt was carried out. */
    weir_status status = shared->failure.status;
    if (status != WEIR_OK) *err = shared->failure;
    for (size_t i = 0; i < shared->waiting.count && status == WEIR_OK; i++)
        if ((uint64_t)shared->waiting.items[i].checkpoint <= work->checkpoint_id &&
            !weir_vector_push(&due, shared->waiting.items[i]))
            status = weir_out_of_memory(err);
    bool ripe = due.count != 0 && is_ripe(work, &due);
    pthread_mutex_unlock(&shared->lock);

    if (status == WEIR_OK && ripe) {
        weir_pieces_sort(&due);
        status = weir_publish(&shared->box, due.items, due.count, work->rolls, err);
        pthread_mutex_lock(&shared->lock);
        if (status == WEIR_OK)
            forget_published(shared, work->checkpoint_id);
        else
            shared->failure = *err;
        pthread_mutex_unlock(&shared->lock);
    }
    free(due.items);
    free(work);
    return status;
}

static void commit_files(weir_context *ctx, uint64_t checkpoint_id) {
    if (!is_publisher(ctx)) return;
    const weir_text_output *output = weir_config(ctx);
    const weir_io_options *options = output->endpoint->options;
    commit *work = malloc(sizeof *work);
    if (work == NULL) {
        weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
        return;
    }
    bool rolls = *output->extension != '\0' && (options->roll_size != 0 || options->roll_interval != 0);
    *work = (commit){weir_instance(ctx, writer)->shared, options, checkpoint_id, rolls, weir_checkpoint_is_last(ctx)};
    weir_defer(ctx, publish_due, work);
}

static void close_files(weir_context *ctx) {
    shared_output *shared = weir_instance(ctx, writer)->shared;
    weir_spool_discard(weir_instance(ctx, writer)->spool);
    pthread_mutex_lock(&shared->lock);
    if (--shared->users == 0) {
        weir_outbox_destroy(&shared->box);
        free(shared->waiting.items);
        shared->waiting = (weir_pieces){0};
        shared->recovered = false;
    }
    pthread_mutex_unlock(&shared->lock);
}

weir_status weir_write_files(weir_sink *sink, weir_text_output *output, weir_arena *arena, weir_error *err) {
    output->together = weir_arena_alloc(arena, sizeof *output->together);
    if (output->together == NULL) return weir_out_of_memory(err);
    *output->together = (shared_output){.lock = PTHREAD_MUTEX_INITIALIZER};
    sink->open = open_files;
    sink->write = write_files;
    sink->prepare = prepare_files;
    sink->commit = commit_files;
    sink->close = close_files;
    sink->instance = writer;
    weir_declare_output_state(sink);
    return WEIR_OK;
}
