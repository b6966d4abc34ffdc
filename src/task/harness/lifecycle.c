/* A test's job: its start, steps, snapshots and crashes. */
#include "base/error.h"
#include "snapshot/compatibility.h"
#include "task/harness/harness.h"

enum { ROCKSDB_MEMORY_BYTES = 256 << 20 };

static const char LINEAGE[] = "00000000000000000000000000000000";

static weir_time test_now(void *context) {
    return ((const weir_test *)context)->options.now;
}

static int64_t test_steady_us(void *context) {
    return weir_min(test_now(context), INT64_MAX / 2000) * 1000;
}

static void wake_nobody(WEIR_UNUSED void *context, WEIR_UNUSED uint32_t worker) {
}

bool weir_test_note(weir_test *test, weir_status status, const weir_error *err) {
    if (status != WEIR_OK && test->error.status == WEIR_OK) weir_fail(&test->error, status, "%s", err->message);
    return test->error.status == WEIR_OK;
}

bool weir_test_is_ready(weir_test *test) {
    weir_error err;
    if (test->entered != NULL) weir_test_note(test, weir_task_leave(test->entered_task, test->entered, &err), &err);
    test->entered = NULL;
    return test->error.status == WEIR_OK;
}

const char *weir_test_error(const weir_test *test) {
    if (test->error.status == WEIR_OK && test->entered != NULL && test->entered->failed)
        return weir_call_of(test->entered)->error->message;
    return test->error.status != WEIR_OK ? test->error.message : NULL;
}

static weir_status plan_job(weir_test *test, weir_error *err) {
    const weir_test_options *options = &test->options;
    uint32_t groups = options->max_parallelism;
    if (groups == 0)
        groups = test->latest.manifest != NULL ? test->latest.manifest->key_groups
                                               : weir_default_key_groups(options->parallelism);
    if (options->parallelism > WEIR_MIN(groups, WEIR_PARALLELISM_MAX) || groups > WEIR_KEY_GROUPS_MAX)
        return weir_fail(
            err, WEIR_USAGE,
            "the parallelism can be %d at most, and no more than the maximum parallelism, itself %d at most",
            WEIR_PARALLELISM_MAX, WEIR_KEY_GROUPS_MAX);
    test->environment = (weir_environment){
        .key_groups = groups,
        .clock = {test, test_now, test_steady_us},
        .snapshot = test->latest.manifest != NULL ? &test->latest : NULL,
        .resumed = test->latest.storage == test->checkpoints,
        .restored_checkpoint = test->latest.manifest != NULL ? test->latest.manifest->id : 0,
        .lineage = LINEAGE,
        .keep_open = options->keep_open,
        .hold_watermarks = options->manual_watermarks,
        .any_timestamp = true,
        .reject_limit = 100,
    };
    weir_status status = weir_job_new(options->job, options->arguments, &test->job, err);
    if (status != WEIR_OK) return status;
    if (options->rejects) weir_job_add_rejects(test->job);
    status = weir_tape_bind(&test->tape, test->job, err);
    return status == WEIR_OK
               ? weir_plan_new(test->job, options->parallelism, (weir_settings){0}, &test->environment.plan, err)
               : status;
}

static weir_status check_restore(const weir_test *test, weir_error *err) {
    weir_manifest *declared;
    weir_status status = weir_plan_declare(test->environment.plan, &declared, err);
    weir_restore_intent intent = {.drop_unclaimed = test->options.drop_unclaimed, .named = true};
    if (status == WEIR_OK) status = weir_check_restore(&test->latest, declared, intent, &test->environment.logger, err);
    weir_manifest_free(declared);
    return status;
}

static weir_status start_job(weir_test *test, weir_error *err) {
    const char *backend = test->options.backend != NULL ? test->options.backend : "heap";
    weir_store_options store = {.backend = strcmp(backend, "rocksdb") == 0 ? WEIR_BACKEND_ROCKSDB : WEIR_BACKEND_HEAP,
                                .tracks_changes = true,
                                .memory_bytes = test->options.memory_bytes,
                                .executor = weir_inline_executor()};
    if (store.backend == WEIR_BACKEND_HEAP && strcmp(backend, "heap") != 0)
        return weir_fail(err, WEIR_USAGE, "the backend is '%s'; it has to be heap or rocksdb", backend);
    weir_status status = plan_job(test, err);
    if (status == WEIR_OK && store.backend == WEIR_BACKEND_ROCKSDB) {
        if (store.memory_bytes == 0) store.memory_bytes = ROCKSDB_MEMORY_BYTES;
        status = weir_local_dir_open(NULL, NULL, NULL, &test->local, err);
        store.local = test->local;
    }
    if (status == WEIR_OK && test->latest.manifest != NULL) status = check_restore(test, err);
    if (status == WEIR_OK)
        status = weir_pipeline_new(&test->environment, (weir_waker){NULL, wake_nobody}, &test->pipeline, err);
    for (uint32_t i = 0; status == WEIR_OK && i < test->options.parallelism; i++)
        status = weir_pipeline_restore(test->pipeline, i, store, store.executor, err);
    if (status == WEIR_OK) status = weir_pipeline_open_sources(test->pipeline, err);
    if (status != WEIR_OK) return status;
    for (uint32_t i = 0; i < test->job->source_count; i++)
        if (test->job->sources[i]->endpoint == NULL) weir_feed_allow(weir_pipeline_feed(test->pipeline), i, 0);
    return weir_pipeline_open_tasks(test->pipeline, err);
}

static void end_job(weir_test *test) {
    weir_error ignored;
    weir_test_is_ready(test);
    if (test->pipeline != NULL) weir_pipeline_close(test->pipeline, &ignored);
    weir_pipeline_free(test->pipeline);
    weir_job_free(test->job);
    weir_local_dir_free(test->local, false);
    test->local = NULL;
    test->pipeline = NULL;
    test->job = NULL;
}

weir_test *weir_test_new(const weir_test_options *options) {
    weir_test *test = calloc(1, sizeof *test);
    if (test == NULL) return NULL;
    test->options = *options;
    test->options.parallelism = WEIR_MAX(options->parallelism, 1);
    test->next_id = 1;
    weir_error err;
    weir_status status = weir_memory_storage_new(&test->checkpoints, &err);
    if (status == WEIR_OK) status = weir_memory_storage_new(&test->savepoints, &err);
    weir_test_note(test, status == WEIR_OK ? start_job(test, &err) : status, &err);
    return test;
}

void weir_test_free(weir_test *test) {
    if (test == NULL) return;
    end_job(test);
    weir_manifest_free(test->latest.manifest);
    weir_storage_free(test->checkpoints);
    weir_storage_free(test->savepoints);
    weir_tape_destroy(&test->tape);
    weir_buf_destroy(&test->key_bytes);
    weir_arena_destroy(&test->nowhere.scratch);
    free(test);
}

bool weir_test_crash_and_restore(weir_test *test, const weir_test_options *changes) {
    weir_test_options *options = &test->options;
    end_job(test);
    if (changes->job != NULL) options->job = changes->job;
    if (changes->arguments != NULL) options->arguments = changes->arguments;
    if (changes->parallelism != 0) options->parallelism = changes->parallelism;
    if (changes->max_parallelism != 0) options->max_parallelism = changes->max_parallelism;
    if (changes->backend != NULL) options->backend = changes->backend;
    if (changes->memory_bytes != 0) options->memory_bytes = changes->memory_bytes;
    options->rejects |= changes->rejects;
    options->manual_watermarks |= changes->manual_watermarks;
    options->keep_open |= changes->keep_open;
    options->drop_unclaimed = changes->drop_unclaimed;
    if (changes->now != 0) options->now = weir_max(options->now, changes->now);
    test->error.status = WEIR_OK;
    weir_tape_rewind(&test->tape);
    weir_error err;
    return weir_test_note(test, start_job(test, &err), &err);
}

bool weir_test_settle(weir_test *test) {
    for (bool worked = true; worked;) {
        worked = false;
        for (uint32_t i = 0; i < test->options.parallelism; i++) {
            weir_rest rest;
            worked |= weir_pipeline_step(test->pipeline, i, &rest);
        }
    }
    weir_error err;
    return weir_test_note(test, weir_pipeline_failure(test->pipeline, &err), &err);
}

/* Snapshots */

typedef struct sweep {
    weir_name_set needed;
    weir_name_set unneeded;
    uint64_t needed_bytes;
} sweep;

static weir_status sort_file(void *context, const weir_file_info *file, weir_error *err) {
    sweep *files = context;
    if (weir_name_set_find(&files->needed, file->name) != WEIR_NO_NAME) {
        files->needed_bytes += file->size;
        return WEIR_OK;
    }
    return weir_name_set_add(&files->unneeded, file->name) != WEIR_NO_NAME ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status remove_older_files(weir_test *test, weir_error *err) {
    weir_storage *storage = test->latest.storage;
    sweep files = {0};
    weir_status status = weir_manifest_files(test->latest.manifest, &files.needed) ? WEIR_OK : weir_out_of_memory(err);
    if (status == WEIR_OK) status = storage->ops->list(storage, "", sort_file, &files, err);
    for (size_t i = 0; status == WEIR_OK && i < files.unneeded.names.count; i++)
        status = storage->ops->remove(storage, files.unneeded.names.items[i], err);
    test->snapshot_sizes.snapshot_bytes = files.needed_bytes;
    weir_name_set_destroy(&files.needed);
    weir_name_set_destroy(&files.unneeded);
    return status;
}

/* Through its stored bytes, as in a real restore. */
static weir_status keep_snapshot(weir_test *test, weir_storage *storage, weir_error *err) {
    weir_manifest *taken, *kept;
    weir_buf bytes = {0};
    weir_status status = weir_pipeline_take_snapshot(test->pipeline, &taken, err);
    if (status == WEIR_OK) weir_manifest_encode(taken, &bytes);
    if (status == WEIR_OK)
        status = bytes.failed ? weir_out_of_memory(err) : weir_manifest_decode(weir_buf_bytes(&bytes), &kept, err);
    weir_buf_destroy(&bytes);
    weir_manifest_free(taken);
    if (status != WEIR_OK) return status;
    weir_manifest_free(test->latest.manifest);
    test->latest = (weir_snapshot){.manifest = kept, .storage = storage, .location = "the test's snapshot"};
    test->snapshot_sizes.written_bytes = weir_pipeline_observe(test->pipeline).totals.store.snapshot_bytes;
    weir_tape_mark(&test->tape);
    return WEIR_OK;
}

bool weir_test_snapshot(weir_test *test, bool is_savepoint, bool is_last) {
    if (!weir_test_run(test)) return false;
    weir_storage *storage = is_savepoint ? test->savepoints : test->checkpoints;
    weir_pipeline_barrier(
        test->pipeline,
        &(weir_barrier){.request = {test->next_id++, storage, is_savepoint, is_savepoint}, .is_last = is_last});
    if (!weir_test_settle(test)) return false;
    weir_error err;
    weir_status status = keep_snapshot(test, storage, &err);
    weir_pipeline_conclude(test->pipeline, status == WEIR_OK, status == WEIR_OK && !is_savepoint);
    return weir_test_note(test, status, &err) && weir_test_settle(test) &&
           weir_test_note(test, remove_older_files(test, &err), &err);
}

bool weir_test_checkpoint(weir_test *test) {
    return weir_test_snapshot(test, false, false);
}

bool weir_test_savepoint(weir_test *test) {
    return weir_test_snapshot(test, true, false);
}
