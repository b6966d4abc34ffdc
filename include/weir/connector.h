/* connector.h: sources and sinks. The built-in ones use this interface too.
 * A connector keeps what it must remember in operator state, and reports trouble with weir_fail_job.
 * Calls on one instance never overlap, except where a hook says "on any thread". */
#ifndef WEIR_CONNECTOR_H
#define WEIR_CONNECTOR_H

#include <weir/buffer.h>
#include <weir/job.h>

/* Checkpoint ids rise, and one that completed is never used again. */
typedef void weir_checkpoint_hook(weir_context *ctx, uint64_t checkpoint_id);

/* Sources */

typedef enum weir_poll {
    WEIR_MORE, /* Call again at once. */
    WEIR_IDLE, /* Nothing more for now. */
    WEIR_END,  /* Nothing more in this run. */
} weir_poll;

/* The body emits what is ready to `out`, a few thousand records at most, and returns a weir_poll. It does not block. */
#define WEIR_READER(name, Out) \
    WEIR_DEFINE(name, READER, NULL, WEIR_TYPE(Out), **(weir_poll *const *)in = name##_body(ctx, out), weir_poll, \
                WEIR_UNUSED WEIR_OUT(Out) *out)

/* Where `decode` puts a chunk's records. Their strings may point into the chunk, or to weir_scratch memory. */
typedef struct weir_records {
    uint8_t *next;
    uint8_t *end;
    size_t record_size;
} weir_records;

WEIR_API void *weir_records_grow(weir_records *records, size_t count);
/* Marks the record added last as bad. It keeps its number in the chunk. */
WEIR_API void weir_records_reject(weir_records *records, const char *format, ...) WEIR_PRINTF(2, 3);

/* Room for `count` more records, to be filled in whole before the next call. NULL if the job failed for lack of memory.
 */
static inline void *weir_records_add(weir_records *records, size_t count) {
    uint8_t *first = records->next;
    if (WEIR_UNLIKELY((size_t)(records->end - first) < count * records->record_size))
        return weir_records_grow(records, count);
    records->next += count * records->record_size;
    return first;
}

/* Readable bytes after a chunk's end, so that a decoder may load whole vectors. */
enum { WEIR_CHUNK_PADDING = 64 };

typedef struct weir_source {
    /* A simple source has only this WEIR_READER. */
    const weir_function *reader;

    /* A fast one cuts raw chunks instead, which all workers decode at once. A chunk holds no pointers and all that is
     * needed to decode it, since a checkpoint may store it. About 128 KB, or 4,000 records, keeps it in the cache. */
    const weir_type *type;
    weir_poll (*cut)(weir_context *ctx, weir_buf *chunk); /* Appends to the empty `chunk`, or leaves it empty. */
    /* On any thread, with no state. Instance data is the calling worker's `decoder`. The same chunk gives the same
     * records. */
    void (*decode)(weir_context *ctx, weir_bytes chunk, weir_records *records);
    /* Like `decode`. Appends where record `number` came from ("orders.csv:17") to `place`, and its raw text to `text`.
     */
    void (*locate)(weir_context *ctx, weir_bytes chunk, size_t number, weir_buf *place, weir_buf *text);
    const weir_instance_type *decoder;
    weir_hook *close_decoder;

    const char *uid;
    const char *formerly;
    const char *identity; /* What is read. Resuming is refused if it differs. Never a secret. */
    const weir_state *state[WEIR_MAX_STATES];
    weir_event_time event_time;
    bool parallel;        /* One instance for each worker, rather than one in all. */
    bool endless;         /* It never returns WEIR_END, so the job needs checkpoints. */
    bool one_shot;        /* It cannot go back to a checkpoint, as a pipe cannot, so a crashed job is not restarted. */
    bool starts_now;      /* Where it first starts depends on when, so the job takes its first checkpoint at once. */
    bool names_splits;    /* An instance has only the splits that it adds in `open` and later, which may be none. */
    bool tells_caught_up; /* Only weir_split_caught_up lets a split turn idle: WEIR_IDLE may be a wait for the network.
                           */
    weir_hook *open;
    weir_checkpoint_hook *snapshot; /* Brings operator state up to date with all that was read. */
    weir_checkpoint_hook *confirm;  /* That checkpoint is complete. */
    weir_hook *close;
    const weir_instance_type *instance;
    const void *config;
    weir_site site;
} weir_source;

/* weir_from(job, read_ticks, .uid = "ticks", .state = {offset}) */
#define weir_from(job, ...) weir_job_source(job, &(weir_source){.site = WEIR_SITE, .reader = __VA_ARGS__})
WEIR_API weir_stream *weir_job_source(weir_job *job, const weir_source *source);

/* Each instance of a source is one split, with a watermark of its own, unless it names its splits, in `open` or later.
 * Ids are unique in the source, and last across restores. A split holds the watermark back from when it is added. */
WEIR_API void weir_split_add(weir_context *ctx, uint64_t split);
WEIR_API void weir_split_select(weir_context *ctx, uint64_t split); /* All records of this read belong to it. */
WEIR_API void weir_split_caught_up(weir_context *ctx,
                                   uint64_t split); /* It has nothing for now; WEIR_IDLE says so of all. */
/* Raises the split's watermark without a record, once the records of this read are through. */
WEIR_API void weir_split_advance(weir_context *ctx, uint64_t split, weir_time watermark);
WEIR_API void weir_split_end(weir_context *ctx, uint64_t split);
/* After WEIR_IDLE, read again as soon as `fd` is readable. Without one, an idle source is asked every few milliseconds.
 */
WEIR_API void weir_wake_on(weir_context *ctx, int fd);

/* The generator: record `index` is a function of `index` and the seed, so it can be replayed and made on all workers.
 */

typedef struct weir_range {
    uint64_t first;
    uint64_t count;
    uint64_t seed;
} weir_range;

/* SplitMix64: well-spread bits from any number. */
static inline uint64_t weir_mix(uint64_t bits) {
    bits = (bits + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* The body gets `index`, from 0, and `random`, 64 bits that depend on it and on the seed, and returns the record. */
#define WEIR_GENERATOR(name, Out) \
    WEIR_DEFINE(name, GENERATOR, NULL, WEIR_TYPE(Out), WEIR_GENERATE(name, Out), WEIR_C(Out), \
                WEIR_UNUSED uint64_t index, WEIR_UNUSED uint64_t random)
#define WEIR_GENERATE(name, Out) \
    weir_range range = *(const weir_range *)in; \
    for (uint64_t i = 0; i < range.count; i++) \
    ((WEIR_C(Out) *)out)[i] = \
        name##_body(ctx, range.first + i, weir_mix(range.first + i + range.seed * 0xD1342543DE82EF95U))

typedef struct weir_generator_options {
    const weir_function *function;
    uint64_t count; /* 0 is endless. */
    uint64_t seed;
    uint64_t per_second; /* 0 is as fast as the job goes. */
    const char *uid;     /* "generator" unless set. */
    weir_event_time event_time;
    weir_site site;
} weir_generator_options;

#define weir_generate(job, ...) \
    weir_job_generator(job, &(weir_generator_options){.site = WEIR_SITE, .function = __VA_ARGS__})
WEIR_API weir_stream *weir_job_generator(weir_job *job, const weir_generator_options *options);

/* Sinks. They get a record only once it can no longer be rejected. */

/* The body gets `in`. */
#define WEIR_WRITER(name, In) \
    WEIR_DEFINE(name, WRITER, WEIR_TYPE(In), NULL, name##_body(ctx, in), void, WEIR_UNUSED const WEIR_C(In) *in)

typedef struct weir_sink {
    /* A simple sink has only this WEIR_WRITER. */
    const weir_function *writer;

    /* A fast one has all workers encode records, and writes many at once. */
    const weir_type *type;
    /* On any thread, with `config` but no state or instance data. Appends one record, or calls weir_reject. */
    void (*encode)(weir_context *ctx, const void *record, weir_buf *out);
    void (*write)(weir_context *ctx, weir_bytes records);

    const char *uid;
    const char *formerly;
    const char *identity; /* What is written, for messages. Never a secret. */
    const weir_state *state[WEIR_MAX_STATES];
    bool single; /* One instance gets all records, in the order of the input, rather than one for each worker. */
    weir_hook *open;
    /* Two-phase commit. `prepare` ends the open transaction and notes it in operator state. `commit` publishes all that
     * were prepared for this checkpoint or an earlier one. It is called again after a restore, so it must be
     * repeatable. */
    weir_checkpoint_hook *prepare;
    weir_checkpoint_hook *commit;
    weir_hook *close;
    const weir_instance_type *instance;
    const void *config;
    weir_site site;
} weir_sink;

/* weir_to(stream, insert_row, .uid = "ledger", .state = {pending}, .prepare = prepare, .commit = commit) */
#define weir_to(stream, ...) weir_stream_sink(stream, &(weir_sink){.site = WEIR_SITE, .writer = __VA_ARGS__})
WEIR_API void weir_stream_sink(weir_stream *stream, const weir_sink *sink);

/* A sink that keeps records until they are committed says here how many it has. It holds until the next call. */
typedef enum weir_backlog {
    WEIR_BACKLOG_LOW,
    WEIR_BACKLOG_HIGH, /* The next checkpoint should not wait for its time. */
    WEIR_BACKLOG_FULL, /* Nor should the sources read on. */
} weir_backlog;

WEIR_API void weir_set_backlog(weir_context *ctx, weir_backlog backlog);

/* Runs slow work, such as an fsync, off the worker's thread, in the order of the calls. Work deferred by `prepare` or
 * earlier is done before that checkpoint completes, and all work before `close`. If it fails, so does the job. It is
 * always run. */
typedef weir_status weir_deferred(void *argument, weir_error *err);
WEIR_API void weir_defer(weir_context *ctx, weir_deferred *work, void *argument);

/* The same in all runs that carry on from one another, and new for a job that starts from nothing: 32 hex digits. */
WEIR_API const char *weir_lineage(const weir_context *ctx);
/* In `prepare` and `commit`: whether this is a savepoint, or the run ends with it, so that nothing should be held back.
 */
WEIR_API bool weir_checkpoint_is_last(const weir_context *ctx);
/* The checkpoint that this run started from, or 0. Later checkpoints have higher ids. */
WEIR_API uint64_t weir_restored_checkpoint(const weir_context *ctx);

#endif
