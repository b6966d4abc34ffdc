/* A worker's turn at the feed: it cuts a chunk and decodes it, or starts the barrier that the coordinator asked for. */
#include "base/error.h"
#include "task/progress.h"
#include "task/schedule.h"

enum { CHUNKS_PER_WORKER = 2 };

/* Only a checkpoint of a job that runs on may cut into a storm: it stores chunks as they were read, which suits no
 * upgrade. */
bool weir_barrier_can_go(const weir_pipeline *pipeline) {
    if (pipeline->feed_has_news) return false;
    if (pipeline->barrier.is_last) return weir_is_quiet(pipeline);
    if (!weir_watermarks_storming(pipeline->watermarks)) return pipeline->queue == NULL;
    return !pipeline->barrier.request.is_savepoint;
}

static weir_status start_barrier(weir_pipeline *pipeline, uint32_t worker, weir_error *err) {
    const weir_barrier *barrier = &pipeline->barrier;
    weir_manifest *snapshot;
    weir_status status = weir_barrier_manifest(pipeline->environment, barrier, &snapshot, err);
    if (status != WEIR_OK) return status;
    status = weir_feed_snapshot(pipeline->feed, barrier->request.id, barrier->repeats, snapshot, err);

    pthread_mutex_lock(&pipeline->lock);
    pipeline->snapshot = snapshot;
    snapshot->time_ended = weir_watermarks_time_ended(pipeline->watermarks);
    if (status == WEIR_OK && barrier->is_last && pipeline->feed_ended)
        status = weir_reject_rate_end(&pipeline->rejects, pipeline->environment, err);
    if (status == WEIR_OK)
        status = weir_progress_save(pipeline->plan, pipeline->watermarks, pipeline->queue, snapshot, err);
    if (status == WEIR_OK) status = weir_issue_barrier(pipeline, worker, err);
    pipeline->phase = WEIR_BARRIER_ISSUED;
    pthread_mutex_unlock(&pipeline->lock);
    return status;
}

static bool may_read(const weir_pipeline *pipeline, uint32_t worker) {
    if (pipeline->feed_has_news) return true;
    if (pipeline->paused || pipeline->feed_ended || pipeline->phase == WEIR_BARRIER_WANTED) return false;
    for (uint32_t i = 0; i < pipeline->plan->parallelism; i++)
        if (pipeline->workers[i].stats.backlog == WEIR_BACKLOG_FULL) return false;
    uint32_t own = 0;
    for (const weir_chunk *chunk = pipeline->queue; chunk != NULL; chunk = chunk->next)
        own += chunk->owner == (int)worker;
    return own < CHUNKS_PER_WORKER && pipeline->queued + weir_in_flight(pipeline) < pipeline->window;
}

/* Sets `*out` if the feed gave something. */
static weir_status read_chunk(weir_pipeline *pipeline, uint32_t worker, weir_chunk *chunk, const weir_time *leads,
                              weir_chunk **out, weir_error *err) {
    weir_status status = weir_feed_read(pipeline->feed, leads, chunk, err);
    bool filled = status == WEIR_OK && (chunk->bytes.size != 0 || chunk->events.count != 0);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->feed_ended = weir_feed_has_ended(pipeline->feed);
    pipeline->feed_has_news = weir_feed_has_news(pipeline->feed);
    chunk->owner = (int)worker;
    atomic_store_explicit(&pipeline->full_reads,
                          chunk->bytes.size != 0 && !pipeline->feed_ended ? 1 + (pipeline->full_reads != 0) : 0,
                          memory_order_relaxed);
    if (filled)
        weir_enqueue(pipeline, chunk);
    else
        weir_chunk_return(&pipeline->pool, chunk);
    pthread_mutex_unlock(&pipeline->lock);
    *out = filled ? chunk : NULL;
    return status;
}

/* One that a checkpoint held back. */
static weir_chunk *adopt_chunk(weir_pipeline *pipeline, uint32_t worker) {
    weir_chunk *chunk = pipeline->queue;
    while (chunk != NULL && chunk->owner != WEIR_NO_WORKER) chunk = chunk->next;
    if (chunk != NULL) chunk->owner = (int)worker;
    return chunk;
}

typedef enum turn { NOTHING, DRAIN, BARRIER, READ, DECODE } turn;

static turn choose_turn(weir_pipeline *pipeline, uint32_t worker, weir_chunk **chunk, weir_time *leads) {
    if (pipeline->failure.status != WEIR_OK) return NOTHING;
    if ((*chunk = adopt_chunk(pipeline, worker)) != NULL) return DECODE;
    if (pipeline->must_drain) {
        pipeline->must_drain = pipeline->feed_ended = false;
        pipeline->feed_has_news = true;
        return DRAIN;
    }
    if (pipeline->phase == WEIR_BARRIER_WANTED && weir_barrier_can_go(pipeline)) return BARRIER;
    if (!may_read(pipeline, worker)) return NOTHING;
    for (uint32_t i = 0; i < pipeline->plan->job->source_count; i++)
        leads[i] = weir_watermarks_lead(pipeline->watermarks, i);
    *chunk = weir_chunk_take(&pipeline->pool);
    return READ;
}

static weir_status decode(weir_pipeline *pipeline, uint32_t worker, weir_chunk *chunk, weir_error *err) {
    weir_status status = weir_task_decode(pipeline->workers[worker].task, chunk, err);
    pthread_mutex_lock(&pipeline->lock);
    chunk->decoded = status == WEIR_OK;
    pthread_mutex_unlock(&pipeline->lock);
    return status;
}

bool weir_cut_step(weir_pipeline *pipeline, uint32_t worker, weir_rest *rest) {
    /* Whoever holds the feed wakes those who found it taken. */
    if (pthread_mutex_trylock(&pipeline->cut_lock) != 0) {
        atomic_store(&pipeline->feed_was_wanted, true);
        if (pthread_mutex_trylock(&pipeline->cut_lock) != 0) return false;
    }
    weir_time leads[WEIR_SOURCES_MAX];
    weir_chunk *chunk = NULL;
    pthread_mutex_lock(&pipeline->lock);
    turn chosen = choose_turn(pipeline, worker, &chunk, leads);
    pthread_mutex_unlock(&pipeline->lock);

    weir_error err;
    weir_status status = WEIR_OK;
    if (chosen == DRAIN) status = weir_feed_drain(pipeline->feed, &err);
    if (chosen == BARRIER) status = start_barrier(pipeline, worker, &err);
    if (chosen == READ)
        status = chunk != NULL ? read_chunk(pipeline, worker, chunk, leads, &chunk, &err) : weir_out_of_memory(&err);
    bool is_idle = chosen == READ && chunk == NULL;
    if (is_idle) weir_feed_rest(pipeline->feed, rest);
    weir_unlock_feed(pipeline, worker, chunk != NULL);

    if (chunk != NULL) status = decode(pipeline, worker, chunk, &err);
    if (status != WEIR_OK) weir_pipeline_fail(pipeline, &err);
    return chosen != NOTHING && !is_idle;
}

void weir_unlock_feed(weir_pipeline *pipeline, uint32_t worker, bool may_have_more) {
    pthread_mutex_unlock(&pipeline->cut_lock);
    if (atomic_exchange(&pipeline->feed_was_wanted, false) || may_have_more) weir_wake_workers(pipeline, worker);
}
