#include "runtime/coordinator.h"

#include <inttypes.h>
#include <stdio.h>
#include <weir/arithmetic.h>

#include "base/error.h"

enum { LAST_CHECKPOINT_ATTEMPTS = 3, FIRST_RETRY_MS = 250, LONGEST_RETRY_MS = 30000 };

/* A mission is a few barriers in a row, taken in this order. */
typedef enum leg {
    /* The job runs on. Its manifest waits for the next leg, or a crash could discard output that it lists as prepared.
     */
    RUNNING_SAVEPOINT = 1,
    CHECKPOINT = 2,
    /* After the last commit, so that the stored state owes nothing, and the user may move the output away. */
    SETTLING_CHECKPOINT = 4,
    FINAL_SAVEPOINT = 8,
} leg;

typedef enum phase { IDLE, DRAINING, READY, SNAPSHOTTING, CONCLUDING, DONE } phase;

struct weir_coordinator {
    weir_coordinator_options options;
    weir_checkpoint_stats stats;
    phase phase;
    uint64_t next_id;
    weir_time due;
    weir_time failing_since;
    uint32_t failures; /* In a row. */

    /* The mission. */
    const weir_trigger *trigger; /* NULL if nobody asked. */
    weir_outcome outcome;
    bool stops;
    unsigned legs; /* The lowest is in hand. */
    weir_time started;
    weir_storage *savepoint;
    weir_manifest *savepoint_manifest;
};

weir_status weir_coordinator_new(const weir_coordinator_options *options, weir_time now, weir_coordinator **out,
                                 weir_error *err) {
    weir_coordinator *coordinator = *out = calloc(1, sizeof *coordinator);
    if (coordinator == NULL) return weir_out_of_memory(err);
    coordinator->options = *options;
    coordinator->next_id = options->first_id;
    coordinator->due =
        options->storage != NULL ? weir_time_add(now, options->starts_now ? 0 : options->interval) : WEIR_TIME_MAX;
    return WEIR_OK;
}

static void drop_savepoint(weir_coordinator *coordinator) {
    weir_error ignored;
    if (coordinator->savepoint != NULL && coordinator->outcome.location[0] == '\0')
        weir_savepoint_discard(coordinator->savepoint, &ignored);
    weir_storage_free(coordinator->savepoint);
    weir_manifest_free(coordinator->savepoint_manifest);
    coordinator->savepoint = NULL;
    coordinator->savepoint_manifest = NULL;
}

void weir_coordinator_free(weir_coordinator *coordinator) {
    if (coordinator != NULL) drop_savepoint(coordinator);
    free(coordinator);
}

/* Starting a mission */

static unsigned plan_legs(const weir_coordinator *coordinator) {
    bool has_storage = coordinator->options.storage != NULL, saves = coordinator->savepoint != NULL;
    if (!coordinator->stops) return (saves ? RUNNING_SAVEPOINT : 0) | (has_storage ? CHECKPOINT : 0);
    unsigned legs = saves ? FINAL_SAVEPOINT : 0;
    if (has_storage || !saves) legs |= CHECKPOINT;
    return has_storage && coordinator->options.has_commits ? legs | SETTLING_CHECKPOINT : legs;
}

static weir_status prepare(weir_coordinator *coordinator, const weir_trigger *trigger, weir_error *err) {
    if (trigger->savepoint_dir != NULL)
        return weir_savepoint_create(trigger->savepoint_dir, coordinator->options.settings, &coordinator->savepoint,
                                     err);
    if (trigger->then != WEIR_THEN_GO_ON || coordinator->options.storage != NULL) return WEIR_OK;
    return weir_fail(err, WEIR_REFUSED,
                     "the job has no checkpoint directory; take a savepoint, or run it with --checkpoint-dir");
}

static void start_mission(weir_coordinator *coordinator, const weir_trigger *trigger, bool input_ended) {
    coordinator->trigger = trigger;
    coordinator->outcome = (weir_outcome){0};
    if (trigger != NULL &&
        (coordinator->outcome.error.status = prepare(coordinator, trigger, &coordinator->outcome.error)) != WEIR_OK) {
        weir_requests_answer(coordinator->options.requests, &coordinator->outcome);
        coordinator->trigger = NULL;
        return;
    }
    weir_then then = trigger != NULL ? trigger->then : WEIR_THEN_GO_ON;
    coordinator->stops = input_ended || then != WEIR_THEN_GO_ON;
    coordinator->legs = plan_legs(coordinator);
    bool is_final = input_ended && !coordinator->options.is_durable && coordinator->savepoint == NULL;
    coordinator->phase = then == WEIR_THEN_DRAIN || is_final ? DRAINING : READY;
    if (coordinator->stops) weir_pipeline_pause(coordinator->options.pipeline, true);
    if (then == WEIR_THEN_DRAIN) weir_pipeline_drain(coordinator->options.pipeline);
    if (is_final) weir_pipeline_finish(coordinator->options.pipeline);
}

/* Legs */

static leg leg_in_hand(const weir_coordinator *coordinator) {
    return (leg)(coordinator->legs & -coordinator->legs);
}

static bool is_savepoint(leg step) {
    return step == RUNNING_SAVEPOINT || step == FINAL_SAVEPOINT;
}

static void start_leg(weir_coordinator *coordinator, weir_time now) {
    leg step = leg_in_hand(coordinator);
    /* A final savepoint holds just what the last checkpoint does, and shares its id. */
    bool repeats = step == FINAL_SAVEPOINT && coordinator->options.storage != NULL;
    weir_barrier barrier = {
        .request = {.id = repeats ? coordinator->stats.last_id : coordinator->next_id++,
                    .storage = is_savepoint(step) ? coordinator->savepoint : coordinator->options.storage,
                    .is_savepoint = is_savepoint(step),
                    .full = is_savepoint(step) ||
                            (step == CHECKPOINT && coordinator->trigger != NULL && coordinator->trigger->full)},
        .is_last = coordinator->stops,
        .repeats = repeats,
    };
    coordinator->started = now;
    coordinator->phase = SNAPSHOTTING;
    weir_pipeline_barrier(coordinator->options.pipeline, &barrier);
}

static weir_status publish_checkpoint(weir_coordinator *coordinator, weir_manifest *manifest, uint64_t data_bytes,
                                      weir_time now, weir_error *err) {
    if (coordinator->options.storage == NULL) return WEIR_OK;
    weir_status status = weir_archive_publish(coordinator->options.archive, manifest, err);
    if (status != WEIR_OK) return status;
    weir_checkpoint_stats *stats = &coordinator->stats;
    stats->completed++;
    stats->last_id = coordinator->outcome.checkpoint_id = manifest->id;
    stats->last_bytes = data_bytes + manifest->stored_size;
    stats->total_bytes += stats->last_bytes;
    stats->last_time = now;
    stats->last_duration = now - coordinator->started;
    if (coordinator->failures != 0)
        weir_say(&coordinator->options.logger, "checkpoint %" PRIu64 " is complete, after %u that failed", manifest->id,
                 coordinator->failures);
    coordinator->failures = 0;
    coordinator->due = weir_int64_max(weir_time_add(coordinator->started, coordinator->options.interval),
                                      weir_time_add(now, coordinator->options.min_pause));
    return WEIR_OK;
}

static weir_status publish_savepoint(weir_coordinator *coordinator, weir_error *err) {
    weir_status status = weir_archive_publish_savepoint(coordinator->options.archive, coordinator->savepoint,
                                                        coordinator->savepoint_manifest, err);
    if (status != WEIR_OK) return status;
    snprintf(coordinator->outcome.location, sizeof coordinator->outcome.location, "%s",
             coordinator->savepoint->location);
    weir_say(&coordinator->options.logger, "savepoint written to %s", coordinator->outcome.location);
    return WEIR_OK;
}

/* Trouble with storage fails a checkpoint, and only in the end the job. */
static weir_status note_failed_checkpoint(weir_coordinator *coordinator, weir_time now, weir_error *err) {
    coordinator->stats.failed++;
    if (coordinator->failures++ == 0) coordinator->failing_since = now;
    weir_error_prefix(err, "checkpoint %" PRIu64 " failed", coordinator->next_id - 1);
    if (err->status != WEIR_IO && err->status != WEIR_NOT_FOUND) return err->status;
    bool gives_up = coordinator->stops ? coordinator->failures >= LAST_CHECKPOINT_ATTEMPTS
                                       : now - coordinator->failing_since > coordinator->options.longest_outage;
    if (gives_up || coordinator->options.storage == NULL) return err->status = WEIR_IO;
    weir_duration pause =
        WEIR_MIN((weir_duration)FIRST_RETRY_MS << WEIR_MIN(coordinator->failures - 1, 16), LONGEST_RETRY_MS);
    coordinator->due = weir_time_add(now, pause);
    weir_say(&coordinator->options.logger, "%s; nothing is lost, and the next will include its changes", err->message);
    return WEIR_OK;
}

static void note_snapshot(weir_coordinator *coordinator, uint64_t data_bytes, bool failed, weir_time now) {
    weir_checkpoint_stats *stats = &coordinator->stats;
    bool saves = is_savepoint(leg_in_hand(coordinator));
    if (!saves && coordinator->options.storage == NULL) return;
    stats->notes[stats->noted++ % WEIR_SNAPSHOTS_NOTED] = (weir_snapshot_note){
        .id = coordinator->next_id - 1,
        .bytes = failed  ? 0
                 : saves ? data_bytes
                         : stats->last_bytes,
        .time = now,
        .duration = now - coordinator->started,
        .is_savepoint = saves,
        .failed = failed,
    };
}

static weir_status end_leg(weir_coordinator *coordinator, const weir_pipeline_status *seen, weir_time now,
                           weir_error *err) {
    leg step = leg_in_hand(coordinator);
    weir_manifest *manifest;
    weir_status status = weir_pipeline_take_snapshot(coordinator->options.pipeline, &manifest, err);
    if (is_savepoint(step)) {
        coordinator->savepoint_manifest = manifest;
        if (status == WEIR_OK && step == FINAL_SAVEPOINT) status = publish_savepoint(coordinator, err);
    } else {
        if (status == WEIR_OK)
            status = publish_checkpoint(coordinator, manifest, seen->totals.store.snapshot_bytes, now, err);
        weir_manifest_free(manifest);
    }
    note_snapshot(coordinator, seen->totals.store.snapshot_bytes, status != WEIR_OK, now);
    bool commits = !is_savepoint(step) || (step == FINAL_SAVEPOINT && coordinator->options.storage == NULL);
    weir_pipeline_conclude(coordinator->options.pipeline, status == WEIR_OK, status == WEIR_OK && commits);
    coordinator->phase = CONCLUDING;
    if (status == WEIR_OK || (!is_savepoint(step) && !coordinator->stops)) coordinator->legs &= ~step;
    if (status == WEIR_OK) return WEIR_OK;

    err->status = status;
    if (is_savepoint(step)) coordinator->legs = 0;
    if (is_savepoint(step) || (!coordinator->stops && coordinator->savepoint == NULL))
        coordinator->outcome.error = *err;
    return is_savepoint(step) ? WEIR_OK : note_failed_checkpoint(coordinator, now, err);
}

static void prune(const weir_coordinator *coordinator) {
    weir_error problem;
    if (coordinator->options.storage != NULL && weir_archive_prune(coordinator->options.archive, &problem) != WEIR_OK &&
        coordinator->failures == 0)
        weir_say(&coordinator->options.logger, "old checkpoint files stay until the next checkpoint: %s",
                 problem.message);
}

static void end_mission(weir_coordinator *coordinator) {
    weir_error *error = &coordinator->outcome.error;
    if (error->status == WEIR_OK && coordinator->savepoint != NULL && !coordinator->stops)
        error->status = publish_savepoint(coordinator, error);
    if (error->status != WEIR_OK && coordinator->savepoint != NULL) {
        weir_error_prefix(error, "the savepoint failed");
        weir_say(&coordinator->options.logger, "%s", error->message);
    }
    drop_savepoint(coordinator);
    coordinator->phase = coordinator->stops && error->status == WEIR_OK ? DONE : IDLE;
    if (coordinator->phase == DONE) return;
    if (coordinator->trigger != NULL) weir_requests_answer(coordinator->options.requests, &coordinator->outcome);
    coordinator->trigger = NULL;
    if (coordinator->stops) weir_pipeline_pause(coordinator->options.pipeline, false);
}

weir_status weir_coordinator_step(weir_coordinator *coordinator, weir_time now, weir_time *again_at, weir_error *err) {
    weir_pipeline_status seen = weir_pipeline_observe(coordinator->options.pipeline);
    if (seen.failed) return weir_pipeline_failure(coordinator->options.pipeline, err);
    /* If the wall clock was set back, checkpoints do not wait for it to catch up. */
    weir_duration longest_wait =
        weir_int64_max(weir_int64_max(coordinator->options.interval, coordinator->options.min_pause), LONGEST_RETRY_MS);
    if (coordinator->options.storage != NULL)
        coordinator->due = weir_int64_min(coordinator->due, weir_time_add(now, longest_wait));
    if (coordinator->options.storage != NULL && coordinator->phase == IDLE && coordinator->failures == 0 &&
        seen.totals.backlog != WEIR_BACKLOG_LOW)
        coordinator->due = now;
    const weir_trigger *trigger = coordinator->phase == IDLE ? weir_requests_next(coordinator->options.requests) : NULL;
    bool is_retry = coordinator->stops && coordinator->failures != 0;

    *again_at = now;
    if (coordinator->phase == IDLE && (trigger != NULL || seen.input_ended || now >= coordinator->due)) {
        start_mission(coordinator, trigger, seen.input_ended);
        if (coordinator->stops) coordinator->failures = 0;
    } else if (coordinator->phase == DRAINING && seen.input_ended) {
        coordinator->phase = READY;
    } else if (coordinator->phase == READY && (!is_retry || now >= coordinator->due)) {
        start_leg(coordinator, now);
    } else if (coordinator->phase == SNAPSHOTTING && seen.snapshot_done) {
        return end_leg(coordinator, &seen, now, err);
    } else if (coordinator->phase == CONCLUDING && !seen.concluding) {
        if (coordinator->legs != SETTLING_CHECKPOINT || is_retry) prune(coordinator);
        coordinator->phase = READY;
        if (coordinator->legs == 0) end_mission(coordinator);
    } else {
        *again_at = coordinator->phase == IDLE || coordinator->phase == READY ? coordinator->due : WEIR_TIME_MAX;
    }
    return WEIR_OK;
}

bool weir_coordinator_is_done(const weir_coordinator *coordinator) {
    return coordinator->phase == DONE;
}

void weir_coordinator_finish(weir_coordinator *coordinator, const weir_error *outcome) {
    if (coordinator->phase == DONE && coordinator->trigger != NULL && outcome->status == WEIR_OK)
        weir_requests_answer(coordinator->options.requests, &coordinator->outcome);
    coordinator->trigger = NULL;
    weir_requests_close(coordinator->options.requests,
                        outcome->status != WEIR_OK ? outcome->message : "the job ended first");
}

weir_checkpoint_stats weir_coordinator_measure(const weir_coordinator *coordinator) {
    weir_checkpoint_stats stats = coordinator->stats;
    stats.failing = coordinator->failures;
    return stats;
}
