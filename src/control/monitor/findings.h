/* findings.h: what a job's figures say is going wrong, in plain words. docs/monitoring.md gives the thresholds. */
#ifndef WEIR_CONTROL_MONITOR_FINDINGS_H
#define WEIR_CONTROL_MONITOR_FINDINGS_H

#include "control/monitor/history.h"

typedef enum weir_finding_kind {
    WEIR_FOUND_STUCK_WORKER,
    WEIR_FOUND_FAILING_CHECKPOINTS,
    WEIR_FOUND_UNMATCHED_KEYS,
    WEIR_FOUND_GROWING_STATE,
    WEIR_FOUND_NEW_KEYS,
    WEIR_FOUND_HOT_KEY,
    WEIR_FOUND_SKEW,
    WEIR_FOUND_HELD_WATERMARK,
    WEIR_FINDING_KINDS
} weir_finding_kind;

enum { WEIR_FAILURES_WORTH_TELLING = 3 }; /* Of checkpoints, in a row. */

const char *weir_finding_name(weir_finding_kind kind);

typedef struct weir_finding {
    weir_finding_kind kind;
    const weir_node *node; /* NULL if it concerns the whole job. */
    char text[1024];
} weir_finding;

/* All-zero at the start of a run. */
typedef struct weir_findings {
    WEIR_VECTOR(weir_finding) current;
    struct weir_standstill {
        weir_time watermark;
        int64_t since_ms;
    } sources[WEIR_SOURCES_MAX];
} weir_findings;

/* Replaces the current ones. `report` is the latest point of `history`. */
void weir_findings_update(weir_findings *findings, const weir_run_report *report, const weir_history *history);

#endif
