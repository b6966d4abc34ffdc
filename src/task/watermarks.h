/* watermarks.h: admits chunks into rounds, in order, and works out the watermark after each record. One thread at a
 * time.
 *
 * A step that would fire more than a slice of timers is held back: the round ends at that record, and a storm begins.
 * Its driver then takes each stage to the target in slices, and settles. */
#ifndef WEIR_TASK_WATERMARKS_H
#define WEIR_TASK_WATERMARKS_H

#include "task/round.h"

typedef struct weir_watermarks weir_watermarks;

weir_status weir_watermarks_new(const weir_environment *environment, weir_watermarks **out, weir_error *err);
void weir_watermarks_free(weir_watermarks *watermarks); /* Accepts NULL. */

/* Gives the empty `round` the chunk's events and its next records. `horizons` has, by timeline, the least watermark
 * that starts a storm, or WEIR_TIME_MAX for none. */
weir_status weir_watermarks_admit(weir_watermarks *watermarks, weir_chunk *chunk, const weir_time *horizons,
                                  weir_round *round, weir_error *err);
/* For a round with no records. */
weir_status weir_watermarks_hold(const weir_watermarks *watermarks, weir_round *round, weir_error *err);

bool weir_watermarks_storming(const weir_watermarks *watermarks);
weir_time weir_watermarks_target(const weir_watermarks *watermarks, uint32_t timeline);
/* Starts a storm towards a watermark that a restored stage had reached. */
void weir_watermarks_resume(weir_watermarks *watermarks, uint32_t timeline, weir_time reached);
void weir_watermarks_settle(weir_watermarks *watermarks);

/* The highest timestamp of the source's hindmost split. */
weir_time weir_watermarks_lead(const weir_watermarks *watermarks, uint32_t source);
/* All the timeline's splits are idle. */
bool weir_watermarks_idle(const weir_watermarks *watermarks, uint32_t timeline);

typedef struct weir_source_time {
    weir_time watermark; /* The least of its splits that count. */
    weir_time foremost;  /* The greatest of any split. */
    weir_time highest;   /* Timestamp. */
    uint64_t hindmost_split;
    uint32_t splits;
    bool counts; /* It is neither idle nor at its end. */
} weir_source_time;

weir_source_time weir_watermarks_source_time(const weir_watermarks *watermarks, uint32_t source);
bool weir_watermarks_time_ended(const weir_watermarks *watermarks);
/* For a record that reaches `node` after that. */
weir_status weir_refuse_after_end(const weir_node *node, weir_error *err);

void weir_watermarks_save(const weir_watermarks *watermarks, uint32_t source, weir_buf *out);
/* Bad bytes, or a lack of memory, set `reader->failed`. */
void weir_watermarks_load(weir_watermarks *watermarks, uint32_t source, weir_reader *reader);

#endif
