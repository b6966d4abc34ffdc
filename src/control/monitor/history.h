/* history.h: a day of a job's figures, in less detail the older they are. It is plain data of a fixed size, so a
 * supervisor can keep it in shared memory, where it outlasts a crash of the job. */
#ifndef WEIR_CONTROL_MONITOR_HISTORY_H
#define WEIR_CONTROL_MONITOR_HISTORY_H

#include "runtime/report.h"

enum { WEIR_TRACKED_MAX = 32, WEIR_HISTORY_RINGS = 3, WEIR_HISTORY_POINTS = 720 };

typedef struct weir_trace {
    uint64_t records_in;
    uint64_t keys;
    uint64_t keys_created;
    uint64_t bytes;
} weir_trace;

typedef struct weir_point {
    weir_time time;
    int64_t running_ms;
    uint32_t attempt; /* Counters start again with each. */
    uint64_t records_read;
    uint64_t resident_bytes;
    weir_trace traces[WEIR_TRACKED_MAX];
} weir_point;

typedef struct weir_ring {
    uint64_t added;
    weir_point points[WEIR_HISTORY_POINTS];
} weir_ring;

/* All-zero is empty. The rings have a point for every 1, 15 and 120 seconds. */
typedef struct weir_history {
    weir_ring rings[WEIR_HISTORY_RINGS];
} weir_history;

/* Lists the nodes that have a trace, in the order of the traces: the first that have state. Returns how many. */
size_t weir_tracked_nodes(const weir_job *job, const weir_node *nodes[WEIR_TRACKED_MAX]);

/* Once a second. */
void weir_history_add(weir_history *history, const weir_run_report *report, uint32_t attempt);
/* The latest point of this attempt that is at least `age` old, or else its first. There must be one. */
const weir_point *weir_history_before(const weir_history *history, weir_duration age);
/* The finest ring that reaches back over `span`, or to the start. */
const weir_ring *weir_history_covering(const weir_history *history, weir_duration span);

static inline size_t weir_ring_count(const weir_ring *ring) {
    return (size_t)WEIR_MIN(ring->added, (uint64_t)WEIR_HISTORY_POINTS);
}

/* 0 is the latest. */
static inline const weir_point *weir_ring_back(const weir_ring *ring, size_t steps) {
    return &ring->points[(ring->added - 1 - steps) % WEIR_HISTORY_POINTS];
}

#endif
