/* task.h: one subtask: an instance of every stage, and the state of a range of key groups.
 * It has no threads or globals, and does only what its driver calls for. One thread at a time. */
#ifndef WEIR_TASK_TASK_H
#define WEIR_TASK_TASK_H

#include "task/metrics/reading.h"
#include "task/round.h"

typedef struct weir_task weir_task;

/* Loads its share of the environment's snapshot. `store` gives the backend and its executor; `deferrals` is borrowed.
 */
weir_status weir_task_new(const weir_environment *environment, uint32_t subtask, weir_store_options store,
                          weir_deferrals *deferrals, weir_task **out, weir_error *err);
/* Calls the `open` hooks, and repeats the commits of the snapshot. */
weir_status weir_task_open(weir_task *task, weir_error *err);
/* Waits for deferred work, and calls the `close` hooks. */
weir_status weir_task_close(weir_task *task, weir_error *err);
void weir_task_free(weir_task *task); /* Accepts NULL. */

weir_status weir_task_decode(weir_task *task, weir_chunk *chunk, weir_error *err);
/* One stage's part of a round, once the stages that feed it are done with that round on all workers. One worker runs
 * stage 0. On WEIR_BAD_RECORD, it sets `*failed_at` to the record's position and lowers `round->end`, and what came
 * before that record has been passed on. */
weir_status weir_task_run(weir_task *task, uint32_t index, weir_round *round, uint32_t *failed_at, weir_error *err);

typedef struct weir_stage_status {
    weir_time watermark;
    bool advancing;
    bool timers_left;
    weir_timer_rank horizon; /* A watermark that reaches this has more than a slice of timers to fire. */
} weir_stage_status;

weir_stage_status weir_task_stage_status(weir_task *task, uint32_t index);
/* When it next needs a round, even an empty one, for processing-time timers. */
weir_time weir_task_next_timer(const weir_task *task);

/* A bounded slice of expiry and of the store's upkeep. `*again_at` is when to call next, at the latest. */
weir_status weir_task_tidy(weir_task *task, weir_time *again_at, weir_error *err);

typedef struct weir_barrier {
    weir_snapshot_request request; /* With no storage, sinks prepare and commit, and nothing is saved. */
    bool is_last;                  /* The job stops after it. */
    bool repeats; /* Nothing was read since the last one, which had this id, so connectors are not told. */
} weir_barrier;

/* A manifest with no operators yet, whose names are the environment's. */
weir_status weir_barrier_manifest(const weir_environment *environment, const weir_barrier *barrier, weir_manifest **out,
                                  weir_error *err);
/* When all stages have done all rounds before the barrier. Rounds may go on straight after. */
weir_status weir_task_barrier(weir_task *task, const weir_barrier *barrier, weir_error *err);
/* Writes a slice of the snapshot. A failure ends only the snapshot. Once done, `*share` is the task's until it
 * concludes. */
weir_status weir_task_snapshot_step(weir_task *task, weir_progress *progress, const weir_manifest **share,
                                    weir_error *err);
/* The share as far as it is written: straight after the barrier, all but its tables. */
const weir_manifest *weir_task_share(const weir_task *task);
/* Ends the snapshot, if there is one. Unless it `completed`, its changes join the next. */
void weir_task_conclude(weir_task *task, bool completed);
/* Has sinks publish what they prepared up to that checkpoint. */
weir_status weir_task_commit(weir_task *task, uint64_t id, weir_error *err);

/* Makes a context on which the state calls reach `key`, or only operator state if that is NULL. It is valid until
 * weir_task_leave, which reports any call that failed. The key must be in this task's groups. */
weir_status weir_task_enter(weir_task *task, const weir_node *node, const weir_hashed_key *key, weir_context **out,
                            weir_error *err);
weir_status weir_task_leave(weir_task *task, weir_context *ctx, weir_error *err);

typedef struct weir_task_stats {
    uint64_t records_read;
    uint64_t records_written;
    uint64_t keys;
    weir_backlog backlog; /* The highest of any sink. */
    weir_store_stats store;
} weir_task_stats;

weir_task_stats weir_task_measure(const weir_task *task);
weir_disk_stats weir_task_measure_disk(const weir_task *task);
/* Fills a reading for each node. See weir_operator_read. */
void weir_task_read(weir_task *task, weir_reading *readings);
/* The stages before `stage` had input waiting for this long, while later ones kept them from it. */
void weir_task_note_backpressure(weir_task *task, uint32_t stage, int64_t taken_us);
int64_t weir_task_last_run_us(const weir_task *task); /* How long weir_task_run took. */
const weir_operator *weir_task_operator(const weir_task *task, const weir_node *node);

/* Appends where a chunk's record came from, and its text. */
void weir_task_locate(weir_task *task, const weir_chunk *chunk, size_t number, weir_buf *place, weir_buf *text);
/* Appends the operator and record that weir_task_run is at. False if it is at none. */
bool weir_task_describe_position(const weir_task *task, weir_buf *out);

#endif
