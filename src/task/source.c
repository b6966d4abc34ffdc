#include "task/source.h"

#include "base/error.h"
#include "record/codec.h"

enum {
    FIRST_PAUSE_US = 100,
    LONGEST_PAUSE_US = 10000,
    /* Between two reads that gave data, a longer gap is backpressure, and no sign that another split is idle. */
    BUSY_GAP_US = 50000,
};

static void tell(weir_source_instance *instance, weir_split_events *events, weir_split_event event) {
    if (!weir_vector_push(events, event)) weir_fail_job(&instance->op.call.context, WEIR_NO_MEMORY, "out of memory");
}

static weir_split_wait *find_split(const weir_source_instance *instance, uint64_t id) {
    for (size_t i = 0; i < instance->splits.count; i++)
        if (instance->splits.items[i].id == id) return &instance->splits.items[i];
    return NULL;
}

static void add_split(weir_source_instance *instance, uint64_t id) {
    if (find_split(instance, id) != NULL) return;
    if (instance->splits.count == 1 && weir_split_is_implicit(instance->splits.items[0].id)) instance->splits.count = 0;
    if (!weir_vector_push(&instance->splits, (weir_split_wait){.id = id}))
        weir_fail_job(&instance->op.call.context, WEIR_NO_MEMORY, "out of memory");
    tell(instance, &instance->news->before, (weir_split_event){WEIR_SPLIT_ADDED, id, 0});
}

static void end_split(weir_source_instance *instance, weir_split_wait *split) {
    tell(instance, &instance->news->after, (weir_split_event){WEIR_SPLIT_ENDED, split->id, 0});
    *split = instance->splits.items[--instance->splits.count];
}

static weir_source_instance *instance_of(weir_context *ctx) {
    weir_source_instance *instance = weir_operator_of(ctx)->source;
    if (instance == NULL)
        weir_fail_job(ctx, WEIR_USAGE, "only a source that is reading can speak of splits, or ask to be woken");
    return instance;
}

void weir_split_add(weir_context *ctx, uint64_t split) {
    weir_source_instance *instance = instance_of(ctx);
    if (weir_split_is_implicit(split))
        weir_fail_job(ctx, WEIR_USAGE, "split ids from 2^64 - 2^16 up are Weir's own; use a lower one");
    if (!ctx->failed) add_split(instance, split);
}

void weir_split_select(weir_context *ctx, uint64_t split) {
    weir_source_instance *instance = instance_of(ctx);
    weir_split_add(ctx, split);
    if (!ctx->failed && instance->chunk != NULL) instance->chunk->split = split;
}

void weir_split_caught_up(weir_context *ctx, uint64_t split) {
    weir_source_instance *instance = instance_of(ctx);
    weir_split_wait *wait = instance != NULL ? find_split(instance, split) : NULL;
    if (wait != NULL) wait->caught_up = true;
}

void weir_split_advance(weir_context *ctx, uint64_t split, weir_time watermark) {
    weir_source_instance *instance = instance_of(ctx);
    weir_split_add(ctx, split);
    if (!ctx->failed) tell(instance, &instance->news->after, (weir_split_event){WEIR_SPLIT_ADVANCED, split, watermark});
}

void weir_split_end(weir_context *ctx, uint64_t split) {
    weir_source_instance *instance = instance_of(ctx);
    weir_split_wait *wait = instance != NULL ? find_split(instance, split) : NULL;
    if (wait != NULL) end_split(instance, wait);
}

void weir_wake_on(weir_context *ctx, int fd) {
    weir_source_instance *instance = instance_of(ctx);
    if (instance != NULL) instance->fd = fd;
}

static void emit_to_chunk(weir_collector *collector, const void *record) {
    weir_source_instance *instance = (weir_source_instance *)collector;
    weir_value_encode(instance->op.node->type, record, &instance->chunk->bytes);
}

weir_status weir_source_instance_init(weir_source_instance *instance, uint32_t source, uint32_t subtask, uint32_t count,
                                      weir_workspace *workspace, weir_split_news *news, weir_error *err) {
    instance->collector.emit = emit_to_chunk;
    instance->source = source;
    instance->news = news;
    instance->fd = -1;
    instance->reads_allowed = UINT64_MAX;
    instance->op.source = instance;
    weir_status status = weir_operator_init(&instance->op, workspace->environment->plan->job->sources[source],
                                            workspace, subtask, count, err);
    if (status == WEIR_OK) status = weir_operator_restore(&instance->op, false, err);
    if (status != WEIR_OK) return status;
    if (!instance->op.node->source.names_splits) add_split(instance, weir_implicit_split(subtask));
    return weir_operator_outcome(&instance->op, err);
}

void weir_source_instance_destroy(weir_source_instance *instance) {
    weir_operator_destroy(&instance->op);
    free(instance->splits.items);
}

/* Only time in which a split had nothing to read counts towards its idleness. */
static void count_waiting(weir_source_instance *instance, const weir_chunk *chunk, weir_poll poll, int64_t gap_us) {
    weir_duration idle_after = instance->op.node->source.event_time.idle_after;
    bool gave_data = chunk->bytes.size != 0;
    for (size_t i = 0; idle_after != 0 && i < instance->splits.count; i++) {
        weir_split_wait *split = &instance->splits.items[i];
        if (gave_data && split->id == chunk->split)
            *split = (weir_split_wait){.id = split->id};
        else if (split->caught_up)
            split->waited_us += gave_data ? WEIR_MIN(gap_us, BUSY_GAP_US) : gap_us;
        split->caught_up |= poll == WEIR_IDLE && !instance->op.node->source.tells_caught_up;
        if (split->told_idle || split->waited_us / 1000 < idle_after) continue;
        split->told_idle = true;
        tell(instance, &instance->news->after, (weir_split_event){WEIR_SPLIT_IDLE, split->id, 0});
    }
}

weir_status weir_source_instance_read(weir_source_instance *instance, weir_chunk *chunk, int64_t now_us,
                                      weir_error *err) {
    const weir_source *source = &instance->op.node->source;
    weir_context *ctx = weir_operator_context(&instance->op);
    instance->chunk = chunk;
    instance->fd = -1;
    if (instance->reads_allowed != UINT64_MAX) instance->reads_allowed--;
    chunk->source = instance->source;
    chunk->split =
        instance->splits.count == 1 ? instance->splits.items[0].id : weir_implicit_split(instance->op.subtask);

    weir_poll poll = WEIR_IDLE, *result = &poll;
    if (source->reader != NULL)
        source->reader->call(ctx, &result, &instance->collector);
    else
        poll = source->cut(ctx, &chunk->bytes);
    instance->chunk = NULL;

    count_waiting(instance, chunk, poll, now_us - instance->read_at_us);
    instance->read_at_us = now_us;
    int64_t longer = chunk->bytes.size != 0 ? FIRST_PAUSE_US : WEIR_MAX(instance->pause_us * 2, FIRST_PAUSE_US);
    instance->pause_us = poll == WEIR_IDLE ? WEIR_MIN(longer, LONGEST_PAUSE_US) : 0;
    instance->has_run_dry |= poll == WEIR_IDLE;
    instance->ended = poll == WEIR_END;
    while (instance->ended && instance->splits.count > 0) end_split(instance, &instance->splits.items[0]);
    if (!weir_chunk_seal(chunk)) weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
    return weir_operator_outcome(&instance->op, err);
}
