/* What a worker does next: later stages first, as they free rounds; then new rounds; upkeep in between. */
#include <weir/arithmetic.h>

#include "base/error.h"
#include "task/metrics/gathering.h"
#include "task/schedule.h"

/* While records flow, a slice of a snapshot or of expiry is followed by at least this long for them. */
enum { BETWEEN_SLICES_US = 500 };
/* A longer gap than this is the job's doing, not the scheduler's. */
enum { SLOW_ROUND_US = 20000 };

static void report(weir_pipeline *pipeline, weir_worker *worker, uint32_t stage) {
    weir_stage_status status = stage != 0 ? weir_task_stage_status(worker->task, stage) : (weir_stage_status){0};
    weir_task_stats stats = weir_task_measure(worker->task);
    pthread_mutex_lock(&pipeline->lock);
    worker->stages[stage] = status;
    bool backlog_changed = stats.backlog != worker->stats.backlog;
    worker->stats = stats;
    pthread_mutex_unlock(&pipeline->lock);
    if (backlog_changed) weir_wake_coordinator(pipeline);
}

static void note_pause(weir_pipeline *pipeline, weir_worker *worker, int64_t since_ns) {
    uint64_t pause_ns = (uint64_t)(weir_monotonic_ns() - since_ns);
    pthread_mutex_lock(&pipeline->lock);
    worker->longest_pause_ns = WEIR_MAX(worker->longest_pause_ns, pause_ns);
    pthread_mutex_unlock(&pipeline->lock);
}

/* Rounds */

static void fail_at(weir_pipeline *pipeline, uint64_t number, uint32_t position, const weir_error *err) {
    pthread_mutex_lock(&pipeline->lock);
    uint64_t stop_round = atomic_load(&pipeline->stop_round);
    if (number + 1 < stop_round || (number + 1 == stop_round && position < pipeline->failed_position)) {
        pipeline->failure = *err;
        pipeline->failed_position = position;
        atomic_store(&pipeline->stop_round, number + 1);
    }
    pthread_mutex_unlock(&pipeline->lock);
}

static weir_slot *slot_at(weir_pipeline *pipeline, uint64_t number) {
    if (number >= atomic_load(&pipeline->issued) || number >= atomic_load(&pipeline->stop_round)) return NULL;
    return pipeline->ring[number % WEIR_RING_SIZE];
}

static bool is_fed(const weir_plan *plan, const weir_slot *slot, uint32_t stage) {
    for (uint32_t i = 0; i < plan->stages[stage].exchange_count; i++)
        if (atomic_load(&slot->producers[plan->exchanges[plan->stages[stage].first_exchange + i].from_stage]) != 0)
            return false;
    return true;
}

static weir_status run_stage(weir_pipeline *pipeline, uint32_t index, uint32_t stage, bool *worked, weir_error *err) {
    weir_worker *worker = &pipeline->workers[index];
    uint64_t number = worker->cursors[stage];
    weir_slot *slot = slot_at(pipeline, number);
    if (slot == NULL || slot->is_barrier || !is_fed(pipeline->plan, slot, stage)) return WEIR_OK;
    if (stage != 0 || slot->owner == (int)index) {
        uint32_t position;
        weir_status status = weir_task_run(worker->task, stage, &slot->round, &position, err);
        if (status == WEIR_BAD_RECORD)
            fail_at(pipeline, number, position, err);
        else if (status != WEIR_OK)
            return status;
        if (weir_input_is_waiting(pipeline))
            weir_task_note_backpressure(worker->task, stage, weir_task_last_run_us(worker->task));
        report(pipeline, worker, stage);
        worker->tidy_at = WEIR_TIME_MIN;
        if (atomic_fetch_sub(&slot->producers[stage], 1) == 1 && pipeline->plan->stages[stage].sends)
            weir_wake_workers(pipeline, index);
    }
    *worked = true;
    worker->cursors[stage]++;
    weir_pass_round(pipeline, slot, index, 1);
    return WEIR_OK;
}

/* A worker's stages share a store, so they take a barrier together. */
static weir_status pass_barrier(weir_pipeline *pipeline, uint32_t index, bool *worked, weir_error *err) {
    weir_worker *worker = &pipeline->workers[index];
    uint32_t stages = pipeline->plan->stage_count;
    weir_slot *slot = slot_at(pipeline, worker->cursors[0]);
    if (slot == NULL || !slot->is_barrier) return WEIR_OK;
    for (uint32_t stage = 1; stage < stages; stage++)
        if (worker->cursors[stage] != worker->cursors[0]) return WEIR_OK;
    int64_t started_ns = weir_monotonic_ns();
    weir_status status = weir_task_barrier(worker->task, &pipeline->barrier, err);
    if (status != WEIR_OK) return status;
    note_pause(pipeline, worker, started_ns);
    *worked = worker->is_snapshotting = true;
    worker->kept_up_at_us = weir_clock_steady_us(&pipeline->environment->clock);
    for (uint32_t stage = 0; stage < stages; stage++) worker->cursors[stage]++;
    weir_pass_round(pipeline, slot, index, stages);
    return WEIR_OK;
}

static weir_status run_rounds(weir_pipeline *pipeline, uint32_t index, bool *worked, weir_error *err) {
    /* Others wait for stage 0, and it is short. */
    weir_status status = run_stage(pipeline, index, 0, worked, err);
    if (status != WEIR_OK || *worked) return status;
    weir_time timer = weir_task_next_timer(pipeline->workers[index].task);
    bool wants_tick = timer != WEIR_TIME_MAX && timer <= weir_clock_now(&pipeline->environment->clock);
    pthread_mutex_lock(&pipeline->lock);
    status = weir_issue_next(pipeline, index, wants_tick, worked, err);
    pthread_mutex_unlock(&pipeline->lock);
    for (uint32_t stage = pipeline->plan->stage_count; status == WEIR_OK && !*worked && stage-- > 1;)
        status = run_stage(pipeline, index, stage, worked, err);
    return status == WEIR_OK && !*worked ? pass_barrier(pipeline, index, worked, err) : status;
}

/* Snapshots and upkeep */

static void hand_in_share(weir_pipeline *pipeline, weir_worker *worker, const weir_manifest *share, weir_status status,
                          weir_error *err) {
    worker->is_snapshotting = false;
    report(pipeline, worker, 0);
    pthread_mutex_lock(&pipeline->lock);
    if (status == WEIR_OK) status = weir_manifest_merge(pipeline->snapshot, share, err);
    if (status != WEIR_OK && pipeline->snapshot_error.status == WEIR_OK) pipeline->snapshot_error = *err;
    bool all_in = --pipeline->shares_left == 0;
    pthread_mutex_unlock(&pipeline->lock);
    if (all_in) weir_wake_coordinator(pipeline);
}

static bool write_snapshot(weir_pipeline *pipeline, weir_worker *worker) {
    weir_progress progress;
    const weir_manifest *share;
    weir_error err;
    int64_t started_ns = weir_monotonic_ns();
    weir_status status = weir_task_snapshot_step(worker->task, &progress, &share, &err);
    if (progress == WEIR_PROGRESS_DONE) hand_in_share(pipeline, worker, share, status, &err);
    note_pause(pipeline, worker, started_ns);
    return progress != WEIR_PROGRESS_WAITING;
}

/* The next checkpoint waits for this, so that its state owes nothing that was committed. */
static weir_status await_commit(weir_pipeline *pipeline, weir_worker *worker, weir_error *err) {
    bool passed = worker->is_committing && weir_deferrals_passed(&worker->deferrals);
    weir_status status = weir_deferrals_check(&worker->deferrals, err);
    if (status != WEIR_OK || !passed) return status;
    worker->is_committing = false;
    pthread_mutex_lock(&pipeline->lock);
    bool all_heard = --pipeline->conclusions_left == 0;
    pthread_mutex_unlock(&pipeline->lock);
    if (all_heard) weir_wake_coordinator(pipeline);
    return WEIR_OK;
}

static weir_status conclude(weir_pipeline *pipeline, uint32_t index, weir_error *err) {
    weir_worker *worker = &pipeline->workers[index];
    int64_t started_ns = weir_monotonic_ns();
    weir_task_conclude(worker->task, pipeline->completed);
    weir_status status =
        pipeline->commits ? weir_task_commit(worker->task, pipeline->barrier.request.id, err) : WEIR_OK;
    if (status == WEIR_OK && index == 0 && pipeline->commits) {
        pthread_mutex_lock(&pipeline->cut_lock);
        status = weir_feed_confirm(pipeline->feed, pipeline->barrier.request.id, err);
        weir_unlock_feed(pipeline, index, false);
    }
    if (status != WEIR_OK) return status;
    note_pause(pipeline, worker, started_ns);
    report(pipeline, worker, 0);
    worker->tidy_at = WEIR_TIME_MIN;
    weir_deferrals_mark(&worker->deferrals);
    worker->is_committing = true;
    return await_commit(pipeline, worker, err);
}

static weir_status keep_up(weir_pipeline *pipeline, weir_worker *worker, bool *more, weir_error *err) {
    /* A snapshot gets about as much time as the records, or slow rounds would make it crawl. */
    const weir_clock *clock = &pipeline->environment->clock;
    int64_t now_us = weir_clock_steady_us(clock), owed_us = now_us - worker->kept_up_at_us;
    do *more = worker->is_snapshotting && write_snapshot(pipeline, worker);
    while (*more && weir_clock_steady_us(clock) - now_us < owed_us - SLOW_ROUND_US);
    weir_status status = await_commit(pipeline, worker, err);
    weir_time now = weir_clock_now(clock);
    if (status == WEIR_OK && worker->tidy_at <= now) {
        status = weir_task_tidy(worker->task, &worker->tidy_at, err);
        report(pipeline, worker, 0);
        *more |= worker->tidy_at <= now;
    }
    worker->kept_up_at_us = weir_clock_steady_us(clock);
    return status;
}

static weir_status step(weir_pipeline *pipeline, uint32_t index, bool *worked, weir_rest *rest, weir_error *err) {
    weir_worker *worker = &pipeline->workers[index];
    *worked = atomic_load(&worker->must_conclude);
    if (*worked) {
        atomic_store(&worker->must_conclude, false);
        return conclude(pipeline, index, err);
    }
    bool more = false;
    const weir_clock *clock = &pipeline->environment->clock;
    weir_time started = weir_clock_now(clock);
    bool is_overdue = weir_clock_steady_us(clock) - worker->kept_up_at_us >= BETWEEN_SLICES_US;
    weir_status status = is_overdue ? keep_up(pipeline, worker, &more, err) : WEIR_OK;
    if (status == WEIR_OK) status = run_rounds(pipeline, index, worked, err);
    if (status != WEIR_OK || *worked || (*worked = weir_cut_step(pipeline, index, rest))) return status;
    if (!is_overdue) status = keep_up(pipeline, worker, &more, err);
    *worked = more;
    weir_rest_until(rest, clock, worker->tidy_at);
    /* A timer that is due already waits for a round, and the rounds in flight wake the worker as they end. */
    weir_time timer = weir_task_next_timer(worker->task);
    if (timer > started) weir_rest_until(rest, clock, timer);
    return status;
}

/* A worker that rests while input waits is held up by another worker, or by a sink. */
static void note_rest(weir_pipeline *pipeline, weir_worker *worker, bool rests) {
    bool is_blocked = WEIR_MEASURES && rests && weir_input_is_waiting(pipeline);
    if (!is_blocked && worker->blocked_at_us == 0) return;
    int64_t now_us = weir_clock_steady_us(&pipeline->environment->clock);
    if (worker->blocked_at_us != 0) weir_task_note_backpressure(worker->task, 1, now_us - worker->blocked_at_us);
    worker->blocked_at_us = is_blocked ? now_us : 0;
}

bool weir_pipeline_step(weir_pipeline *pipeline, uint32_t worker, weir_rest *rest) {
    *rest = (weir_rest){.until_us = INT64_MAX};
    if (atomic_load(&pipeline->stop_round) == 0) return false;
    bool worked = false;
    weir_error err;
    weir_worker *self = &pipeline->workers[worker];
    note_rest(pipeline, self, false);
    if (atomic_load(&self->asked_us) != 0) weir_pipeline_answer(pipeline, worker);
    if (step(pipeline, worker, &worked, rest, &err) == WEIR_OK) {
        note_rest(pipeline, self, !worked);
        return worked;
    }
    weir_pipeline_fail(pipeline, &err);
    *rest = (weir_rest){.until_us = INT64_MAX};
    return false;
}
