/* join.h: matching records of one key that are close in time: across two streams, or within one. */
#ifndef WEIR_JOIN_H
#define WEIR_JOIN_H

#include <weir/job.h>

/* The body gets `left`, `right` and `out`. In a left join, `right` is NULL for a record that found no partner. */
#define WEIR_ON_PAIR(name, Left, Right, Out) \
    static inline void name##_body(weir_context *ctx, const WEIR_C(Left) *left, const WEIR_C(Right) *right, \
                                   WEIR_OUT(Out) *out); \
    static void name##_call(weir_context *ctx, const void *in, void *out) { \
        name##_body(ctx, ((const void *const *)in)[0], ((const void *const *)in)[1], out); \
    } \
    static const weir_function name[1] = { \
        {WEIR_SHAPE_PAIR, #name, WEIR_TYPE(Left), WEIR_TYPE(Out), name##_call, NULL, WEIR_TYPE(Right)}}; \
    static inline void name##_body(WEIR_UNUSED weir_context *ctx, WEIR_UNUSED const WEIR_C(Left) *left, \
                                   WEIR_UNUSED const WEIR_C(Right) *right, WEIR_UNUSED WEIR_OUT(Out) *out)

typedef struct weir_join_options {
    const weir_function *function;
    /* A pair has a right time from the left time plus `lower` to the left time plus `upper`, both included. */
    weir_duration lower;
    weir_duration upper;
    bool keep_unmatched;       /* A left join. */
    const weir_tag *late_left; /* Late records go here. Otherwise they fail. */
    const weir_tag *late_right;
    const char *uid;
    const char *formerly;
    weir_site site;
} weir_join_options;

/* Pairs records of two keyed streams in event time. Each is kept only while a partner can still come.
 *     weir_interval_join(orders, payments, settle, .upper = WEIR_HOURS(1), .uid = "settle") */
#define weir_interval_join(left, right, ...) \
    weir_stream_interval_join(left, right, &(weir_join_options){.site = WEIR_SITE, .function = __VA_ARGS__})
WEIR_API weir_stream *weir_stream_interval_join(weir_keyed *left, weir_keyed *right, const weir_join_options *options);

typedef struct weir_deduplicate_options {
    weir_duration within;
    bool processing_time;
    const weir_tag *repeats; /* The records that are left out go here, if it is set. */
    const weir_tag *late;
    const char *uid;
    const char *formerly;
    weir_site site;
} weir_deduplicate_options;

/* Passes a key's record on unless one that it passed on is less than `within` away in time.
 *     weir_deduplicate(weir_key_by(payments, "id"), .within = WEIR_DAYS(1), .uid = "once") */
#define weir_deduplicate(keyed, ...) \
    weir_stream_deduplicate(keyed, &(weir_deduplicate_options){.site = WEIR_SITE, __VA_ARGS__})
WEIR_API weir_stream *weir_stream_deduplicate(weir_keyed *keyed, const weir_deduplicate_options *options);

#endif
