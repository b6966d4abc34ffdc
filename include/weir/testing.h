/* testing.h: runs a job inside a unit test, with no threads or files. The test feeds its inputs, moves its clocks,
 * reads its outputs and state, and crashes it. It is the real engine, stepped on the caller's thread.
 *
 *     weir_test *test = weir_test_start(&weir_this_job, .parallelism = 2);
 *     weir_test_feed(test, transaction, .user_id = weir_text("ada"), .amount = weir_decimal_of(5, 0));
 *     user_total total;
 *     assert(weir_test_take(test, user_total, &total));
 *     weir_test_free(test);
 *
 * The first failure sticks: calls then return false or nothing, and weir_test_error says why, until a restore. */
#ifndef WEIR_TESTING_H
#define WEIR_TESTING_H

#include <weir/weir.h>

typedef struct weir_test weir_test;

typedef struct weir_test_options {
    const weir_job_definition *job;
    char *const *arguments; /* The job's own, ending with NULL. */
    uint32_t parallelism;
    uint32_t max_parallelism;
    const char *backend;    /* "heap" unless set. With "rocksdb", it does use temporary files. */
    uint64_t memory_bytes;  /* As --memory, but for keyed state alone. On RocksDB, 1 evicts all the time. */
    bool rejects;           /* Failed records go to the output "rejects", as weir_rejected. */
    bool manual_watermarks; /* Records do not move the watermark; only weir_test_watermark and the end do. */
    bool keep_open;
    bool drop_unclaimed; /* As -n. */
    weir_time now;       /* Where processing time starts. */
} weir_test_options;

/* Takes the job and any options. NULL only if there is no memory. */
#define weir_test_start(...) weir_test_new(&(weir_test_options){.job = __VA_ARGS__})
WEIR_API weir_test *weir_test_new(const weir_test_options *options);
WEIR_API void weir_test_free(weir_test *test); /* Accepts NULL. */
/* NULL while all is well. */
WEIR_API const char *weir_test_error(const weir_test *test);

/* Input. Each call returns once the job has done all that it can. An input's name may be NULL if it is the only one. */

/* The type, then the record's fields as in an initializer. */
#define weir_test_feed(test, type, ...) weir_test_feed_to(test, NULL, type, __VA_ARGS__)
#define weir_test_feed_to(test, input, type, ...) \
    weir_test_feed_all(test, input, WEIR_TYPE(type), &(WEIR_C(type)){__VA_ARGS__}, 1)
WEIR_API bool weir_test_feed_all(weir_test *test, const char *input, const weir_type *type, const void *records,
                                 size_t count);
/* Raises the watermark of one input or, with NULL, of all. */
WEIR_API bool weir_test_watermark(weir_test *test, const char *input, weir_time watermark);
/* Moves processing time on: timers fire, and state expires. */
WEIR_API bool weir_test_clock(weir_test *test, weir_time now);
/* The job's own sources are read only here: `times` times for each instance, or until idle. */
WEIR_API bool weir_test_read(weir_test *test, uint64_t times);
/* Ends the inputs, reads the job's own sources to their end or until idle, and takes a last checkpoint. */
WEIR_API bool weir_test_end(weir_test *test);

/* Output, in the order that one worker would give. Strings last until the next call on the test. */

/* False if there is no more. */
#define weir_test_take(test, type, pointer) weir_test_take_from(test, NULL, type, pointer)
#define weir_test_take_from(test, output, type, pointer) \
    weir_test_next(test, output, WEIR_TYPE(type), WEIR_POINTER(WEIR_C(type), pointer))
WEIR_API bool weir_test_next(weir_test *test, const char *output, const weir_type *type, void *record);
/* The event time of the record that was taken last. */
WEIR_API weir_time weir_test_timestamp(const weir_test *test);

/* State. These give a context for the state calls, valid until the next call on the test. They never give NULL.
 *     weir_get(weir_test_state(test, "user-amount-acc", string, weir_text("ada")), total_amount) */
#define weir_test_state(test, uid, type, ...) \
    weir_test_enter(test, uid, WEIR_TYPE(type), (WEIR_C(type)[1]){__VA_ARGS__})
WEIR_API weir_context *weir_test_enter(weir_test *test, const char *uid, const weir_type *key_type, const void *key);
WEIR_API weir_context *weir_test_operator_state(weir_test *test, const char *uid, uint32_t subtask);

typedef struct weir_test_stats {
    uint64_t keys;           /* That have state or timers, summed over the operators. */
    uint64_t memory_bytes;   /* Of keyed state. */
    uint64_t written_bytes;  /* For the latest snapshot. */
    uint64_t snapshot_bytes; /* All that the latest snapshot needs. */
} weir_test_stats;

WEIR_API weir_test_stats weir_test_measure(weir_test *test);

/* Snapshots. A checkpoint is incremental, and has the job's own sinks commit; a savepoint is neither. */

WEIR_API bool weir_test_checkpoint(weir_test *test);
WEIR_API bool weir_test_savepoint(weir_test *test);
/* Crashes the job, and starts it from the latest snapshot, or from nothing. Output since then is taken back, and what
 * was fed since then is fed again by the next call that runs the job. Options that are left out stay as they were:
 *     weir_test_restore(test, .parallelism = 3) */
#define weir_test_restore(test, ...) weir_test_crash_and_restore(test, &(weir_test_options){__VA_ARGS__})
WEIR_API bool weir_test_crash_and_restore(weir_test *test, const weir_test_options *changes);
WEIR_API bool weir_test_run(weir_test *test);

#endif
