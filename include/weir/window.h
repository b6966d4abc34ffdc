/* window.h: a keyed stream's records, grouped by time or by count.
 *
 *     weir_window(by_user, .tumbling = WEIR_HOURS(1), .summarize = "amount", .result = report, .uid = "hourly")
 *
 * Windows are ordinary keyed state and timers, so they are checkpointed, rescaled and inspected like any other. */
#ifndef WEIR_WINDOW_H
#define WEIR_WINDOW_H

#include <weir/arithmetic.h>
#include <weir/job.h>

/* From `start` to before `end`. A count window's is from 0 to its number of records. */
typedef struct weir_span {
    weir_time start;
    weir_time end;
} weir_span;

/* What `.summarize` gives for a field of integers, decimals or doubles. Absent values are left out. */
WEIR_RECORD(weir_int64_summary, (int64, count), (int64, sum), (int64, min), (int64, max));
WEIR_RECORD(weir_decimal_summary, (int64, count), (decimal, sum), (decimal, min), (decimal, max));
WEIR_RECORD(weir_double_summary, (int64, count), (double, sum), (double, min), (double, max));

/* Of a summary of integers or decimals: a decimal with `scale` digits after the point. */
#define weir_average(ctx, summary, scale) weir_divide(ctx, (summary)->sum, (summary)->count, scale)

static inline double weir_double_average(const weir_double_summary *summary) {
    return summary->sum / (double)summary->count;
}

/* The body gets `window`, `in` (the count, summary, reduced record or accumulator) and `out`. */
#define WEIR_ON_WINDOW(name, Contents, Out) \
    WEIR_DEFINE(name, WINDOW, WEIR_TYPE(Contents), WEIR_TYPE(Out), \
                name##_body(ctx, WEIR_FIRING(in)->window, WEIR_FIRING(in)->contents, out), void, \
                WEIR_UNUSED weir_span window, WEIR_UNUSED const WEIR_C(Contents) *in, WEIR_UNUSED WEIR_OUT(Out) *out)

/* The body gets `window`, all its `records` in the order of their times, their `count`, and `out`. */
#define WEIR_ON_WHOLE_WINDOW(name, In, Out) \
    WEIR_DEFINE(name, WHOLE_WINDOW, WEIR_TYPE(In), WEIR_TYPE(Out), \
                name##_body(ctx, WEIR_FIRING(in)->window, WEIR_FIRING(in)->contents, WEIR_FIRING(in)->count, out), \
                void, WEIR_UNUSED weir_span window, WEIR_UNUSED const WEIR_C(In) *records, WEIR_UNUSED size_t count, \
                WEIR_UNUSED WEIR_OUT(Out) *out)

enum { WEIR_MAX_WINDOW_STATES = 16 };

typedef struct weir_window_options {
    /* Which windows: one of these. */
    weir_duration tumbling;
    weir_duration sliding; /* Their size. One starts `every` so often. */
    weir_duration session_gap;
    const char *calendar_days; /* In this time zone, such as "Europe/Paris". */
    int64_t records;           /* So many records; with `every`, the last so many after each `every` records. */

    int64_t every;
    weir_duration offset; /* Of the windows' starts from the epoch, or from midnight. */
    bool processing_time;
    weir_duration lateness; /* A window stays this long after it has fired, and fires again for each record it gets. */
    const weir_tag *late;   /* Records that come later still go here. Otherwise they fail. */

    /* What a window keeps: one of these, or none if `result` is a WEIR_ON_WHOLE_WINDOW. */
    bool count;
    const char *summarize; /* A numeric field. */
    const weir_function *reduce;
    const weir_function *fold;
    const weir_function
        *merge; /* A WEIR_REDUCE of two accumulators of `fold`. Sessions and overlapping windows need it. */
    /* Vouches that merging parts gives the same as taking records one by one, so that they may be combined before the
     * exchange. Counts, and summaries of integers and decimals, are combined anyway. */
    bool combine;

    const weir_function *result; /* A WEIR_ON_WINDOW. Without one, the window's contents are emitted. */
    const char *uid;
    const char *formerly;
    const weir_state *state[WEIR_MAX_WINDOW_STATES]; /* For `result`, across the key's windows. */
    weir_site site;
} weir_window_options;

#define weir_window(keyed, ...) weir_stream_window(keyed, &(weir_window_options){.site = WEIR_SITE, __VA_ARGS__})
WEIR_API weir_stream *weir_stream_window(weir_keyed *keyed, const weir_window_options *options);

/* What the descriptor of a window function gets as `in`. */
typedef struct weir_firing {
    weir_span window;
    const void *contents;
    size_t count;
} weir_firing;

#define WEIR_FIRING(in) ((const weir_firing *)(in))

#endif
