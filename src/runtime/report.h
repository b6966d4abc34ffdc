/* report.h: all that is known of a run at one moment, for metrics. */
#ifndef WEIR_RUNTIME_REPORT_H
#define WEIR_RUNTIME_REPORT_H

#include "runtime/coordinator.h"
#include "runtime/run.h"
#include "task/metrics/gathering.h"

typedef struct weir_volume {
    uint64_t total_bytes; /* 0 if the job has no such directory on this machine. */
    uint64_t free_bytes;
} weir_volume;

typedef struct weir_run_report {
    const weir_plan *plan; /* Valid until the run is freed. */
    weir_time time;
    int64_t running_ms;
    weir_pipeline_reading pipeline;
    weir_checkpoint_stats checkpoints;
    weir_duration checkpoint_interval; /* 0 if it takes none. */
    weir_time recovery_time;           /* Of the last checkpoint, or else when the run began. */
    bool is_upgraded;                  /* Its state comes from a savepoint, or from other code. */
    bool on_disk;
    uint64_t resident_bytes;
    uint64_t memory_limit;
    weir_volume state_volume;
    weir_volume checkpoint_volume;
} weir_run_report;

/* From any thread. Asks the workers for fresh figures, and takes their last ones if that takes more than `patience`.
 * `report` is all zero at first, and may be used again for the same run. False if there is no memory. */
bool weir_run_report_take(weir_run *run, weir_duration patience, weir_run_report *report);

static inline void weir_run_report_destroy(weir_run_report *report) {
    free(report->pipeline.operators);
    *report = (weir_run_report){0};
}

#endif
