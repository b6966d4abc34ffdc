/* pipeline.h: a whole job in one process: its feed, its tasks, and the rounds between them.
 * It starts no threads. Its driver steps each worker, on a thread of its own or all in turn, and one coordinator asks
 * for barriers. Calls for different workers, and the coordinator's, may overlap. */
#ifndef WEIR_TASK_PIPELINE_H
#define WEIR_TASK_PIPELINE_H

#include "task/feed.h"
#include "task/task.h"

typedef struct weir_pipeline weir_pipeline;

/* Stands for a worker's number in `wake`. */
#define WEIR_COORDINATOR UINT32_MAX

typedef struct weir_waker {
    void *context;
    void (*wake)(void *context, uint32_t worker); /* It may have something to do. Called from any thread. */
} weir_waker;

/* Starting: `new`; `restore` for each worker; `open_sources`; `open_tasks`. */

weir_status weir_pipeline_new(const weir_environment *environment, weir_waker waker, weir_pipeline **out,
                              weir_error *err);
/* `connectors` runs what they defer; the store's executor is in its options. Both should wake the worker after each
 * work. */
weir_status weir_pipeline_restore(weir_pipeline *pipeline, uint32_t index, weir_store_options store,
                                  weir_executor connectors, weir_error *err);
weir_status weir_pipeline_open_sources(weir_pipeline *pipeline, weir_error *err);
weir_status weir_pipeline_open_tasks(weir_pipeline *pipeline, weir_error *err);
/* Once no worker is stepped any more. */
weir_status weir_pipeline_close(weir_pipeline *pipeline, weir_error *err);
void weir_pipeline_free(weir_pipeline *pipeline); /* Accepts NULL. */

/* Workers */

/* Does a bounded piece of work. If there was none, returns false and says what to wait for, besides being woken. */
bool weir_pipeline_step(weir_pipeline *pipeline, uint32_t worker, weir_rest *rest);
/* One of the files that a worker rested on is readable. */
void weir_pipeline_nudge(weir_pipeline *pipeline);
/* For the worker's own thread, between steps. */
weir_task *weir_pipeline_task(weir_pipeline *pipeline, uint32_t worker);
/* Only while no worker is stepped. */
weir_feed *weir_pipeline_feed(weir_pipeline *pipeline);

/* The coordinator */

typedef struct weir_pipeline_status {
    bool failed;
    bool input_ended;   /* All was read, and all timers that this fires have fired. */
    bool snapshot_done; /* The barrier's snapshot can be taken. */
    bool concluding;    /* Not all workers have heard how the last snapshot ended. */
    uint64_t records_rejected;
    uint64_t longest_pause_ns;
    weir_task_stats totals;
} weir_pipeline_status;

weir_pipeline_status weir_pipeline_observe(weir_pipeline *pipeline);
/* The first failure, in the order of the input; WEIR_OK if there was none. */
weir_status weir_pipeline_failure(weir_pipeline *pipeline, weir_error *err);

/* While paused, nothing is read, and no processing-time timer is started on. */
void weir_pipeline_pause(weir_pipeline *pipeline, bool paused);
/* Reads no more, and ends event time. */
void weir_pipeline_drain(weir_pipeline *pipeline);
/* Once the input has ended, if no later run can go on. Processing-time windows fire, and `close` tells what else was
 * still waiting. */
void weir_pipeline_finish(weir_pipeline *pipeline);

/* One at a time: `barrier`; once `snapshot_done`, `take_snapshot` and `conclude`; then wait while it is `concluding`.
 */
void weir_pipeline_barrier(weir_pipeline *pipeline, const weir_barrier *barrier);
/* The caller frees the manifest, whatever the status. A failure is the snapshot's alone. */
weir_status weir_pipeline_take_snapshot(weir_pipeline *pipeline, weir_manifest **manifest, weir_error *err);
void weir_pipeline_conclude(weir_pipeline *pipeline, bool completed, bool commit);

#endif
