/* job.h: a job's graph, from inputs through operators to outputs.
 * Calls need no error checks. A wrong graph is reported before the first record, with the job's file and line. */
#ifndef WEIR_JOB_H
#define WEIR_JOB_H

#include <weir/state.h>

typedef struct weir_job weir_job;
typedef struct weir_stream weir_stream; /* Owned by its job. */
typedef weir_stream weir_keyed;         /* A stream straight from weir_key_by. */

enum { WEIR_MAX_STATES = 24, WEIR_MAX_KEY_FIELDS = 8 };

typedef struct weir_job_definition {
    int abi_version;
    const char *name;
    void (*declare)(weir_job *job);
    weir_site site;
} weir_job_definition;

/* The one job of a file. The body declares the graph. */
#define WEIR_JOB(job, name) \
    static void weir_declare_job(weir_job *job); \
    WEIR_API const weir_job_definition weir_this_job = {WEIR_ABI_VERSION, name, weir_declare_job, WEIR_SITE}; \
    static void weir_declare_job(weir_job *job)
WEIR_API extern const weir_job_definition weir_this_job;

/* Runs a job as `weir run` would, and returns the exit status. Linking with -lweir_main gives a main() that calls it.
 */
WEIR_API int weir_job_main(const weir_job_definition *job, int argc, char **argv);

/* A job argument, given after `--` as `--name value` or `--name=value`: weir_param(job, "limit", decimal, "100.00").
 * The fallback is text too, or NULL if the argument is required. Arguments that the job never asks for are refused. */
#define weir_param(job, name, type, fallback) \
    (*(WEIR_C(type) *)weir_job_param(job, name, WEIR_TYPE(type), fallback, (WEIR_C(type)[1]){}, WEIR_HERE))
/* Likewise for a duration, such as "30min". */
#define weir_param_duration(job, name, fallback) weir_job_param_duration(job, name, fallback, WEIR_HERE)

/* How a source's records get their event time. */
typedef struct weir_event_time {
    const char *field;        /* A time or int64 field. Without one, the stream has no event time. */
    weir_duration disorder;   /* The watermark is the highest timestamp of each split, less this, less 1 ms. */
    weir_duration idle_after; /* A split that has had nothing to read for this long stops holding the watermark back. */
    weir_duration ahead;      /* A timestamp further ahead of the wall clock fails its record. One day unless set. */
    bool hold_until_end;      /* No watermark until the input ends: for unsorted files. */
} weir_event_time;

typedef struct weir_input_options {
    const char *name; /* For `--input NAME=...`, when the job has several. */
    weir_event_time event_time;
    weir_site site;
} weir_input_options;

/* Records from wherever --input says. */
#define weir_input(job, type, ...) \
    weir_job_input(job, WEIR_TYPE(type), &(weir_input_options){.site = WEIR_SITE, __VA_ARGS__})

typedef struct weir_output_options {
    const char *name; /* For `--output NAME=...`, when the job has several. */
    weir_site site;
} weir_output_options;

/* Records to wherever --output says. */
#define weir_output(stream, ...) weir_stream_output(stream, &(weir_output_options){.site = WEIR_SITE, __VA_ARGS__})
/* Drops a stream on purpose. Every stream must go somewhere. */
#define weir_discard(stream) weir_stream_discard(stream, WEIR_HERE)

typedef struct weir_key_options {
    const char *fields[WEIR_MAX_KEY_FIELDS];
    const weir_function *function;
    const char
        *default_key; /* Stands in, as text, for a key that is absent or empty, which otherwise fails the record. */
    int version;      /* Raise it when a helper that the key function calls changes its results. */
    const char *same_keys_as; /* Vouches that an edit keeps the keys: the earlier key, as the refusal printed it. */
    weir_site site;
} weir_key_options;

/* By one field or several: weir_key_by(orders, "country", "user.id"). */
#define weir_key_by(stream, ...) \
    weir_stream_key_by(stream, &(weir_key_options){.site = WEIR_SITE, .fields[0] = __VA_ARGS__})
/* By a WEIR_KEY. */
#define weir_key_with(stream, ...) \
    weir_stream_key_by(stream, &(weir_key_options){.site = WEIR_SITE, .function = __VA_ARGS__})

typedef struct weir_operator_options {
    const weir_function *function;
    const char *uid;      /* Names the operator's state in snapshots. Needed if it has state or timers. */
    const char *formerly; /* Its uid in earlier snapshots. */
    const weir_state *state[WEIR_MAX_STATES];
    const weir_function *on_event_time; /* A WEIR_ON_TIMER. */
    const weir_function *on_processing_time;
    /* An operator that uses event time fails a record at or behind the watermark, unless these say otherwise. */
    const weir_tag *late;        /* Late records go to this side output. */
    const weir_tag *late_second; /* Likewise, for the second stream of a weir_connect. */
    bool accept_late;            /* The function gets them like any other. */
    weir_hook *open;             /* Before the first record, once operator state is restored. */
    weir_hook *close;            /* At the end, if `open` was called, also after a failure. */
    /* On a restore, before `open`: fills new states from those marked `.retired`. It is called for each key that has
     * any, or, if they are operator state, for each instance. */
    weir_hook *migrate;
    const weir_instance_type *instance;
    const void *config;
    weir_site site;
} weir_operator_options;

/* Each takes a stream, a function and any options. Straight after weir_key_by, each may use keyed state. */
#define weir_map(stream, ...) WEIR_OPERATOR(stream, MAP, __VA_ARGS__)
#define weir_filter(stream, ...) WEIR_OPERATOR(stream, FILTER, __VA_ARGS__)
#define weir_flat_map(stream, ...) WEIR_OPERATOR(stream, PROCESS, __VA_ARGS__)
#define weir_process(stream, ...) WEIR_OPERATOR(stream, PROCESS, __VA_ARGS__)

/* What the operator behind `stream` emits to `tag`. */
#define weir_side_output(stream, tag) weir_stream_side_output(stream, tag, WEIR_HERE)
/* All records of several streams of one type. */
#define weir_union(...) weir_stream_union((weir_stream *[]){__VA_ARGS__}, WEIR_COUNT(__VA_ARGS__), WEIR_HERE)
/* Spreads records evenly over the workers, for costly stateless work. */
#define weir_rebalance(stream) weir_stream_rebalance(stream, WEIR_HERE)
/* Sends every record to every instance of the next operator. */
#define weir_broadcast(stream) weir_stream_broadcast(stream, WEIR_HERE)

/* One operator over two streams: both keyed by keys of one type, or the second a weir_broadcast. The functions share
 * the operator's state and output. Broadcast state is written by `second` and read by `first`. weir_connect(orders,
 * on_order, payments, on_payment, .uid = "match", .state = {pending}) */
#define weir_connect(first, on_first, second, ...) \
    weir_stream_connect(first, on_first, second, &(weir_operator_options){.site = WEIR_SITE, .function = __VA_ARGS__})

/* What the output "rejects" holds for a record that failed. */
WEIR_RECORD(weir_rejected, (string, place), (string, cause), (string, record));

/* The plain functions under the macros. They copy their options. */

#define WEIR_OPERATOR(stream, shape, ...) \
    weir_stream_apply(stream, WEIR_SHAPE_##shape, &(weir_operator_options){.site = WEIR_SITE, .function = __VA_ARGS__})

WEIR_API void *weir_job_param(weir_job *job, const char *name, const weir_type *type, const char *fallback, void *value,
                              weir_site site);
WEIR_API weir_duration weir_job_param_duration(weir_job *job, const char *name, const char *fallback, weir_site site);
WEIR_API weir_stream *weir_job_input(weir_job *job, const weir_type *type, const weir_input_options *options);
WEIR_API void weir_stream_output(weir_stream *stream, const weir_output_options *options);
WEIR_API void weir_stream_discard(weir_stream *stream, weir_site site);
WEIR_API weir_keyed *weir_stream_key_by(weir_stream *stream, const weir_key_options *options);
WEIR_API weir_stream *weir_stream_apply(weir_stream *stream, weir_shape shape, const weir_operator_options *options);
WEIR_API weir_stream *weir_stream_side_output(weir_stream *stream, const weir_tag *tag, weir_site site);
WEIR_API weir_stream *weir_stream_union(weir_stream *const *streams, size_t count, weir_site site);
WEIR_API weir_stream *weir_stream_rebalance(weir_stream *stream, weir_site site);
WEIR_API weir_stream *weir_stream_broadcast(weir_stream *stream, weir_site site);
WEIR_API weir_stream *weir_stream_connect(weir_stream *first, const weir_function *on_first, weir_stream *second,
                                          const weir_operator_options *options);

#endif
