/* The interval join. Each side keeps its records by time, until the watermark rules out a partner. */
#include <weir/join.h>

#include "base/clock.h"
#include "operators/window.h"
#include "state/call.h"

enum { LEFT, RIGHT };

/* Per key, while it keeps any record. */
WEIR_RECORD(join_progress, (int64, arrivals), (time, next_sweep));

/* A value of the left side's state. */
typedef struct kept_left {
    int64_t partners;
    uint64_t record[];
} kept_left;

typedef struct joiner {
    weir_join_options options;
    weir_state sides[2];
    weir_state progress;
    weir_function on_record[2], on_timer;
} joiner;

/* The times that a partner may have. */
static weir_span reach_of(const joiner *join, int side, weir_time time) {
    weir_duration lower = side == LEFT ? join->options.lower : -join->options.upper;
    weir_duration upper = side == LEFT ? join->options.upper : -join->options.lower;
    return (weir_span){weir_time_add(time, lower), weir_time_add(time, upper)};
}

static void emit_pair(const joiner *join, weir_context *ctx, const void *left, const void *right, weir_time time,
                      weir_collector *out) {
    weir_call *call = weir_call_of(ctx);
    weir_time cause_time = call->timestamp;
    const void *pair[] = {left, right};
    call->timestamp = weir_max(time, cause_time);
    join->options.function->call(ctx, pair, out);
    call->timestamp = cause_time;
}

static void keep(const joiner *join, weir_context *ctx, int side, const void *value, weir_time expiry) {
    join_progress progress;
    bool is_first = !weir_value_load(ctx, &join->progress, join->progress.hint, &progress, sizeof progress);
    if (is_first) progress.arrivals = 0;
    weir_state_put(ctx, &join->sides[side], value, &(weir_arrival){weir_timestamp(ctx), progress.arrivals++});
    /* Only an unmatched record has to go on time. Others can meet no one once expired, and wait for the next sweep. */
    if (is_first || (expiry < progress.next_sweep && side == LEFT && join->options.keep_unmatched)) {
        if (!is_first) weir_delete_event_timer(ctx, progress.next_sweep);
        weir_set_event_timer(ctx, progress.next_sweep = expiry);
    }
    weir_value_store(ctx, &join->progress, join->progress.hint, sizeof progress, &progress);
}

/* False if there are no records at all, which is common and quick to see. */
static bool seek_from(weir_context *ctx, const weir_state *records, weir_time time, weir_cursor *cursor) {
    if (weir_is_empty(ctx, records)) return false;
    *cursor = weir_state_seek(ctx, records, false, &(weir_arrival){time, 0});
    return true;
}

static void on_left(weir_context *ctx, const void *record, void *out) {
    const joiner *join = weir_config(ctx);
    const weir_state *rights = &join->sides[RIGHT];
    weir_span reach = reach_of(join, LEFT, weir_timestamp(ctx));
    kept_left *left = weir_scratch(ctx, join->sides[LEFT].type->size);
    void *right = weir_scratch(ctx, rights->type->size);
    if (ctx->failed) return;
    left->partners = 0;
    weir_cursor cursor;
    bool may_match = seek_from(ctx, rights, reach.start, &cursor);
    for (weir_arrival key; may_match && weir_state_next(ctx, rights, &cursor, &key, right) && key.time <= reach.end;
         left->partners++)
        emit_pair(join, ctx, record, right, key.time, out);
    if (reach.end > weir_watermark(ctx)) {
        memcpy(left->record, record, join->options.function->in->size);
        keep(join, ctx, LEFT, left, reach.end);
    } else if (left->partners == 0 && join->options.keep_unmatched) {
        emit_pair(join, ctx, record, NULL, WEIR_TIME_MIN, out);
    }
}

static void on_right(weir_context *ctx, const void *record, void *out) {
    const joiner *join = weir_config(ctx);
    const weir_state *lefts = &join->sides[LEFT];
    weir_span reach = reach_of(join, RIGHT, weir_timestamp(ctx));
    kept_left *left = weir_scratch(ctx, lefts->type->size);
    if (left == NULL) return;
    weir_cursor cursor;
    bool may_match = seek_from(ctx, lefts, reach.start, &cursor);
    for (weir_arrival key; may_match && weir_state_next(ctx, lefts, &cursor, &key, left) && key.time <= reach.end;) {
        emit_pair(join, ctx, left->record, record, key.time, out);
        if (left->partners++ == 0) weir_state_put(ctx, lefts, left, &key);
    }
    if (reach.end > weir_watermark(ctx)) keep(join, ctx, RIGHT, record, reach.end);
}

/* Drops what has expired by `due`. Returns whether a record is left, and lowers `*next` to when the first one expires.
 * It gives at most one unmatched record to the job, so that a failure there costs no other. */
static bool sweep_side(const joiner *join, weir_context *ctx, int side, weir_time due, weir_collector *out,
                       weir_time *next) {
    const weir_state *records = &join->sides[side];
    if (weir_is_empty(ctx, records)) return false;
    kept_left *left = side == LEFT && join->options.keep_unmatched ? weir_scratch(ctx, records->type->size) : NULL;
    weir_cursor cursor = {0};
    bool has_emitted = false;
    for (weir_arrival key; weir_state_next(ctx, records, &cursor, &key, left);) {
        weir_time expiry = reach_of(join, side, key.time).end;
        if (expiry > due || has_emitted) {
            *next = weir_min(*next, expiry);
            return true;
        }
        has_emitted = left != NULL && left->partners == 0;
        if (has_emitted && out != NULL) emit_pair(join, ctx, left->record, NULL, key.time, out);
        weir_state_remove(ctx, records, &key);
    }
    return false;
}

static void sweep(weir_context *ctx, const void *due, void *out) {
    const joiner *join = weir_config(ctx);
    join_progress progress = {0};
    weir_value_load(ctx, &join->progress, join->progress.hint, &progress, sizeof progress);
    progress.next_sweep = WEIR_TIME_MAX;
    bool keeps_left = sweep_side(join, ctx, LEFT, *(const weir_time *)due, out, &progress.next_sweep);
    if (sweep_side(join, ctx, RIGHT, *(const weir_time *)due, out, &progress.next_sweep) || keeps_left) {
        weir_set_event_timer(ctx, progress.next_sweep);
        weir_value_store(ctx, &join->progress, join->progress.hint, sizeof progress, &progress);
    } else {
        weir_clear(ctx, &join->progress);
    }
}

static bool check(weir_job *job, const weir_stream *left, const weir_stream *right, const weir_join_options *options) {
    if (left->key == NULL || right->key == NULL)
        weir_job_fail(job, options->site, "a join pairs records of one key; pass both streams through weir_key_by");
    if (options->lower > options->upper || options->lower == WEIR_TIME_MIN)
        weir_job_fail(job, options->site, ".lower is above .upper, so no records could meet");
    return weir_job_check_shape(job, options->function, WEIR_SHAPE_PAIR, options->site);
}

weir_stream *weir_stream_interval_join(weir_keyed *left, weir_keyed *right, const weir_join_options *options) {
    if (left == NULL || right == NULL || !check(left->job, left, right, options)) return NULL;
    weir_job *job = left->job;
    const weir_function *pair = options->function;
    weir_field fields[] = {{.name = "partners", .type = WEIR_TYPE(int64)}, {.name = "record", .type = pair->in}};
    weir_field *kept_fields = weir_arena_copy(&job->arena, fields, sizeof fields);
    const weir_type *kept =
        kept_fields != NULL ? weir_type_compose("waiting", kept_fields, WEIR_LENGTH(fields), &job->arena) : NULL;
    if (kept == NULL) weir_job_fail(job, options->site, "out of memory");
    joiner *join = kept != NULL ? weir_job_alloc(job, sizeof *join) : NULL;
    if (join == NULL) return NULL;
    *join = (joiner){
        .options = *options,
        .sides = {{.kind = WEIR_STATE_MAP,
                   .name = "left",
                   .type = kept,
                   .key_type = WEIR_TYPE(weir_arrival),
                   .hint = 0,
                   .site = options->site},
                  {.kind = WEIR_STATE_MAP,
                   .name = "right",
                   .type = pair->second,
                   .key_type = WEIR_TYPE(weir_arrival),
                   .hint = 1,
                   .site = options->site}},
        .progress = {.kind = WEIR_STATE_VALUE,
                     .name = "progress",
                     .type = WEIR_TYPE(join_progress),
                     .hint = 2,
                     .site = options->site},
        .on_record =
            {{.shape = WEIR_SHAPE_PROCESS, .name = pair->name, .in = pair->in, .out = pair->out, .call = on_left},
             {.shape = WEIR_SHAPE_PROCESS, .name = pair->name, .in = pair->second, .out = pair->out, .call = on_right}},
        .on_timer = {.shape = WEIR_SHAPE_TIMER, .name = pair->name, .out = pair->out, .call = sweep},

    };
    weir_stream *pairs = weir_stream_connect(
        left, &join->on_record[LEFT], right,
        &(weir_operator_options){.function = &join->on_record[RIGHT],
                                 .uid = options->uid,
                                 .formerly = options->formerly,
                                 .state = {&join->sides[LEFT], &join->sides[RIGHT], &join->progress},
                                 .on_event_time = &join->on_timer,
                                 .late = options->late_left,
                                 .late_second = options->late_right,
                                 .config = join,
                                 .site = options->site});
    if (pairs == NULL) return NULL;
    weir_node *node = pairs->outlets[0].node;
    node->tidies_after_failure = true;
    node->late_options[LEFT] = ".late_left";
    node->late_options[RIGHT] = ".late_right";
    return pairs;
}
