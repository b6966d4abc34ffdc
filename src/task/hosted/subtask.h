/* subtask.h: one instance of one stage, for a host that moves batches and barriers between processes itself.
 * It runs the same task, feed and watermarks as a pipeline does. One thread at a time. */
#ifndef WEIR_TASK_HOSTED_SUBTASK_H
#define WEIR_TASK_HOSTED_SUBTASK_H

#include "task/feed.h"
#include "task/task.h"

typedef struct weir_hosted_subtask weir_hosted_subtask;

typedef struct weir_courier {
    void *context;
    /* Messages to one subtask of a stage must arrive in order. `message` is borrowed. */
    weir_status (*send)(void *context, uint32_t stage, weir_bytes message, weir_error *err);
} weir_courier;

/* `environment->hosted` says which it is. Restores and opens it. Free `*out` whatever happens. */
weir_status weir_subtask_open(const weir_environment *environment, weir_store_options store, weir_executor connectors,
                              weir_courier courier, weir_hosted_subtask **out, weir_error *err);
weir_status weir_subtask_close(weir_hosted_subtask *subtask, weir_error *err);
void weir_subtask_free(weir_hosted_subtask *subtask); /* Accepts NULL. */

/* Stage 0: reads a chunk and sends what comes of it. `*poll` says whether to go on; `rest`, after WEIR_IDLE, when. */
weir_status weir_subtask_read(weir_hosted_subtask *subtask, weir_poll *poll, weir_rest *rest, weir_error *err);
/* Stage 0: reads no more, and ends event time. */
weir_status weir_subtask_drain(weir_hosted_subtask *subtask, weir_error *err);
/* Later stages. */
weir_status weir_subtask_receive(weir_hosted_subtask *subtask, weir_bytes bytes, weir_error *err);
/* A slice of processing-time timers and upkeep. Call it after records, and at `*again_at`. */
weir_status weir_subtask_tick(weir_hosted_subtask *subtask, weir_time *again_at, weir_error *err);

/* Starts a snapshot. `*head` gets its operators with all but their tables; the caller frees it. */
weir_status weir_subtask_barrier(weir_hosted_subtask *subtask, const weir_barrier *barrier, weir_manifest **head,
                                 weir_error *err);
/* Writes a slice. Once done, `*whole` gets the snapshot with its tables, for the caller to free. Later ones build on
 * it. */
weir_status weir_subtask_snapshot_step(weir_hosted_subtask *subtask, weir_progress *progress, weir_manifest **whole,
                                       weir_error *err);
/* The host has completed that checkpoint. */
weir_status weir_subtask_commit(weir_hosted_subtask *subtask, uint64_t id, weir_error *err);

weir_task_stats weir_subtask_measure(const weir_hosted_subtask *subtask, uint64_t *rejected);

#endif
