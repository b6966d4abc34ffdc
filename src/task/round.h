/* round.h: one step of a job: some records of one chunk, the watermarks among them, and all batches that they cause.
 * Every stage on every worker takes every round, in order. */
#ifndef WEIR_TASK_ROUND_H
#define WEIR_TASK_ROUND_H

#include "task/batch.h"
#include "task/chunk.h"

/* What one worker made in a round. Only that worker writes to it. */
typedef struct weir_lane {
    _Alignas(64) weir_arena arena;
    weir_batch *batches; /* By exchange, then by the worker that it is for. */
} weir_lane;

static inline bool weir_ranks_before(weir_timer_rank a, weir_timer_rank b) {
    return a.time < b.time || (a.time == b.time && a.hash < b.hash);
}

/* A part of a watermark's advance, for one stage with very many timers to fire. */
typedef struct weir_slice {
    uint32_t stage; /* 0 if the round is not a slice. */
    weir_time watermark;
    weir_timer_rank limit;
    bool last;
} weir_slice;

typedef struct weir_round {
    const weir_plan *plan;
    weir_chunk *chunk; /* NULL if it has no records. */
    size_t first;      /* The chunk's record at position 1. */
    uint32_t count;
    weir_string origin; /* On a cluster, in place of the chunk: where its first record came from. */
    /* By timeline, `count` + 1 each: the watermark at the start, and after each position. */
    WEIR_VECTOR(weir_time) watermarks;
    size_t watermark_stride;
    weir_slice slice;
    bool is_final; /* No later run can go on, so processing-time windows fire now. */
    weir_lane *lanes;
    /* Lowered to the position of a record that stops the job, so that later stages go only as far. */
    _Atomic uint32_t end;
    _Atomic uint32_t rejected;
} weir_round;

#define WEIR_ROUND_END UINT32_MAX

/* `round` is zero at first, and may be destroyed whatever happens. */
weir_status weir_round_init(weir_round *round, const weir_plan *plan, weir_error *err);
void weir_round_destroy(weir_round *round);
/* Makes it empty for its next use. */
void weir_round_reset(weir_round *round);
/* Makes room for the watermarks of up to `count` records. False if there is no memory. */
bool weir_round_reserve(weir_round *round, size_t count);

static inline weir_time *weir_round_watermarks(const weir_round *round, uint32_t timeline) {
    return round->watermarks.items + timeline * round->watermark_stride;
}

static inline weir_batch *weir_round_batches(const weir_round *round, uint32_t from_worker, uint32_t exchange) {
    return round->lanes[from_worker].batches + (size_t)exchange * round->plan->parallelism;
}

#endif
