/* coordinator.h: decides when barriers go, publishes their snapshots, and ends the job.
 * It has no thread and reads no clock: a driver steps it, from one thread. */
#ifndef WEIR_RUNTIME_COORDINATOR_H
#define WEIR_RUNTIME_COORDINATOR_H

#include "runtime/requests.h"
#include "snapshot/archive.h"
#include "task/pipeline.h"

typedef struct weir_coordinator weir_coordinator;

/* All is borrowed. */
typedef struct weir_coordinator_options {
    weir_pipeline *pipeline;
    weir_archive *archive;
    weir_storage *storage; /* NULL if the job takes no checkpoints. */
    weir_requests *requests;
    uint64_t first_id;
    bool has_commits; /* Some sink commits in two phases. */
    bool is_durable;  /* A later run can go on from its checkpoints. */
    bool starts_now;  /* Some source needs its first position stored at once. */
    weir_duration interval;
    weir_duration min_pause;
    weir_duration longest_outage; /* Checkpoints may fail for this long before the job does. */
    weir_settings settings;
    weir_logger logger;
} weir_coordinator_options;

enum { WEIR_SNAPSHOTS_NOTED = 32 };

typedef struct weir_snapshot_note {
    uint64_t id;
    uint64_t bytes;
    weir_time time;
    weir_duration duration;
    bool is_savepoint;
    bool failed;
} weir_snapshot_note;

typedef struct weir_checkpoint_stats {
    uint64_t completed;
    uint64_t failed;
    uint64_t total_bytes;
    uint64_t last_id;
    uint64_t last_bytes;
    weir_time last_time;
    weir_duration last_duration;
    uint32_t failing; /* Failures since the last that completed. */
    uint64_t noted;
    weir_snapshot_note notes[WEIR_SNAPSHOTS_NOTED]; /* A ring. */
} weir_checkpoint_stats;

weir_status weir_coordinator_new(const weir_coordinator_options *options, weir_time now, weir_coordinator **out,
                                 weir_error *err);
/* Once the pipeline's tasks are freed, as they may still be writing a savepoint. Accepts NULL. */
void weir_coordinator_free(weir_coordinator *coordinator);

/* Does the next thing, if it can. Call it again at `*again_at`, or when the pipeline or a request wakes it. A failure
 * is the job's. */
weir_status weir_coordinator_step(weir_coordinator *coordinator, weir_time now, weir_time *again_at, weir_error *err);
/* The last output is committed. */
bool weir_coordinator_is_done(const weir_coordinator *coordinator);
/* Answers the request that stopped the job, once its connectors have closed. */
void weir_coordinator_finish(weir_coordinator *coordinator, const weir_error *outcome);
weir_checkpoint_stats weir_coordinator_measure(const weir_coordinator *coordinator);

#endif
