/* stage.h: one worker's instance of a stage. It runs depth-first for each record or timer. */
#ifndef WEIR_TASK_STAGE_H
#define WEIR_TASK_STAGE_H

#include "task/round.h"

/* The start of an edge, as its operator's collector. */
typedef struct weir_port {
    weir_collector collector;
    struct weir_stage *stage;
    const weir_edge *edge;
    weir_operator *from;
    weir_operator *to;
    const weir_function *function;
    bool has_strings;
    struct weir_combining *combining;
    uint32_t turn;          /* Of a rebalance. */
    struct weir_port *next; /* Another edge from the same outlet. */
} weir_port;

typedef struct weir_stage {
    const weir_stage_plan *plan;
    uint32_t index;
    uint32_t subtask;
    weir_workspace *workspace;
    weir_operator *all;  /* The task's operators, by node. */
    weir_operator *head; /* In stage 0, the source of the round in hand. */
    WEIR_VECTOR(weir_operator *) members;
    WEIR_VECTOR(weir_operator *) stateful; /* Those with anything to undo. */
    WEIR_VECTOR(weir_operator *) sinks;
    weir_arena memory;     /* Of its ports. */
    const uint8_t *owners; /* The worker of each key group. */
    uint32_t key_groups;
    weir_entries *runs; /* Room for all batches that lead into it. */
    bool undoable;
    bool has_rows;
    bool refuses_late;

    uint64_t runs_started;
    weir_round *round;
    weir_lane *lane;
    const weir_entry *cause;   /* The entry or timer in hand; NULL in stage 0. */
    const void *stable_record; /* It lasts as long as the round, so it is sent on without a copy. */
    const weir_type *stable_type;
    uint32_t position;
    uint32_t ordinal;
    uint32_t ordinal_mark;
    weir_operator *failed_in;
    bool in_keyed_run; /* The head's direct slots are on. */

    bool advancing;   /* Timers at or before its watermark are left to fire. */
    bool timers_left; /* Processing-time timers were due that the last round had no room for. */
    uint64_t fired_at_end;
    uint64_t records_at_expiry;
    uint64_t backpressured_us;
    size_t pace; /* Records between two looks at the clock. */
    int64_t pace_started_us;
} weir_stage;

static inline size_t weir_slice_timers(const weir_stage *stage) {
    enum { USUAL = 65536 };
    return stage->workspace->environment->slice_timers != 0 ? stage->workspace->environment->slice_timers : USUAL;
}

/* ports.c: gives each member its collectors. */
weir_status weir_stage_wire(weir_stage *stage, weir_error *err);
/* Hands a record to an operator. A failure sticks to the operator's context. */
void weir_operator_receive(weir_operator *op, const weir_function *function, const void *record);
/* Sends a record that lasts as long as the round. False if there is no memory. */
bool weir_stage_send(weir_stage *stage, const weir_edge *edge, uint32_t worker, const weir_hashed_key *key,
                     const void *record, weir_time timestamp);
/* Sends the round's records from `position` on, if the source's one edge is keyed by a string, until one needs more
 * care. Returns that one's position. */
uint32_t weir_stage_route_plain(weir_stage *stage, uint32_t position, const weir_field_path *timestamp);
/* Hands what waits for the stage's sinks over to them. */
weir_status weir_stage_flush(weir_stage *stage, weir_error *err);

/* rejects.c: `begin` comes before each record or timer if the stage is undoable, and `settle` after it if the stage is
 * undoable or its head's context failed. WEIR_OK means that the job goes on. */
void weir_stage_begin(weir_stage *stage);
weir_status weir_stage_settle(weir_stage *stage, weir_error *err);
/* Appends where the record or timer in hand came from, and its text. */
void weir_stage_locate(const weir_stage *stage, weir_buf *place, weir_buf *text);

/* first_stage.c and stage.c: the stage's part of a round. */
weir_status weir_stage_run_first(weir_stage *stage, weir_error *err);
weir_status weir_stage_run(weir_stage *stage, weir_error *err);

/* pace.c: processing time is read once for a run of records, and runs shrink to one record if those are slow. */
void weir_stage_start_run(weir_stage *stage);
void weir_stage_end_run(weir_stage *stage);

/* firing.c. Each returns with the store released if `*released`. */

/* Takes the stage's watermark through the round's steps from position `*next` to before `end`. */
weir_status weir_stage_advance(weir_stage *stage, uint32_t *next, uint32_t end, bool *released, weir_error *err);
/* After the round's entries: the rest of its watermarks, its slice, and processing-time timers. */
weir_status weir_stage_finish_time(weir_stage *stage, uint32_t next, weir_error *err);

/* A failure goes back up the chain of calls to the head. */
static inline void weir_stage_pass_failure(weir_stage *stage, weir_operator *failed, weir_operator *caller) {
    if (stage->failed_in == NULL) stage->failed_in = failed;
    failed->call.context.failed = false;
    caller->call.context.failed = true;
}

/* Ends the call that the head was given. */
static inline weir_status weir_stage_conclude(weir_stage *stage, weir_error *err) {
    weir_status status = WEIR_OK;
    if (WEIR_UNLIKELY(stage->undoable || stage->head->call.context.failed)) status = weir_stage_settle(stage, err);
    weir_arena_rewind(&stage->workspace->scratch);
    return status;
}

#endif
