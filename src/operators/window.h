/* window.h: a declared window operator, for the files that run it. */
#ifndef WEIR_OPERATORS_WINDOW_H
#define WEIR_OPERATORS_WINDOW_H

#include "graph/job.h"
#include "operators/grid.h"
#include "operators/parts.h"

/* The key of a record in a state that keeps records by time. */
WEIR_RECORD(weir_arrival, (time, time), (int64, number));

typedef struct weir_windower weir_windower;

/* Adds a record to `contents`, which is all zero if `first`. */
typedef void weir_adder(const weir_windower *windower, weir_context *ctx, const void *record, void *contents,
                        bool first);
/* Adds `later` to `contents`. */
typedef void weir_merger(const weir_windower *windower, weir_context *ctx, const void *later, void *contents);

/* The operator's `config`, in the job's arena. */
struct weir_windower {
    weir_window_options options;
    weir_grid grid;
    const weir_type *input;
    const weir_type *contents; /* For a whole window, its count. */
    weir_adder *add;
    weir_merger *merge;
    weir_field_path summarized;
    bool keeps_records;
    bool in_event_time;

    weir_parts parts;   /* Contents by their slice's start; or end and contents by their session's start. */
    weir_state records; /* Of whole windows, by weir_arrival. */
    weir_state seen;    /* Of count windows: the key's records so far. */
    weir_instance_type instance;
    weir_function on_record, on_combined, on_timer;
    weir_combiner combiner;
};

/* Each instance's. */
typedef struct weir_window_instance {
    const weir_windower *windower;
    weir_grid grid;
    uint64_t room[]; /* For three values of `parts.latest`. */
} weir_window_instance;

static inline weir_window_instance *weir_window_instance_of(weir_context *ctx) {
    return weir_instance_data(ctx, &((const weir_windower *)weir_config(ctx))->instance);
}

static inline void *weir_window_room(weir_window_instance *self, size_t which) {
    return (uint8_t *)self->room + which * self->windower->parts.latest.type->size;
}

/* Rooms 0 and 1 are left for the caller. */
static inline weir_key_parts weir_window_parts(weir_window_instance *self, weir_context *ctx) {
    return weir_parts_of(&self->windower->parts, ctx, weir_window_room(self, 2));
}

/* contents.c */

/* Sets `contents`, `add` and `merge`. Returns whether parts merge exactly. A mistake fails the job. */
bool weir_choose_contents(weir_job *job, weir_windower *windower);
/* The record's time, or false if it is out of range, which fails the record. */
bool weir_window_time(const weir_windower *windower, weir_context *ctx, weir_time *time);
/* Adds a record, and keeps it too if the window is whole. */
void weir_window_add(const weir_windower *windower, weir_context *ctx, const void *record, weir_time time,
                     void *contents, bool first);
void weir_window_emit(const weir_windower *windower, weir_context *ctx, weir_span window, const void *contents,
                      weir_collector *out);
void weir_window_drop_records(const weir_windower *windower, weir_context *ctx, weir_span span);

/* When a window with this end fires. The wall clock may stand on the last millisecond while more records come. */
static inline weir_time weir_window_due(const weir_windower *windower, weir_time end) {
    return end - windower->in_event_time;
}

/* Windows that are due by this time have fired. */
static inline weir_time weir_window_progress(const weir_windower *windower, const weir_context *ctx) {
    return windower->in_event_time ? weir_watermark(ctx) : WEIR_TIME_MIN;
}

void weir_window_arm(const weir_windower *windower, weir_context *ctx, weir_time due);

/* slices.c and sessions.c: each fills in the operator's functions. */
void weir_use_slices(weir_windower *windower);
void weir_use_sessions(weir_windower *windower);

#endif
