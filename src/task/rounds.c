/* Issues rounds into the ring, and retires them. */
#include <weir/arithmetic.h>

#include "base/error.h"
#include "task/schedule.h"

static void free_slot(weir_slot *slot) {
    weir_round_destroy(&slot->round);
    free(slot->producers);
    free(slot);
}

static weir_slot *take_slot(weir_pipeline *pipeline, weir_error *err) {
    weir_slot *slot = pipeline->spare_slots;
    if (slot != NULL) {
        pipeline->spare_slots = slot->next_spare;
        return slot;
    }
    slot = calloc(1, sizeof *slot);
    if (slot != NULL) slot->producers = calloc(pipeline->plan->stage_count, sizeof *slot->producers);
    if (slot != NULL && slot->producers != NULL && weir_round_init(&slot->round, pipeline->plan, err) == WEIR_OK)
        return slot;
    if (slot != NULL) free_slot(slot);
    weir_out_of_memory(err);
    return NULL;
}

static void return_slot(weir_pipeline *pipeline, weir_slot *slot) {
    weir_round_reset(&slot->round);
    slot->is_barrier = false;
    slot->next_spare = pipeline->spare_slots;
    pipeline->spare_slots = slot;
}

/* Takes the slot whether or not `status` is WEIR_OK, and returns that. */
static weir_status issue(weir_pipeline *pipeline, weir_slot *slot, uint32_t worker, weir_status status) {
    const weir_plan *plan = pipeline->plan;
    weir_chunk *chunk = slot->round.chunk;
    if (status != WEIR_OK) {
        return_slot(pipeline, slot);
        return status;
    }
    if (chunk != NULL) chunk->users++;
    slot->owner = chunk != NULL ? (int)worker : WEIR_NO_WORKER;
    for (uint32_t stage = 0; stage < plan->stage_count; stage++)
        atomic_store_explicit(&slot->producers[stage], stage == 0 ? chunk != NULL : plan->parallelism,
                              memory_order_relaxed);
    atomic_store_explicit(&slot->users, plan->stage_count * plan->parallelism, memory_order_relaxed);
    pipeline->ring[atomic_load(&pipeline->issued) % WEIR_RING_SIZE] = slot;
    atomic_fetch_add(&pipeline->issued, 1);
    weir_wake_workers(pipeline, worker);
    return WEIR_OK;
}

typedef enum purpose { FOR_TIMERS, BARRIER, FINAL } purpose;

static weir_status issue_empty(weir_pipeline *pipeline, uint32_t worker, weir_slice slice, purpose kind,
                               weir_error *err) {
    weir_slot *slot = take_slot(pipeline, err);
    if (slot == NULL) return err->status;
    slot->round.slice = slice;
    slot->round.is_final = kind == FINAL;
    slot->is_barrier = kind == BARRIER;
    return issue(pipeline, slot, worker, weir_watermarks_hold(pipeline->watermarks, &slot->round, err));
}

weir_status weir_issue_barrier(weir_pipeline *pipeline, uint32_t worker, weir_error *err) {
    return issue_empty(pipeline, worker, (weir_slice){0}, BARRIER, err);
}

/* Over all workers. */
static weir_stage_status status_of(const weir_pipeline *pipeline, uint32_t stage) {
    weir_stage_status all = pipeline->workers[0].stages[stage];
    for (uint32_t i = 1; i < pipeline->plan->parallelism; i++) {
        const weir_stage_status *one = &pipeline->workers[i].stages[stage];
        all.watermark = weir_int64_min(all.watermark, one->watermark);
        all.advancing |= one->advancing;
        all.timers_left |= one->timers_left;
        if (weir_ranks_before(one->horizon, all.horizon)) all.horizon = one->horizon;
    }
    return all;
}

/* Stages go one after another, so each has all that earlier ones emit before its own watermark moves. */
static weir_slice next_slice(const weir_pipeline *pipeline) {
    for (uint32_t stage = 1; stage < pipeline->plan->stage_count; stage++) {
        int timeline = pipeline->plan->stages[stage].timeline;
        if (timeline < 0) continue;
        weir_time target = weir_watermarks_target(pipeline->watermarks, (uint32_t)timeline);
        weir_stage_status status = status_of(pipeline, stage);
        if (status.watermark >= target && !status.advancing) continue;
        return (weir_slice){stage, target, status.horizon,
                            !weir_ranks_before(status.horizon, (weir_timer_rank){target, UINT64_MAX})};
    }
    return (weir_slice){0};
}

static void drop_chunk(weir_pipeline *pipeline, weir_chunk *chunk) {
    if (--chunk->users != 0) return;
    if (WEIR_MEASURES && chunk->count != 0 && chunk->read_at_us != 0)
        weir_meter_record(&pipeline->latency,
                          (double)(weir_clock_steady_us(&pipeline->environment->clock) - chunk->read_at_us) / 1e6);
    weir_chunk_return(&pipeline->pool, chunk);
}

void weir_enqueue(weir_pipeline *pipeline, weir_chunk *chunk) {
    weir_chunk **last = &pipeline->queue;
    while (*last != NULL) last = &(*last)->next;
    *last = chunk;
    chunk->next = NULL;
    chunk->users = 1;
    pipeline->queued++;
}

static void dequeue(weir_pipeline *pipeline) {
    weir_chunk *chunk = pipeline->queue;
    pipeline->queue = chunk->next;
    pipeline->queued--;
    drop_chunk(pipeline, chunk);
}

static weir_status admit(weir_pipeline *pipeline, uint32_t worker, weir_error *err) {
    const weir_plan *plan = pipeline->plan;
    weir_chunk *chunk = pipeline->queue;
    if (chunk->admitted > chunk->count)
        return weir_fail(err, WEIR_REFUSED,
                         "input that the checkpoint held back now gives fewer records; resume with the options of the "
                         "run that took it");
    weir_time horizons[WEIR_NODES_MAX];
    for (uint32_t i = 0; i < plan->timeline_count; i++) horizons[i] = WEIR_TIME_MAX;
    for (uint32_t stage = 1; stage < plan->stage_count; stage++) {
        int timeline = plan->stages[stage].timeline;
        if (timeline >= 0)
            horizons[timeline] = weir_int64_min(horizons[timeline], status_of(pipeline, stage).horizon.time);
    }
    weir_slot *slot = take_slot(pipeline, err);
    if (slot == NULL) return err->status;
    weir_status status =
        issue(pipeline, slot, worker, weir_watermarks_admit(pipeline->watermarks, chunk, horizons, &slot->round, err));
    if (status == WEIR_OK && chunk->admitted == chunk->count) dequeue(pipeline);
    return status;
}

static bool has_timers_left(const weir_pipeline *pipeline) {
    for (uint32_t stage = 1; stage < pipeline->plan->stage_count; stage++)
        if (status_of(pipeline, stage).timers_left) return true;
    return false;
}

/* Rounds of timers can follow one another with no gap, in which case no barrier would start and a snapshot would crawl.
 */
static bool timers_give_way(const weir_pipeline *pipeline, bool very_many) {
    if (pipeline->phase == WEIR_BARRIER_WANTED) return weir_barrier_can_go(pipeline);
    return very_many && pipeline->phase == WEIR_BARRIER_ISSUED && pipeline->shares_left != 0;
}

weir_status weir_issue_next(weir_pipeline *pipeline, uint32_t worker, bool wants_tick, bool *issued, weir_error *err) {
    uint32_t in_flight = weir_in_flight(pipeline);
    *issued = false;
    if (in_flight >= pipeline->window || pipeline->failure.status != WEIR_OK) return WEIR_OK;
    if (weir_watermarks_storming(pipeline->watermarks)) {
        if (in_flight > 0) return WEIR_OK; /* The horizons have to be fresh. */
        if (timers_give_way(pipeline, true)) return WEIR_OK;
        weir_slice slice = next_slice(pipeline);
        *issued = true;
        if (slice.stage != 0) return issue_empty(pipeline, worker, slice, FOR_TIMERS, err);
        weir_watermarks_settle(pipeline->watermarks);
        weir_wake_workers(pipeline, worker);
        weir_wake_coordinator(pipeline);
        return WEIR_OK;
    }
    if (pipeline->owes_final_round) {
        pipeline->owes_final_round = false;
        *issued = true;
        return issue_empty(pipeline, worker, (weir_slice){0}, FINAL, err);
    }
    /* Whoever decoded a chunk has it in cache, and takes it through stage 0. */
    const weir_chunk *chunk = pipeline->queue;
    *issued = chunk != NULL && chunk->decoded && chunk->owner == (int)worker;
    if (*issued) return admit(pipeline, worker, err);
    *issued = in_flight == 0 && ((wants_tick && !pipeline->paused) || has_timers_left(pipeline)) &&
              !timers_give_way(pipeline, has_timers_left(pipeline));
    return *issued ? issue_empty(pipeline, worker, (weir_slice){0}, FOR_TIMERS, err) : WEIR_OK;
}

bool weir_is_quiet(const weir_pipeline *pipeline) {
    return pipeline->queue == NULL && !pipeline->feed_has_news && weir_in_flight(pipeline) == 0 &&
           !weir_watermarks_storming(pipeline->watermarks) && !has_timers_left(pipeline) && !pipeline->owes_final_round;
}

static weir_status retire_finished(weir_pipeline *pipeline, weir_error *err) {
    weir_status status = WEIR_OK;
    while (status == WEIR_OK && weir_in_flight(pipeline) > 0) {
        weir_slot *slot = pipeline->ring[pipeline->retired % WEIR_RING_SIZE];
        if (atomic_load(&slot->users) != 0) break;
        status = weir_reject_rate_add(&pipeline->rejects, &slot->round, pipeline->environment, err);
        if (slot->round.chunk != NULL) drop_chunk(pipeline, slot->round.chunk);
        return_slot(pipeline, slot);
        pipeline->retired++;
    }
    return status;
}

void weir_pass_round(weir_pipeline *pipeline, weir_slot *slot, uint32_t worker, uint32_t users) {
    if (atomic_fetch_sub(&slot->users, users) != users) return;
    weir_error err;
    pthread_mutex_lock(&pipeline->lock);
    weir_status status = retire_finished(pipeline, &err);
    bool concerns_coordinator = pipeline->feed_ended || pipeline->failure.status != WEIR_OK;
    pthread_mutex_unlock(&pipeline->lock);
    if (status != WEIR_OK) weir_pipeline_fail(pipeline, &err);
    weir_wake_workers(pipeline, worker);
    if (concerns_coordinator) weir_wake_coordinator(pipeline);
}

void weir_free_rounds(weir_pipeline *pipeline) {
    for (; weir_in_flight(pipeline) > 0; pipeline->retired++) {
        weir_slot *slot = pipeline->ring[pipeline->retired % WEIR_RING_SIZE];
        if (slot->round.chunk != NULL) drop_chunk(pipeline, slot->round.chunk);
        free_slot(slot);
    }
    while (pipeline->queue != NULL) dequeue(pipeline);
    weir_chunk_pool_destroy(&pipeline->pool);
    while (pipeline->spare_slots != NULL) {
        weir_slot *slot = pipeline->spare_slots;
        pipeline->spare_slots = slot->next_spare;
        free_slot(slot);
    }
}
