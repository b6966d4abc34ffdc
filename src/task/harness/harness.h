/* harness.h: the inside of a weir_test. */
#ifndef WEIR_TASK_HARNESS_HARNESS_H
#define WEIR_TASK_HARNESS_HARNESS_H

#include <weir/testing.h>

#include "task/harness/tape.h"
#include "task/pipeline.h"

struct weir_test {
    weir_test_options options;
    weir_error error;
    weir_tape tape;
    weir_time taken_timestamp;

    /* These last until a crash. */
    weir_job *job;
    weir_environment environment;
    weir_pipeline *pipeline;
    weir_local_dir *local;

    weir_storage *checkpoints;
    weir_storage *savepoints;
    weir_snapshot latest; /* Its manifest is NULL before the first. */
    uint64_t next_id;
    weir_test_stats snapshot_sizes;

    weir_task *entered_task;
    weir_context *entered;
    weir_hashed_key entered_key;
    weir_buf key_bytes;
    weir_workspace nowhere; /* With `nobody`, what a failed test lends as a context. */
    weir_operator nobody;
};

/* Every public call starts with this. False if the test has failed. */
bool weir_test_is_ready(weir_test *test);
/* Keeps the first failure. Returns whether there is none. */
bool weir_test_note(weir_test *test, weir_status status, const weir_error *err);
/* Steps all workers until none has work. */
bool weir_test_settle(weir_test *test);
bool weir_test_snapshot(weir_test *test, bool is_savepoint, bool is_last);

#endif
