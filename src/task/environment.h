/* environment.h: what a driver lends to all parts of a running job. It does not change, and outlives them. */
#ifndef WEIR_TASK_ENVIRONMENT_H
#define WEIR_TASK_ENVIRONMENT_H

#include "base/clock.h"
#include "base/log.h"
#include "graph/plan.h"
#include "snapshot/snapshot.h"

/* The one part of a job that a host runs in one place. */
typedef struct weir_hosted_part {
    uint32_t stage;
    uint32_t subtask;
} weir_hosted_part;

typedef struct weir_environment {
    const weir_plan *plan;
    const weir_hosted_part *hosted; /* NULL if the whole job runs here. */
    uint32_t key_groups;
    weir_clock clock;
    weir_logger logger;
    const weir_snapshot *snapshot; /* To start from, or NULL. Read only while parts are made and opened. */
    bool resumed;                  /* Later checkpoints may build on its files. */
    uint64_t restored_checkpoint;
    const char *lineage;
    bool keep_open;        /* End of input does not end event time. */
    bool hold_watermarks;  /* As if every source had `hold_until_end`. */
    bool any_timestamp;    /* None counts as too far ahead of the clock. */
    uint32_t reject_limit; /* The job stops when more than this percentage of records is rejected. 0: 90. */
    uint32_t slice_timers; /* That a worker fires in one round, before a barrier may come between. 0: 65,536. */
    bool keeps_room;       /* Memory goes back a moment after keys have, as a window's often return at once. */
} weir_environment;

#endif
