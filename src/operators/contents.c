/* What a window keeps of its records, and how that reaches the job's function. */
#include "operators/window.h"

#include "base/units.h"
#include "state/call.h"

/* Counts */

static void add_one(WEIR_UNUSED const weir_windower *windower, WEIR_UNUSED weir_context *ctx,
                    WEIR_UNUSED const void *record, void *contents, WEIR_UNUSED bool first) {
    ++*(int64_t *)contents;
}

static void merge_counts(WEIR_UNUSED const weir_windower *windower, WEIR_UNUSED weir_context *ctx, const void *later,
                         void *contents) {
    *(int64_t *)contents += *(const int64_t *)later;
}

/* Summaries */

static double add_doubles(WEIR_UNUSED weir_context *ctx, double a, double b) {
    return a + b;
}

#define SUMMARY(type, plus, field_value) \
    static void merge_##type(WEIR_UNUSED const weir_windower *windower, weir_context *ctx, const void *later, \
                             void *contents) { \
        const weir_##type##_summary *more = later; \
        weir_##type##_summary *all = contents; \
        if (more->count == 0) return; \
        *all = all->count == 0 \
                   ? *more \
                   : (weir_##type##_summary){all->count + more->count, plus(ctx, all->sum, more->sum), \
                                             weir_min(all->min, more->min), weir_max(all->max, more->max)}; \
    } \
    static void add_##type(const weir_windower *windower, weir_context *ctx, const void *record, void *contents, \
                           WEIR_UNUSED bool first) { \
        const void *field = weir_field_at(&windower->summarized, record); \
        if (field == NULL) return; \
        WEIR_C(type) value = field_value; \
        merge_##type(windower, ctx, &(weir_##type##_summary){1, value, value, value}, contents); \
    }

SUMMARY(int64, weir_int64_add,
        windower->summarized.type->kind == WEIR_KIND_INT32 ? *(const int32_t *)field : *(const int64_t *)field)
SUMMARY(decimal, weir_decimal_add, *(const weir_decimal *)field)
SUMMARY(double, add_doubles, *(const double *)field)

/* The job's own functions */

static void add_by_reduce(const weir_windower *windower, weir_context *ctx, const void *record, void *contents,
                          bool first) {
    if (first)
        memcpy(contents, record, windower->contents->size);
    else
        windower->options.reduce->call(ctx, record, contents);
}

static void add_by_fold(const weir_windower *windower, weir_context *ctx, const void *record, void *contents,
                        WEIR_UNUSED bool first) {
    windower->options.fold->call(ctx, record, contents);
}

static void merge_by_function(const weir_windower *windower, weir_context *ctx, const void *later, void *contents) {
    (windower->options.reduce != NULL ? windower->options.reduce : windower->options.merge)->call(ctx, later, contents);
}

static void keep(weir_windower *windower, const weir_type *contents, weir_adder *add, weir_merger *merge) {
    windower->contents = contents;
    windower->add = add;
    windower->merge = merge;
}

static bool choose_summary(weir_job *job, weir_windower *windower) {
    const weir_window_options *options = &windower->options;
    if (!weir_field_path_find(job, windower->input, options->summarize, options->site, &windower->summarized))
        return false;
    switch (windower->summarized.type->kind) {
    case WEIR_KIND_INT32:
    case WEIR_KIND_INT64: keep(windower, WEIR_TYPE(weir_int64_summary), add_int64, merge_int64); return true;
    case WEIR_KIND_DECIMAL: keep(windower, WEIR_TYPE(weir_decimal_summary), add_decimal, merge_decimal); return true;
    case WEIR_KIND_DOUBLE: keep(windower, WEIR_TYPE(weir_double_summary), add_double, merge_double); return false;
    default:
        weir_job_fail(job, options->site, ".summarize needs a number, and '%s' is a %s", options->summarize,
                      windower->summarized.type->name);
        return false;
    }
}

static void choose_fold(weir_job *job, weir_windower *windower) {
    const weir_window_options *options = &windower->options;
    if (!weir_job_check_function(job, options->fold, WEIR_SHAPE_FOLD, windower->input, options->site)) return;
    keep(windower, options->fold->out, add_by_fold, merge_by_function);
    if (options->merge != NULL)
        weir_job_check_function(job, options->merge, WEIR_SHAPE_REDUCE, options->fold->out, options->site);
    else if (options->combine || options->session_gap != 0 || windower->grid.size > windower->grid.slide)
        weir_job_fail(job, options->site,
                      "these windows are put together from parts, so '%s' needs a .merge: a WEIR_REDUCE of two %s",
                      options->fold->name, options->fold->out->name);
}

bool weir_choose_contents(weir_job *job, weir_windower *windower) {
    const weir_window_options *options = &windower->options;
    windower->keeps_records = options->result != NULL && options->result->shape == WEIR_SHAPE_WHOLE_WINDOW;
    if (windower->keeps_records + options->count + (options->summarize != NULL) + (options->reduce != NULL) +
            (options->fold != NULL) !=
        1) {
        weir_job_fail(
            job, options->site,
            "a window needs just one of .count, .summarize, .reduce, .fold, or a WEIR_ON_WHOLE_WINDOW as its .result");
        return false;
    }
    if (options->summarize != NULL) return choose_summary(job, windower);
    if (options->fold != NULL)
        choose_fold(job, windower);
    else if (options->reduce == NULL)
        keep(windower, WEIR_TYPE(int64), add_one, merge_counts);
    else if (weir_job_check_function(job, options->reduce, WEIR_SHAPE_REDUCE, windower->input, options->site))
        keep(windower, windower->input, add_by_reduce, merge_by_function);
    return options->count;
}

/* Running */

bool weir_window_time(const weir_windower *windower, weir_context *ctx, weir_time *time) {
    *time = windower->in_event_time ? weir_timestamp(ctx) : weir_now(ctx);
    if (WEIR_LIKELY(*time > -WEIR_GRID_LIMIT && *time < WEIR_GRID_LIMIT)) return true;
    weir_reject(ctx, "its time, %s, is beyond any window", weir_time_text(*time).text);
    return false;
}

void weir_window_add(const weir_windower *windower, weir_context *ctx, const void *record, weir_time time,
                     void *contents, bool first) {
    if (first) memset(contents, 0, windower->contents->size);
    if (windower->keeps_records)
        weir_state_put(ctx, &windower->records, record, &(weir_arrival){time, *(const int64_t *)contents});
    windower->add(windower, ctx, record, contents, first);
}

static weir_cursor records_from(const weir_windower *windower, weir_context *ctx, weir_time start) {
    return weir_state_seek(ctx, &windower->records, false, &(weir_arrival){start, 0});
}

static const void *read_records(const weir_windower *windower, weir_context *ctx, weir_time start, size_t count) {
    size_t size = windower->input->size;
    uint8_t *records = weir_scratch(ctx, count * size);
    weir_cursor cursor = records_from(windower, ctx, start);
    for (size_t i = 0; records != NULL && i < count; i++) {
        if (weir_state_next(ctx, &windower->records, &cursor, NULL, records + i * size)) continue;
        weir_fail_job(ctx, WEIR_CORRUPT,
                      "a window lacks some of its records; restore from a snapshot that has both of its states");
        return NULL;
    }
    return records;
}

void weir_window_emit(const weir_windower *windower, weir_context *ctx, weir_span window, const void *contents,
                      weir_collector *out) {
    weir_firing firing = {window, contents, 1};
    if (windower->options.records != 0) firing.window = (weir_span){0, window.end - WEIR_MAX(window.start, 0)};
    if (windower->keeps_records) {
        firing.count = (size_t) * (const int64_t *)contents;
        firing.contents = read_records(windower, ctx, window.start, firing.count);
    }
    if (ctx->failed) return;
    weir_call *call = weir_call_of(ctx);
    weir_time cause_time = call->timestamp;
    if (windower->in_event_time) call->timestamp = window.end - 1;
    if (windower->options.result != NULL)
        windower->options.result->call(ctx, &firing, out);
    else
        out->emit(out, contents);
    call->timestamp = cause_time;
}

void weir_window_drop_records(const weir_windower *windower, weir_context *ctx, weir_span span) {
    if (!windower->keeps_records) return;
    weir_cursor cursor = records_from(windower, ctx, span.start);
    for (weir_arrival key; weir_state_next(ctx, &windower->records, &cursor, &key, NULL) && key.time < span.end;)
        weir_state_remove(ctx, &windower->records, &key);
}

void weir_window_arm(const weir_windower *windower, weir_context *ctx, weir_time due) {
    if (windower->in_event_time)
        weir_set_event_timer(ctx, due);
    else if (windower->options.processing_time)
        weir_set_processing_timer(ctx, due);
}
