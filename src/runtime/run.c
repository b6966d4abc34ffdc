#include "runtime/run.h"

#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "connectors/rewind.h"
#include "runtime/binding.h"
#include "runtime/coordinator.h"
#include "runtime/lookup.h"
#include "runtime/report.h"

enum { DEFAULT_INTERVAL_MS = 10000, DEFAULT_OUTAGE_MS = 600000 };

struct weir_run {
    weir_bell bell; /* The coordinator's. */
    const weir_run_options *options;
    weir_bound_job bound;
    weir_environment environment;
    weir_storage *storage;
    weir_manifest *declared;
    weir_archive *archive;
    weir_start start;
    weir_local_dir *local;
    weir_crew *crew;
    weir_pipeline *pipeline;
    weir_requests requests;
    weir_coordinator *coordinator;
    pthread_t thread;
    bool has_thread;
    atomic_bool cancelled;
    int64_t started_ns;
    uint64_t memory_limit;
    bool is_upgraded;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    weir_run_stats stats;
    weir_checkpoint_stats checkpoints;
    bool is_over;
    weir_error outcome;
};

/* Starting */

static weir_status open_storage(weir_run *run, weir_error *err) {
    const weir_run_options *options = run->options;
    if (options->checkpoints_in_memory) return weir_memory_storage_new(&run->storage, err);
    if (options->checkpoint_dir != NULL)
        return weir_storage_open(options->checkpoint_dir, options->io.settings, &run->storage, err);
    const weir_job *job = run->bound.job;
    for (uint32_t i = 0; i < job->source_count; i++)
        if (job->sources[i]->source.endless)
            return weir_fail(err, WEIR_USAGE,
                             "'%s' never ends, so without checkpoints nothing would be committed, and a restart would "
                             "lose all state; "
                             "add --checkpoint-dir DIR, or --checkpoint-storage memory for a trial",
                             weir_node_name(job->sources[i]));
    return WEIR_OK;
}

static bool is_durable(const weir_run *run) {
    return run->storage != NULL && !run->options->checkpoints_in_memory;
}

static weir_status choose_start(weir_run *run, weir_error *err) {
    const weir_run_options *options = run->options;
    weir_status status = weir_plan_declare(run->bound.plan, &run->declared, err);
    if (status != WEIR_OK) return status;
    weir_start_request request = {
        .storage = run->storage,
        .declared = run->declared,
        .code_hash = options->code_hash,
        .from = options->from_snapshot,
        .drop_unclaimed = options->drop_unclaimed,
        .is_spent = weir_file_output_is_spent,
        .fresh = options->fresh,
        .retained = WEIR_MAX(options->checkpoints_retained, 1),
        .settings = options->io.settings,
        .logger = options->logger,
    };
    return weir_archive_open(&request, &run->archive, &run->start, err);
}

static weir_status lend_environment(weir_run *run, weir_error *err) {
    const weir_run_options *options = run->options;
    const weir_snapshot *snapshot = run->start.snapshot;
    uint32_t groups = options->key_groups;
    if (groups == 0 && snapshot != NULL && snapshot->manifest->key_groups >= options->parallelism)
        groups = snapshot->manifest->key_groups;
    if (groups == 0) groups = weir_default_key_groups(options->parallelism);
    if (groups < options->parallelism || groups > WEIR_KEY_GROUPS_MAX)
        return weir_fail(err, WEIR_USAGE, "the maximum parallelism is %u; it has to be from the parallelism, %u, to %d",
                         groups, options->parallelism, WEIR_KEY_GROUPS_MAX);
    run->environment = (weir_environment){
        .plan = run->bound.plan,
        .key_groups = groups,
        .clock = weir_system_clock(),
        .logger = options->logger,
        .snapshot = snapshot,
        .resumed = run->start.resumed,
        .restored_checkpoint = snapshot != NULL ? snapshot->manifest->id : 0,
        .lineage = run->start.lineage,
        .keeps_room = true,
        .keep_open = options->keep_open,
        .hold_watermarks = options->hold_watermarks,
        .reject_limit = options->reject_limit,
    };
    weir_bind_history(&run->bound, is_durable(run) ? run->storage->location : NULL, run->start.replaced_lineage,
                      run->start.rewound);
    run->stats.resumed_from = run->environment.restored_checkpoint;
    run->is_upgraded = snapshot != NULL && (!run->start.resumed || snapshot->manifest->code_hash != options->code_hash);
    run->stats.restartable = is_durable(run);
    for (uint32_t i = 0; i < run->bound.job->source_count; i++)
        run->stats.restartable &= !run->bound.job->sources[i]->source.one_shot;
    return WEIR_OK;
}

static weir_status plan_stores(weir_run *run, weir_store_options *store, weir_error *err) {
    const weir_run_options *options = run->options;
    bool on_heap = options->backend == WEIR_BACKEND_HEAP;
    *store = (weir_store_options){.backend = options->backend,
                                  .tracks_changes = run->storage != NULL,
                                  .memory_bytes = options->memory_bytes,
                                  .owns_process = true,
                                  .cache_bytes = options->cache_bytes,
                                  .disk_rate = options->disk_rate};
    /* The heap stops short of being killed. RocksDB leaves half to the page cache, from which it reads. */
    if (store->memory_bytes == 0) store->memory_bytes = weir_allowed_bytes() / 10 * (on_heap ? 9 : 5);
    run->memory_limit = store->memory_bytes;
    weir_snapshot *snapshot = (weir_snapshot *)run->start.snapshot;
    if (snapshot != NULL) snapshot->local_directory = options->local_dir;
    if (on_heap) return WEIR_OK;
    weir_status status = weir_local_dir_open(options->local_dir, is_durable(run) ? run->storage->location : NULL,
                                             snapshot != NULL ? snapshot->manifest : NULL, &run->local, err);
    store->local = run->local;
    return status;
}

static weir_status restore(weir_run *run, weir_error *err) {
    const weir_run_options *options = run->options;
    int64_t started_ns = weir_monotonic_ns();
    weir_status status = weir_crew_new(options->parallelism, &run->bell, &run->crew, err);
    if (status == WEIR_OK)
        status = weir_pipeline_new(&run->environment, weir_crew_waker(run->crew), &run->pipeline, err);
    weir_store_options store;
    if (status == WEIR_OK) status = plan_stores(run, &store, err);
    if (status == WEIR_OK) status = weir_crew_restore(run->crew, run->pipeline, store, err);
    if (status != WEIR_OK) return status;
    run->started_ns = weir_monotonic_ns();
    run->stats.restore_ns = (uint64_t)(run->started_ns - started_ns);
    run->stats.restored_keys = weir_pipeline_observe(run->pipeline).totals.keys;
    return WEIR_OK;
}

static weir_duration interval_of(const weir_run_options *options) {
    return options->checkpoint_interval > 0 ? options->checkpoint_interval : DEFAULT_INTERVAL_MS;
}

static weir_status add_coordinator(weir_run *run, weir_error *err) {
    const weir_run_options *options = run->options;
    weir_coordinator_options coordination = {
        .pipeline = run->pipeline,
        .archive = run->archive,
        .storage = run->storage,
        .is_durable = is_durable(run),
        .requests = &run->requests,
        .first_id = run->start.next_id,
        .interval = interval_of(options),
        .min_pause = options->checkpoint_min_pause,
        .longest_outage = options->checkpoint_outage > 0 ? options->checkpoint_outage : DEFAULT_OUTAGE_MS,
        .settings = options->io.settings,
        .logger = options->logger,
    };
    for (uint32_t i = 0; i < run->bound.job->node_count; i++) {
        coordination.has_commits |= run->bound.job->nodes[i]->sink.commit != NULL;
        coordination.starts_now |= run->bound.job->nodes[i]->source.starts_now;
    }
    return weir_coordinator_new(&coordination, weir_clock_now(&run->environment.clock), &run->coordinator, err);
}

static void publish_stats(weir_run *run) {
    weir_checkpoint_stats checkpoints = weir_coordinator_measure(run->coordinator);
    pthread_mutex_lock(&run->lock);
    run->checkpoints = checkpoints;
    run->stats.checkpoints = checkpoints.completed;
    run->stats.checkpoints_failed = checkpoints.failed;
    run->stats.checkpoint_bytes = checkpoints.total_bytes;
    run->stats.last_checkpoint_id = checkpoints.last_id;
    run->stats.last_checkpoint_bytes = checkpoints.last_bytes;
    run->stats.last_checkpoint_time = checkpoints.last_time;
    pthread_mutex_unlock(&run->lock);
}

static void *coordinate(void *argument) {
    weir_run *run = argument;
    weir_error outcome = {0}, later;
    while (outcome.status == WEIR_OK && !weir_coordinator_is_done(run->coordinator)) {
        weir_bell_listen(&run->bell);
        if (atomic_load(&run->cancelled)) break;
        weir_time now = weir_clock_now(&run->environment.clock), again_at;
        outcome.status = weir_coordinator_step(run->coordinator, now, &again_at, &outcome);
        publish_stats(run);
        weir_rest rest = {.until_us = INT64_MAX};
        weir_rest_until(&rest, &run->environment.clock, again_at);
        if (outcome.status == WEIR_OK && again_at > now) weir_bell_wait(&run->bell, &rest, 0);
    }
    weir_crew_halt(run->crew);
    if (outcome.status == WEIR_OK) outcome.status = weir_pipeline_failure(run->pipeline, &outcome);
    weir_status closed = weir_pipeline_close(run->pipeline, outcome.status == WEIR_OK ? &outcome : &later);
    outcome.status = outcome.status != WEIR_OK ? outcome.status : closed;
    weir_coordinator_finish(run->coordinator, &outcome);

    pthread_mutex_lock(&run->lock);
    run->stats.running_ns = (uint64_t)(weir_monotonic_ns() - run->started_ns);
    run->outcome = outcome;
    run->is_over = true;
    pthread_cond_broadcast(&run->ended);
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

static weir_status start(weir_run *run, weir_error *err) {
    weir_status status = weir_bell_init(&run->bell, err);
    if (status == WEIR_OK) status = weir_bind_job(run->options, &run->bound, err);
    if (status == WEIR_OK) status = open_storage(run, err);
    if (status == WEIR_OK) status = choose_start(run, err);
    if (status == WEIR_OK) status = lend_environment(run, err);
    if (status == WEIR_OK) status = restore(run, err);
    /* A missing input must not cost the checkpoints that --fresh replaces, and sinks stage output under a durable
     * lineage. */
    if (status == WEIR_OK) status = weir_pipeline_open_sources(run->pipeline, err);
    if (status == WEIR_OK) status = weir_archive_begin(run->archive, err);
    if (status == WEIR_OK) status = weir_pipeline_open_tasks(run->pipeline, err);
    if (status == WEIR_OK) status = add_coordinator(run, err);
    if (status == WEIR_OK) status = weir_crew_start(run->crew, err);
    if (status == WEIR_OK) status = weir_thread_start(&run->thread, "weir-coordinate", coordinate, run, err);
    run->has_thread = status == WEIR_OK;
    return status;
}

weir_status weir_run_start(const weir_run_options *options, weir_run **out, weir_error *err) {
    weir_run *run = *out = aligned_alloc(_Alignof(weir_run), sizeof *run);
    if (run == NULL) return weir_out_of_memory(err);
    *run = (weir_run){.options = options,
                      .requests.lock = PTHREAD_MUTEX_INITIALIZER,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .ended = PTHREAD_COND_INITIALIZER};
    weir_status status = start(run, err);
    if (status == WEIR_OK) return WEIR_OK;
    weir_error later;
    if (run->crew != NULL) weir_crew_halt(run->crew);
    if (run->pipeline != NULL) weir_pipeline_close(run->pipeline, &later);
    weir_run_free(run);
    *out = NULL;
    return status;
}

/* Ending */

bool weir_run_wait(weir_run *run, weir_duration timeout) {
    int64_t until_ns = weir_monotonic_ns() + WEIR_MIN(timeout, WEIR_DAYS(365)) * 1000000;
    struct timespec until = {until_ns / 1000000000, until_ns % 1000000000};
    pthread_mutex_lock(&run->lock);
    for (int timed_out = 0; !run->is_over && timed_out == 0;)
        timed_out = pthread_cond_clockwait(&run->ended, &run->lock, CLOCK_MONOTONIC, &until);
    bool is_over = run->is_over;
    pthread_mutex_unlock(&run->lock);
    return is_over;
}

weir_status weir_run_finish(weir_run *run, weir_error *err) {
    if (run->has_thread) pthread_join(run->thread, NULL);
    run->has_thread = false;
    *err = run->outcome;
    return err->status;
}

void weir_run_free(weir_run *run) {
    if (run == NULL) return;
    weir_error ignored;
    weir_run_cancel(run);
    weir_run_finish(run, &ignored);
    weir_pipeline_free(run->pipeline);
    weir_crew_free(run->crew);
    weir_local_dir_free(run->local, run->outcome.status == WEIR_IO); /* A restart is likely to follow. */
    weir_coordinator_free(run->coordinator);
    weir_requests_destroy(&run->requests);
    weir_archive_free(run->archive);
    weir_storage_free(run->storage);
    weir_manifest_free(run->declared);
    weir_job_free(run->bound.job);
    weir_bell_destroy(&run->bell);
    free(run);
}

/* From any thread */

weir_status weir_run_trigger(weir_run *run, const weir_trigger *trigger, uint64_t *ticket, weir_error *err) {
    weir_status status = weir_requests_add(&run->requests, trigger, ticket, err);
    weir_bell_ring(&run->bell);
    return status;
}

bool weir_run_poll(weir_run *run, uint64_t ticket, weir_outcome *outcome) {
    return weir_requests_poll(&run->requests, ticket, outcome);
}

void weir_run_stop(weir_run *run) {
    uint64_t ticket;
    weir_error ignored;
    weir_run_trigger(run, &(weir_trigger){.then = WEIR_THEN_STOP}, &ticket, &ignored);
}

void weir_run_cancel(weir_run *run) {
    atomic_store(&run->cancelled, true);
    weir_bell_ring(&run->bell);
}

weir_run_stats weir_run_measure(weir_run *run) {
    weir_pipeline_status seen = weir_pipeline_observe(run->pipeline);
    pthread_mutex_lock(&run->lock);
    weir_run_stats stats = run->stats;
    if (!run->is_over) stats.running_ns = (uint64_t)(weir_monotonic_ns() - run->started_ns);
    pthread_mutex_unlock(&run->lock);
    stats.records_read = seen.totals.records_read;
    stats.records_written = seen.totals.records_written;
    stats.records_rejected = seen.records_rejected;
    stats.keys = seen.totals.keys;
    stats.state_bytes = seen.totals.store.memory_bytes;
    stats.longest_pause_ns = seen.longest_pause_ns;
    return stats;
}

static weir_volume volume_of(const char *path) {
    struct statvfs volume;
    if (strstr(path, "://") != NULL || statvfs(path, &volume) != 0) return (weir_volume){0};
    return (weir_volume){(uint64_t)volume.f_blocks * volume.f_frsize, (uint64_t)volume.f_bavail * volume.f_frsize};
}

bool weir_run_report_take(weir_run *run, weir_duration patience, weir_run_report *report) {
    weir_reading *operators = report->pipeline.operators;
    if (operators == NULL) operators = calloc(run->bound.job->node_count, sizeof *operators);
    if (operators == NULL) return false;
    weir_pipeline_ask(run->pipeline);
    int64_t until_ns = weir_monotonic_ns() + patience * 1000000;
    while (!weir_pipeline_has_answered(run->pipeline, patience * 1000) && weir_monotonic_ns() < until_ns) usleep(500);

    const weir_run_options *options = run->options;
    *report = (weir_run_report){.plan = run->bound.plan,
                                .time = weir_clock_now(&run->environment.clock),
                                .running_ms = (weir_monotonic_ns() - run->started_ns) / 1000000,
                                .pipeline.operators = operators,
                                .is_upgraded = run->is_upgraded,
                                .on_disk = run->local != NULL,
                                .resident_bytes = weir_resident_bytes(),
                                .memory_limit = run->memory_limit};
    weir_pipeline_gather(run->pipeline, &report->pipeline);
    pthread_mutex_lock(&run->lock);
    report->checkpoints = run->checkpoints;
    run->stats.disk_bytes = report->pipeline.disk.bytes;
    pthread_mutex_unlock(&run->lock);
    report->recovery_time =
        report->checkpoints.completed != 0 ? report->checkpoints.last_time : report->time - report->running_ms;
    if (run->storage != NULL)
        report->checkpoint_interval = WEIR_MAX(interval_of(options), options->checkpoint_min_pause);
    if (run->storage != NULL && !options->checkpoints_in_memory)
        report->checkpoint_volume = volume_of(run->storage->location);
    if (run->local != NULL) report->state_volume = volume_of(weir_local_dir_path(run->local));
    return true;
}

weir_status weir_run_look_up(weir_run *run, const char *uid, const char *const *words, size_t count, weir_buf *out,
                             weir_error *err) {
    return weir_look_up(run->crew, &run->environment, uid, &(weir_key_search){.words = words, .count = count}, out,
                        err);
}

bool weir_run_describe_crash(char *text, size_t capacity) {
    const weir_task *task = weir_crew_current_task();
    /* The crash may be inside malloc, with its lock held. A buffer that has failed never grows. */
    weir_buf place = {.data = (uint8_t *)text, .capacity = capacity, .failed = true};
    if (task == NULL || !weir_task_describe_position(task, &place)) return false;
    text[place.size] = '\0';
    return true;
}
