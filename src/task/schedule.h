/* schedule.h: the inside of a pipeline, for the files that make it up.
 *
 * Chunks wait in a queue from when they are cut until they are admitted. Rounds live in a ring from when they are
 * issued until every stage of every worker has passed them. `cut_lock` guards the feed, and is taken before `lock`,
 * which guards all else that workers share and that is not atomic. */
#ifndef WEIR_TASK_SCHEDULE_H
#define WEIR_TASK_SCHEDULE_H

#include <pthread.h>

#include "task/pipeline.h"
#include "task/reject_rate.h"
#include "task/watermarks.h"

enum { WEIR_RING_SIZE = 64, WEIR_NO_WORKER = -1 };

typedef struct weir_slot {
    weir_round round;
    int owner; /* Who runs stage 0. */
    bool is_barrier;
    atomic_uint *producers; /* By stage: workers that have yet to run it. */
    atomic_uint users;      /* Stages of workers that have yet to pass it. */
    struct weir_slot *next_spare;
} weir_slot;

typedef struct weir_worker {
    _Alignas(64) weir_task *task;
    weir_deferrals deferrals;
    uint64_t *cursors; /* By stage: its next round. */
    bool is_snapshotting;
    bool is_committing; /* What its sinks deferred in `commit` is still under way. */
    weir_time tidy_at;
    int64_t kept_up_at_us;
    atomic_bool must_conclude;
    int64_t blocked_at_us;    /* Since when it has had nothing to do while the sources had no room, or 0. */
    _Atomic int64_t asked_us; /* For readings, or 0. */
    weir_reading *draft;

    /* Under `readings_lock`. */
    weir_reading *readings;
    weir_disk_stats disk;

    /* Under the lock. */
    weir_stage_status *stages;
    weir_task_stats stats;
    uint64_t longest_pause_ns;
} weir_worker;

typedef enum weir_barrier_phase {
    WEIR_BARRIER_NONE,
    WEIR_BARRIER_WANTED,
    WEIR_BARRIER_ISSUED,
} weir_barrier_phase;

struct weir_pipeline {
    const weir_environment *environment;
    const weir_plan *plan;
    weir_waker waker;
    weir_worker *workers;
    uint32_t window; /* Rounds and chunks in flight, at most. */

    pthread_mutex_t cut_lock;
    atomic_bool feed_was_wanted;
    weir_feed *feed;
    atomic_uint full_reads; /* In a row, up to 2, which means that input is waiting. */

    pthread_mutex_t readings_lock;

    pthread_mutex_t lock;
    weir_meter latency;
    weir_watermarks *watermarks;
    weir_chunk_pool pool;
    weir_chunk *queue;
    uint32_t queued;
    weir_slot *ring[WEIR_RING_SIZE];
    weir_slot *spare_slots;
    _Atomic uint64_t issued;
    uint64_t retired;
    bool paused;
    bool must_drain;
    bool is_final; /* No later run can go on. */
    bool owes_final_round;
    bool feed_ended;
    bool feed_has_news;

    weir_barrier barrier;
    weir_barrier_phase phase;
    weir_manifest *snapshot;
    weir_error snapshot_error;
    uint32_t shares_left;
    uint32_t conclusions_left;
    bool completed;
    bool commits;

    weir_reject_rate rejects;

    /* A bad record lets the rounds up to its own finish, in case they hold an earlier one. Other failures stop all. */
    _Atomic uint64_t stop_round; /* Rounds from this one on are not run. */
    uint32_t failed_position;
    weir_error failure;
};

static inline uint32_t weir_in_flight(const weir_pipeline *pipeline) {
    return (uint32_t)(atomic_load(&pipeline->issued) - pipeline->retired);
}

static inline bool weir_input_is_waiting(const weir_pipeline *pipeline) {
    return atomic_load_explicit(&pipeline->full_reads, memory_order_relaxed) == 2;
}

void weir_wake_workers(weir_pipeline *pipeline, uint32_t except);
void weir_wake_coordinator(weir_pipeline *pipeline);
/* Stops the job. Without the lock. */
void weir_pipeline_fail(weir_pipeline *pipeline, const weir_error *err);

/* rounds.c. Under the lock, unless said. */

/* Admits a chunk, or issues a slice or a tick, if one can go now. */
weir_status weir_issue_next(weir_pipeline *pipeline, uint32_t worker, bool wants_tick, bool *issued, weir_error *err);
weir_status weir_issue_barrier(weir_pipeline *pipeline, uint32_t worker, weir_error *err);
void weir_enqueue(weir_pipeline *pipeline, weir_chunk *chunk);
/* Nothing is queued or in flight, and no timers are left of a storm. */
bool weir_is_quiet(const weir_pipeline *pipeline);
bool weir_barrier_can_go(const weir_pipeline *pipeline);
/* Without the lock: `users` stages have passed the round. */
void weir_pass_round(weir_pipeline *pipeline, weir_slot *slot, uint32_t worker, uint32_t users);
void weir_free_rounds(weir_pipeline *pipeline);

/* cutting.c. Without the lock: reads a chunk and decodes it, or starts a barrier. Returns whether it did anything. */
bool weir_cut_step(weir_pipeline *pipeline, uint32_t worker, weir_rest *rest);
void weir_unlock_feed(weir_pipeline *pipeline, uint32_t worker, bool may_have_more);

#endif
