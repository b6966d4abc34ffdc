#include "task/metrics/gathering.h"

#include "task/schedule.h"

static const double latency_bounds[] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                        0.05,   0.1,     0.25,   0.5,   1,      2.5,   10};

const weir_metric weir_latency_metric = {
    WEIR_METRIC_HISTOGRAM, "latency_seconds",
    "From reading a batch of records until the last operator is done with it. Waiting for a commit is not included.",
    latency_bounds, WEIR_LENGTH(latency_bounds)};

static int64_t now_us(const weir_pipeline *pipeline) {
    return weir_clock_steady_us(&pipeline->environment->clock);
}

void weir_pipeline_ask(weir_pipeline *pipeline) {
    for (uint32_t i = 0; i < pipeline->plan->parallelism; i++) {
        int64_t not_asked = 0;
        atomic_compare_exchange_strong(&pipeline->workers[i].asked_us, &not_asked, now_us(pipeline) | 1);
    }
    weir_wake_workers(pipeline, WEIR_COORDINATOR);
}

static int64_t unanswered_us(weir_pipeline *pipeline, uint32_t index) {
    int64_t asked_us = atomic_load(&pipeline->workers[index].asked_us);
    return asked_us == 0 ? 0 : WEIR_MAX(now_us(pipeline) - asked_us, 1);
}

bool weir_pipeline_has_answered(weir_pipeline *pipeline, int64_t patience_us) {
    for (uint32_t i = 0; i < pipeline->plan->parallelism; i++) {
        int64_t waited_us = unanswered_us(pipeline, i);
        if (waited_us != 0 && waited_us <= patience_us) return false;
    }
    return true;
}

void weir_pipeline_answer(weir_pipeline *pipeline, uint32_t index) {
    weir_worker *worker = &pipeline->workers[index];
    weir_task_read(worker->task, worker->draft);
    if (index == 0 && pipeline->feed != NULL) {
        pthread_mutex_lock(&pipeline->cut_lock);
        weir_feed_add_readings(pipeline->feed, worker->draft);
        weir_unlock_feed(pipeline, index, false);
    }
    weir_disk_stats disk = weir_task_measure_disk(worker->task);
    pthread_mutex_lock(&pipeline->readings_lock);
    weir_reading *former = worker->readings;
    worker->readings = worker->draft;
    worker->draft = former;
    worker->disk = disk;
    pthread_mutex_unlock(&pipeline->readings_lock);
    atomic_store(&worker->asked_us, 0);
}

static void add_disk(weir_disk_stats *sum, const weir_disk_stats *more) {
    sum->bytes += more->bytes;
    sum->written_bytes += more->written_bytes;
    sum->compacted_bytes += more->compacted_bytes;
    sum->lookups += more->lookups;
    sum->cache_hits += more->cache_hits;
    sum->cache_misses += more->cache_misses;
    sum->stalled_us += more->stalled_us;
}

void weir_pipeline_gather(weir_pipeline *pipeline, weir_pipeline_reading *out) {
    const weir_job *job = pipeline->plan->job;
    *out = (weir_pipeline_reading){.operators = out->operators,
                                   .store_bytes = weir_pipeline_observe(pipeline).totals.store.memory_bytes};
    memset(out->operators, 0, job->node_count * sizeof *out->operators);
    for (uint32_t i = 0; i < pipeline->plan->parallelism; i++) {
        out->unanswered_us[i] = unanswered_us(pipeline, i);
        pthread_mutex_lock(&pipeline->readings_lock);
        for (uint32_t node = 0; node < job->node_count; node++)
            weir_reading_add(&out->operators[node], &pipeline->workers[i].readings[node]);
        add_disk(&out->disk, &pipeline->workers[i].disk);
        pthread_mutex_unlock(&pipeline->readings_lock);
    }
    pthread_mutex_lock(&pipeline->lock);
    for (uint32_t i = 0; i < job->source_count; i++) {
        out->sources[i] = weir_watermarks_source_time(pipeline->watermarks, i);
        out->operators[job->sources[i]->index].watermark = out->sources[i].watermark;
    }
    out->latency = pipeline->latency;
    pthread_mutex_unlock(&pipeline->lock);
}
