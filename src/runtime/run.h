/* run.h: one attempt at running a job on this machine's threads. It installs no signal handlers and prints nothing. */
#ifndef WEIR_RUNTIME_RUN_H
#define WEIR_RUNTIME_RUN_H

#include "base/log.h"
#include "connectors/endpoint.h"
#include "runtime/trigger.h"
#include "state/store.h"

typedef struct weir_run weir_run;

/* Borrowed until the run is freed. */
typedef struct weir_run_options {
    const weir_job_definition *job;
    uint64_t code_hash;
    char *const *arguments; /* The job's own, ending with NULL. */
    weir_settings inputs;   /* As typed, in `value`: "LOCATION" or "NAME=LOCATION". */
    weir_settings outputs;
    const char *rejects;
    weir_io_options io;

    uint32_t parallelism;
    uint32_t key_groups; /* 0: the snapshot's, or the default. */
    weir_backend backend;
    uint64_t memory_bytes; /* 0: what the machine allows. */
    const char *local_dir; /* For RocksDB, like the next two. */
    uint64_t cache_bytes;
    uint64_t disk_rate;

    const char *checkpoint_dir;
    bool checkpoints_in_memory;
    weir_duration checkpoint_interval;
    weir_duration checkpoint_min_pause;
    weir_duration checkpoint_outage; /* How long checkpoints may keep failing. 0: ten minutes. */
    uint32_t checkpoints_retained;
    const char *from_snapshot;
    bool drop_unclaimed;
    bool fresh;
    bool keep_open;
    bool detached; /* It has no standard input or output. */
    bool hold_watermarks;
    uint32_t reject_limit; /* A percentage. 0: 90. */
    weir_logger logger;
} weir_run_options;

typedef struct weir_run_stats {
    uint64_t resumed_from; /* A checkpoint's id, or 0. */
    uint64_t restored_keys;
    uint64_t restore_ns;
    bool restartable; /* It has a checkpoint directory, and all its inputs can go back. */
    uint64_t records_read;
    uint64_t records_written;
    uint64_t records_rejected;
    uint64_t keys;
    uint64_t state_bytes; /* In memory. */
    uint64_t disk_bytes;  /* Of RocksDB, as of the last report. */
    uint64_t checkpoints; /* Completed in this run. */
    uint64_t checkpoints_failed;
    uint64_t last_checkpoint_id;
    uint64_t last_checkpoint_bytes;
    uint64_t checkpoint_bytes; /* Written in this run. */
    weir_time last_checkpoint_time;
    uint64_t longest_pause_ns; /* That a worker spent on a checkpoint in one go. */
    uint64_t running_ns;       /* Since state was restored. */
} weir_run_stats;

/* Checks the job, claims its checkpoint directory, restores its state and starts its threads. */
weir_status weir_run_start(const weir_run_options *options, weir_run **out, weir_error *err);
/* True once the run is over, and false after `timeout` without that. */
bool weir_run_wait(weir_run *run, weir_duration timeout);
/* Waits until it is over, and gives its outcome. */
weir_status weir_run_finish(weir_run *run, weir_error *err);
void weir_run_free(weir_run *run); /* Accepts NULL. Cancels a run that is not over. */

/* These may be called from any thread. */

/* Stops reading, takes a last checkpoint and commits. */
void weir_run_stop(weir_run *run);
/* Ends the run at once, with no checkpoint and no commit. Its outcome is WEIR_OK. */
void weir_run_cancel(weir_run *run);
/* Requests are served in order. One that stops the job is answered once the job has closed. */
weir_status weir_run_trigger(weir_run *run, const weir_trigger *trigger, uint64_t *ticket, weir_error *err);
/* False if the ticket is unknown, or was followed by more than 64 others. */
bool weir_run_poll(weir_run *run, uint64_t ticket, weir_outcome *outcome);
weir_run_stats weir_run_measure(weir_run *run);

enum { WEIR_KEY_WORDS_MAX = 64 };

/* Appends one key's state to the empty `out`, as `weir state get` prints it. The key is a word for each of its fields.
 * `uid` may be NULL, for all operators. WEIR_NOT_FOUND if none has state for it. */
weir_status weir_run_look_up(weir_run *run, const char *uid, const char *const *words, size_t count, weir_buf *out,
                             weir_error *err);

/* For the handler of a fatal signal, on the thread that it hit. Writes which operator and record the thread was at,
 * such as "operator 'sum' at orders.csv:17", or returns false. It may itself crash or hang, so call it last, under an
 * alarm. */
bool weir_run_describe_crash(char *text, size_t capacity);

#endif
