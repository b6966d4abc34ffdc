/* generator.c: a source whose chunks are ranges of indexes, which all workers turn into records. */
#include <inttypes.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "graph/job.h"

enum { CHUNK_RECORDS = 4096, CHUNK_BYTES = 256 << 10, PIECE_RECORDS = 32, CACHE_LINE = 64 };

WEIR_UNION_LIST_STATE(next_index, "next-index", int64);

typedef struct generator_progress {
    uint64_t next;
    uint64_t first; /* Of this run. */
    int64_t started_ns;
} generator_progress;

WEIR_INSTANCE(progress, generator_progress);

static void open_generator(weir_context *ctx) {
    generator_progress *self = weir_instance(ctx, progress);
    weir_list_each(ctx, next_index, index) self->next = (uint64_t)index;
    self->first = self->next;
    self->started_ns = weir_monotonic_ns();
}

static void save_generator(weir_context *ctx, WEIR_UNUSED uint64_t checkpoint_id) {
    weir_clear(ctx, next_index);
    weir_list_add(ctx, next_index, (int64_t)weir_instance(ctx, progress)->next);
}

static uint64_t records_due(const generator_progress *self, uint64_t per_second) {
    uint64_t elapsed_ns = (uint64_t)(weir_monotonic_ns() - self->started_ns);
    return (uint64_t)((unsigned __int128)elapsed_ns * per_second / 1000000000) + 1 - (self->next - self->first);
}

static weir_poll cut_range(weir_context *ctx, weir_buf *chunk) {
    const weir_generator_options *options = weir_config(ctx);
    generator_progress *self = weir_instance(ctx, progress);
    uint64_t end = options->count != 0 ? options->count : UINT64_MAX;
    if (self->next >= end) return WEIR_END;

    uint64_t full = WEIR_MIN(CHUNK_RECORDS, CHUNK_BYTES / options->function->out->size + 1);
    weir_range range = {self->next, WEIR_MIN(full, end - self->next), options->seed};
    if (options->per_second != 0) {
        uint64_t due = records_due(self, options->per_second);
        range.count = WEIR_MIN(range.count, due);
    }
    if (range.count != 0) weir_buf_append(chunk, &range, sizeof range);
    self->next += range.count;
    if (self->next == end) return WEIR_END;
    return range.count == full ? WEIR_MORE : WEIR_IDLE;
}

static weir_range range_of(weir_bytes chunk) {
    weir_range range = {0};
    if (chunk.size == sizeof range) memcpy(&range, chunk.data, sizeof range);
    return range;
}

static void generate(weir_context *ctx, weir_bytes chunk, weir_records *records) {
    const weir_generator_options *options = weir_config(ctx);
    weir_range range = range_of(chunk);
    size_t record_size = records->record_size;
    uint8_t *room = weir_records_add(records, range.count);
    for (uint64_t done = 0; room != NULL && done < range.count; done += PIECE_RECORDS) {
        weir_range piece = {range.first + done, WEIR_MIN(range.count - done, PIECE_RECORDS), range.seed};
        uint8_t *end = room + piece.count * record_size;
        for (size_t at = 0; at < PIECE_RECORDS * record_size; at += CACHE_LINE) __builtin_prefetch(end + at, 1);
        options->function->call(ctx, &piece, room);
        room = end;
    }
}

static void locate_index(weir_context *ctx, weir_bytes chunk, size_t number, weir_buf *place,
                         WEIR_UNUSED weir_buf *text) {
    const weir_generator_options *options = weir_config(ctx);
    weir_buf_printf(place, "%s:%" PRIu64, options->function->name, range_of(chunk).first + number);
}

weir_stream *weir_job_generator(weir_job *job, const weir_generator_options *options) {
    if (!weir_job_check_shape(job, options->function, WEIR_SHAPE_GENERATOR, options->site)) return NULL;
    weir_generator_options *config = weir_job_alloc(job, sizeof *config);
    if (config == NULL) return NULL;
    *config = *options;
    return weir_job_source(job, &(weir_source){.type = options->function->out,
                                               .cut = cut_range,
                                               .decode = generate,
                                               .locate = locate_index,
                                               .uid = options->uid != NULL ? options->uid : "generator",
                                               .state = {next_index},
                                               .event_time = options->event_time,
                                               .endless = options->count == 0,
                                               .open = open_generator,
                                               .snapshot = save_generator,
                                               .instance = progress,
                                               .config = config,
                                               .site = options->site});
}
