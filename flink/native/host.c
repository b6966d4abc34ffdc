#include "host.h"

#include <inttypes.h>

#include "base/error.h"
#include "snapshot/parts.h"
#include "snapshot/sorted/local_dir.h"

enum { BRANCH_DIGITS = 16, LONGEST_WAIT_US = 5000 };

static weir_status open_directory(weir_host *host, const char *parent, const char *name, weir_storage **out,
                                  weir_error *err) {
    const char *path = weir_arena_printf(&host->arena, "%s/%s", parent, name);
    return path != NULL ? weir_storage_open(path, (weir_settings){0}, out, err) : weir_out_of_memory(err);
}

/* Operator state comes from the heads, of which every subtask has all. */
static weir_status add_tables(weir_manifest **whole, weir_bytes part, weir_error *err) {
    weir_part_place place;
    weir_manifest *share;
    weir_status status = weir_part_decode(part, &place, &share, err);
    for (size_t i = 0; status == WEIR_OK && i < share->operators.count; i++) {
        share->operators.items[i].instances.count = 0;
        share->operators.items[i].progress.size = 0;
    }
    if (status == WEIR_OK) status = weir_part_join(whole, share, err);
    weir_manifest_free(share);
    return status;
}

static weir_status take_restored(weir_host *host, const weir_host_options *options, weir_error *err) {
    weir_snapshot *snapshot = host->snapshot = calloc(1, sizeof *snapshot);
    if (snapshot == NULL) return weir_out_of_memory(err);
    snapshot->location = "the snapshot that Flink restored";
    snapshot->owns_storage = true;
    weir_status status = open_directory(host, options->directory, "restored", &snapshot->storage, err);
    for (size_t i = 0; status == WEIR_OK && i < options->head_count; i++) {
        weir_manifest *head = NULL;
        status = weir_manifest_decode(options->heads[i], &head, err);
        if (status == WEIR_OK) status = weir_part_join(&snapshot->manifest, head, err);
        weir_manifest_free(head);
    }
    for (size_t i = 0; status == WEIR_OK && i < options->part_count; i++)
        status = add_tables(&snapshot->manifest, options->parts[i], err);
    if (status != WEIR_OK) return status;
    host->id_offset = snapshot->manifest->id - (uint64_t)options->restored_checkpoint;
    return weir_launch_check(&host->launch, snapshot, (int)options->part.stage, err);
}

static weir_status read_named(weir_host *host, weir_error *err) {
    const weir_run_options *run = &host->launch.config.run;
    weir_status status = weir_snapshot_open(run->from_snapshot, run->io.settings, &host->snapshot, err);
    if (status != WEIR_OK) return status;
    host->id_offset = host->snapshot->manifest->id;
    return weir_launch_check(&host->launch, host->snapshot, WEIR_ALL_STAGES, err);
}

/* A failover stays on its branch, and each submission starts another. */
static const char *branch_of(weir_host *host, const weir_manifest *saved, const char *token) {
    const char *own = weir_arena_printf(&host->arena, "%.*s", BRANCH_DIGITS, token);
    if (own == NULL || saved == NULL) return own;
    if (strstr(saved->branch, own) != NULL) return saved->branch;
    return weir_arena_printf(&host->arena, "%s@%" PRIu64 "/%s", saved->branch, saved->id, own);
}

static weir_status lend_environment(weir_host *host, const weir_host_options *options, weir_error *err) {
    const weir_run_options *run = &host->launch.config.run;
    const weir_manifest *saved = host->snapshot != NULL ? host->snapshot->manifest : NULL;
    host->part = options->part;
    host->environment = (weir_environment){
        .plan = host->launch.bound.plan,
        .hosted = &host->part,
        .key_groups = options->key_groups,
        .clock = weir_system_clock(),
        .logger = options->logger,
        .snapshot = host->snapshot,
        .resumed = options->keeps_files,
        .restored_checkpoint = saved != NULL ? saved->id : 0,
        .lineage = saved != NULL ? saved->lineage : options->token,
        .keeps_room = true,
        .keep_open = run->keep_open,
        .hold_watermarks = run->hold_watermarks,
        .reject_limit = run->reject_limit,
    };
    /* Sinks take no directory for no checkpoints, but then Flink's configuration names one. */
    weir_bind_history(&host->launch.bound, run->checkpoint_dir ?: "Flink's directory", NULL, false);
    host->branch = branch_of(host, saved, options->token);
    return host->branch != NULL ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status plan_store(weir_host *host, const weir_host_options *options, weir_store_options *store,
                              weir_error *err) {
    const weir_run_options *run = &host->launch.config.run;
    const char *local =
        run->local_dir != NULL ? run->local_dir : weir_arena_text(&host->arena, weir_text(options->directory));
    *store = (weir_store_options){
        .backend =
            options->memory_bytes != 0 ? run->backend : WEIR_BACKEND_HEAP, /* With no budget, it has no keyed state. */
        .tracks_changes = true,
        .executor = weir_background_init(&host->snapshots, "weir-snapshot", &host->bell),
        .memory_bytes = options->memory_bytes,
        .cache_bytes = run->cache_bytes,
        .disk_rate = run->disk_rate,
    };
    if (host->snapshot != NULL) host->snapshot->local_directory = local;
    weir_status status =
        store->backend == WEIR_BACKEND_ROCKSDB ? weir_local_dir_open(local, NULL, NULL, &host->local, err) : WEIR_OK;
    store->local = host->local;
    return status;
}

/* A failover before the first checkpoint would start later again, and skip what came in between. */
static weir_status check_first_start(const weir_job *job, weir_error *err) {
    for (uint32_t i = 0; i < job->source_count; i++)
        if (job->sources[i]->source.starts_now)
            return weir_fail(
                err, WEIR_REFUSED,
                "'%s' starts at whatever is latest, so a failover could skip records; give it a time to start from",
                weir_node_name(job->sources[i]));
    return WEIR_OK;
}

weir_status weir_host_open(weir_host *host, const weir_host_options *options, weir_error *err) {
    weir_store_options store;
    weir_status status =
        weir_launch_init(&host->launch, options->arguments, options->parallelism, options->logger, err);
    if (status == WEIR_OK) status = weir_bell_init(&host->bell, err);
    if (status == WEIR_OK) status = open_directory(host, options->directory, "checkpoints", &host->checkpoints, err);
    if (status == WEIR_OK && options->head_count != 0) status = take_restored(host, options, err);
    if (status == WEIR_OK && options->head_count == 0 && options->starts_from_snapshot) status = read_named(host, err);
    if (status == WEIR_OK && host->snapshot == NULL) status = check_first_start(host->launch.bound.job, err);
    if (status == WEIR_OK) status = lend_environment(host, options, err);
    if (status == WEIR_OK) status = plan_store(host, options, &store, err);
    if (status != WEIR_OK) return status;
    weir_executor connectors = weir_background_init(&host->connectors, "weir-deferred", &host->bell);
    return weir_subtask_open(&host->environment, store, connectors, options->courier, &host->subtask, err);
}

void weir_host_destroy(weir_host *host) {
    weir_subtask_free(host->subtask);
    weir_background_destroy(&host->snapshots);
    weir_background_destroy(&host->connectors);
    weir_local_dir_free(host->local, false);
    weir_snapshot_free(host->snapshot);
    weir_storage_free(host->checkpoints);
    weir_storage_free(host->savepoint);
    weir_bell_destroy(&host->bell);
    weir_launch_destroy(&host->launch);
    weir_arena_destroy(&host->arena);
}

weir_status weir_host_barrier(weir_host *host, int64_t flink_id, const char *savepoint_directory, bool full,
                              bool is_last, weir_buf *head, weir_error *err) {
    bool is_savepoint = savepoint_directory != NULL;
    weir_storage_free(host->savepoint);
    host->savepoint = NULL;
    weir_status status =
        is_savepoint ? weir_storage_open(savepoint_directory, (weir_settings){0}, &host->savepoint, err) : WEIR_OK;
    weir_barrier barrier = {.request = {.id = (uint64_t)flink_id + host->id_offset,
                                        .storage = is_savepoint ? host->savepoint : host->checkpoints,
                                        .is_savepoint = is_savepoint,
                                        .full = full || is_savepoint},
                            .is_last = is_last};
    weir_manifest *manifest = NULL;
    if (status == WEIR_OK) status = weir_subtask_barrier(host->subtask, &barrier, &manifest, err);
    if (status == WEIR_OK) {
        manifest->branch = host->branch;
        weir_manifest_encode(manifest, head);
    }
    weir_manifest_free(manifest);
    return status;
}

weir_status weir_host_snapshot_step(weir_host *host, weir_progress *progress, weir_buf *part, weir_error *err) {
    const weir_plan *plan = host->environment.plan;
    weir_manifest *share;
    weir_bell_listen(&host->bell);
    weir_status status = weir_subtask_snapshot_step(host->subtask, progress, &share, err);
    if (status == WEIR_OK && share != NULL) {
        share->branch = host->branch;
        weir_part_encode((weir_part_place){host->part.stage, plan->stage_count, host->part.subtask, plan->parallelism},
                         share, part);
    }
    weir_manifest_free(share);
    return status;
}

void weir_host_await(weir_host *host) {
    weir_bell_wait(&host->bell, &(weir_rest){.until_us = weir_monotonic_ns() / 1000 + LONGEST_WAIT_US}, 0);
}
