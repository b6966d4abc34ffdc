/* A pipeline's start and end, and its coordinator's side. */
#include "task/pipeline.h"

#include "base/error.h"
#include "task/metrics/gathering.h"
#include "task/progress.h"
#include "task/schedule.h"

void weir_wake_workers(weir_pipeline *pipeline, uint32_t except) {
    for (uint32_t worker = 0; worker < pipeline->plan->parallelism; worker++)
        if (worker != except) pipeline->waker.wake(pipeline->waker.context, worker);
}

void weir_wake_coordinator(weir_pipeline *pipeline) {
    pipeline->waker.wake(pipeline->waker.context, WEIR_COORDINATOR);
}

void weir_pipeline_fail(weir_pipeline *pipeline, const weir_error *err) {
    pthread_mutex_lock(&pipeline->lock);
    if (pipeline->failure.status == WEIR_OK) pipeline->failure = *err;
    atomic_store(&pipeline->stop_round, 0);
    pthread_mutex_unlock(&pipeline->lock);
    weir_wake_coordinator(pipeline);
}

/* Start and end */

static void init_lock(pthread_mutex_t *lock) {
    *lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; /* Holds are short, so spinning beats sleeping. */
}

weir_status weir_pipeline_new(const weir_environment *environment, weir_waker waker, weir_pipeline **out,
                              weir_error *err) {
    const weir_plan *plan = environment->plan;
    weir_pipeline *pipeline = *out = calloc(1, sizeof *pipeline);
    if (pipeline == NULL) return weir_out_of_memory(err);
    pipeline->environment = environment;
    pipeline->plan = plan;
    pipeline->waker = waker;
    pipeline->window = WEIR_MIN(4 * plan->parallelism, WEIR_RING_SIZE - 1); /* One slot is kept for a barrier. */
    pipeline->feed_has_news = true;
    pipeline->stop_round = UINT64_MAX;
    init_lock(&pipeline->lock);
    init_lock(&pipeline->cut_lock);
    init_lock(&pipeline->readings_lock);
    pipeline->latency.metric = &weir_latency_metric;
    pipeline->workers = aligned_alloc(_Alignof(weir_worker), plan->parallelism * sizeof *pipeline->workers);
    if (pipeline->workers != NULL) memset(pipeline->workers, 0, plan->parallelism * sizeof *pipeline->workers);
    weir_status status = pipeline->workers != NULL ? weir_watermarks_new(environment, &pipeline->watermarks, err)
                                                   : weir_out_of_memory(err);
    if (status != WEIR_OK) {
        weir_pipeline_free(pipeline);
        *out = NULL;
    }
    return status;
}

weir_status weir_pipeline_restore(weir_pipeline *pipeline, uint32_t index, weir_store_options store,
                                  weir_executor connectors, weir_error *err) {
    weir_worker *worker = &pipeline->workers[index];
    uint32_t stages = pipeline->plan->stage_count;
    worker->deferrals.executor = connectors;
    worker->cursors =
        calloc(stages + 8, sizeof *worker->cursors); /* The spare keeps workers off each other's cache line. */
    worker->stages = calloc(stages, sizeof *worker->stages);
    worker->draft = calloc(pipeline->plan->job->node_count, sizeof *worker->draft);
    worker->readings = calloc(pipeline->plan->job->node_count, sizeof *worker->readings);
    if (worker->cursors == NULL || worker->stages == NULL || worker->draft == NULL || worker->readings == NULL)
        return weir_out_of_memory(err);
    weir_status status = weir_task_new(pipeline->environment, index, store, &worker->deferrals, &worker->task, err);
    if (status != WEIR_OK) return status;
    for (uint32_t stage = 1; stage < stages; stage++)
        worker->stages[stage] = weir_task_stage_status(worker->task, stage);
    worker->stats = weir_task_measure(worker->task);
    weir_pipeline_answer(pipeline, index);
    return WEIR_OK;
}

weir_status weir_pipeline_open_sources(weir_pipeline *pipeline, weir_error *err) {
    weir_chunk *held = NULL;
    weir_status status = weir_progress_load(pipeline->environment, pipeline->watermarks, &pipeline->pool, &held, err);
    for (weir_chunk *next; held != NULL; held = next) {
        next = held->next;
        held->owner = WEIR_NO_WORKER;
        weir_enqueue(pipeline, held);
    }
    for (uint32_t stage = 1; stage < pipeline->plan->stage_count; stage++) {
        int timeline = pipeline->plan->stages[stage].timeline;
        if (timeline >= 0)
            weir_watermarks_resume(pipeline->watermarks, (uint32_t)timeline,
                                   pipeline->workers[0].stages[stage].watermark);
    }
    /* Worker 0's share of a snapshot waits for what the sources deferred. */
    if (status == WEIR_OK)
        status = weir_feed_new(pipeline->environment, &pipeline->workers[0].deferrals, &pipeline->feed, err);
    return status == WEIR_OK ? weir_feed_open(pipeline->feed, err) : status;
}

weir_status weir_pipeline_open_tasks(weir_pipeline *pipeline, weir_error *err) {
    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < pipeline->plan->parallelism; i++)
        status = weir_task_open(pipeline->workers[i].task, err);
    return status;
}

static void tell_of_waiting(const weir_pipeline *pipeline, const weir_node *node) {
    uint64_t keys = 0;
    for (uint32_t i = 0; i < pipeline->plan->parallelism; i++)
        keys += weir_operator_count_waiting(weir_task_operator(pipeline->workers[i].task, node));
    weir_tell_of_waiting(&pipeline->environment->logger, node, keys,
                         "with --checkpoint-dir, the next run would go on from there");
}

weir_status weir_pipeline_close(weir_pipeline *pipeline, weir_error *err) {
    const weir_job *job = pipeline->plan->job;
    for (uint32_t i = 0; pipeline->is_final && pipeline->failure.status == WEIR_OK && i < job->node_count; i++)
        if (weir_node_has_keyed_state(job->nodes[i])) tell_of_waiting(pipeline, job->nodes[i]);
    weir_status status = pipeline->feed != NULL ? weir_feed_close(pipeline->feed, err) : WEIR_OK;
    for (uint32_t i = 0; i < pipeline->plan->parallelism; i++) {
        weir_error later;
        weir_task *task = pipeline->workers[i].task;
        weir_status closed = task != NULL ? weir_task_close(task, status == WEIR_OK ? err : &later) : WEIR_OK;
        if (status == WEIR_OK) status = closed;
    }
    return status;
}

void weir_pipeline_free(weir_pipeline *pipeline) {
    if (pipeline == NULL) return;
    for (uint32_t i = 0; pipeline->workers != NULL && i < pipeline->plan->parallelism; i++) {
        weir_task_free(pipeline->workers[i].task);
        free(pipeline->workers[i].cursors);
        free(pipeline->workers[i].stages);
        free(pipeline->workers[i].draft);
        free(pipeline->workers[i].readings);
    }
    weir_free_rounds(pipeline);
    weir_feed_free(pipeline->feed);
    weir_watermarks_free(pipeline->watermarks);
    weir_manifest_free(pipeline->snapshot);
    free(pipeline->workers);
    free(pipeline);
}

weir_task *weir_pipeline_task(weir_pipeline *pipeline, uint32_t worker) {
    return pipeline->workers[worker].task;
}

weir_feed *weir_pipeline_feed(weir_pipeline *pipeline) {
    return pipeline->feed;
}

void weir_pipeline_nudge(weir_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->cut_lock);
    weir_feed_nudge(pipeline->feed);
    weir_unlock_feed(pipeline, WEIR_COORDINATOR, false);
}

/* The coordinator */

weir_pipeline_status weir_pipeline_observe(weir_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
    weir_pipeline_status status = {
        .failed = pipeline->retired >= atomic_load(&pipeline->stop_round),
        .input_ended = pipeline->feed_ended && !pipeline->must_drain && weir_is_quiet(pipeline),
        .snapshot_done = pipeline->phase == WEIR_BARRIER_ISSUED && pipeline->shares_left == 0,
        .concluding = pipeline->conclusions_left != 0,
        .records_rejected = pipeline->rejects.total,
    };
    for (uint32_t i = 0; i < pipeline->plan->parallelism; i++) {
        const weir_worker *worker = &pipeline->workers[i];
        status.longest_pause_ns = WEIR_MAX(status.longest_pause_ns, worker->longest_pause_ns);
        status.totals.records_read += worker->stats.records_read;
        status.totals.records_written += worker->stats.records_written;
        status.totals.backlog = WEIR_MAX(status.totals.backlog, worker->stats.backlog);
        status.totals.keys += worker->stats.keys;
        status.totals.store.memory_bytes += worker->stats.store.memory_bytes;
        status.totals.store.snapshot_bytes += worker->stats.store.snapshot_bytes;
    }
    pthread_mutex_unlock(&pipeline->lock);
    return status;
}

weir_status weir_pipeline_failure(weir_pipeline *pipeline, weir_error *err) {
    pthread_mutex_lock(&pipeline->lock);
    *err = pipeline->failure;
    pthread_mutex_unlock(&pipeline->lock);
    return err->status;
}

static void unlock_and_wake(weir_pipeline *pipeline) {
    pthread_mutex_unlock(&pipeline->lock);
    weir_wake_workers(pipeline, WEIR_COORDINATOR);
}

void weir_pipeline_pause(weir_pipeline *pipeline, bool paused) {
    pthread_mutex_lock(&pipeline->lock);
    pipeline->paused = paused;
    unlock_and_wake(pipeline);
}

void weir_pipeline_drain(weir_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
    pipeline->must_drain = true;
    unlock_and_wake(pipeline);
}

void weir_pipeline_finish(weir_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_final = true;
    pipeline->owes_final_round = !pipeline->environment->keep_open;
    unlock_and_wake(pipeline);
}

void weir_pipeline_barrier(weir_pipeline *pipeline, const weir_barrier *barrier) {
    pthread_mutex_lock(&pipeline->lock);
    pipeline->barrier = *barrier;
    pipeline->phase = WEIR_BARRIER_WANTED;
    pipeline->shares_left = pipeline->plan->parallelism;
    pipeline->snapshot_error.status = WEIR_OK;
    unlock_and_wake(pipeline);
}

weir_status weir_pipeline_take_snapshot(weir_pipeline *pipeline, weir_manifest **manifest, weir_error *err) {
    pthread_mutex_lock(&pipeline->lock);
    *manifest = pipeline->snapshot;
    pipeline->snapshot = NULL;
    weir_status status = pipeline->snapshot_error.status;
    if (status != WEIR_OK) *err = pipeline->snapshot_error;
    pthread_mutex_unlock(&pipeline->lock);
    return status;
}

void weir_pipeline_conclude(weir_pipeline *pipeline, bool completed, bool commit) {
    pthread_mutex_lock(&pipeline->lock);
    pipeline->phase = WEIR_BARRIER_NONE;
    pipeline->completed = completed;
    pipeline->commits = commit;
    pipeline->conclusions_left = pipeline->plan->parallelism;
    for (uint32_t i = 0; i < pipeline->plan->parallelism; i++) atomic_store(&pipeline->workers[i].must_conclude, true);
    unlock_and_wake(pipeline);
}
