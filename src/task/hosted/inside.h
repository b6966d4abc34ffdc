/* inside.h: the fields of a hosted subtask, for the files that make it up. */
#ifndef WEIR_TASK_HOSTED_INSIDE_H
#define WEIR_TASK_HOSTED_INSIDE_H

#include "task/hosted/subtask.h"
#include "task/hosted/wire.h"
#include "task/reject_rate.h"
#include "task/watermarks.h"

/* The last that was heard on a way into the stage, or said on a way out. */
typedef struct weir_channel {
    weir_time watermark;
    bool idle;
} weir_channel;

struct weir_hosted_subtask {
    const weir_environment *environment;
    const weir_plan *plan;
    uint32_t stage;
    uint32_t index;
    weir_courier courier;
    weir_deferrals deferrals;
    weir_task *task;
    weir_round round;
    weir_reject_rate rejects;
    weir_channel *channels; /* By exchange, then by the subtask at the other end. */
    weir_buf outgoing;
    weir_buf origin;
    weir_barrier barrier;
    weir_manifest *sources; /* Their share of the snapshot in hand. */

    /* Stage 0. */
    weir_feed *feed;
    weir_watermarks *watermarks;
    weir_chunk_pool pool;

    /* Later stages. */
    weir_message message;
    weir_time watermark; /* The least of its channels', which is what it passes on. */
    bool idle;
    bool time_had_ended; /* In the snapshot that it started from. */
};

static inline weir_channel *weir_channel_of(const weir_hosted_subtask *subtask, uint32_t exchange, uint32_t other) {
    return &subtask->channels[(size_t)exchange * WEIR_PARALLELISM_MAX + other];
}

/* Runs the round that has been filled in, sends what comes of it, and empties it. `start` is the watermark before it.
 */
weir_status weir_subtask_run(weir_hosted_subtask *subtask, weir_time start, weir_error *err);
/* A round with no records. */
weir_status weir_subtask_run_empty(weir_hosted_subtask *subtask, weir_slice slice, weir_error *err);

#endif
