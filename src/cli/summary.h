/* summary.h: a run's figures, for people and for programs. */
#ifndef WEIR_CLI_SUMMARY_H
#define WEIR_CLI_SUMMARY_H

#include "cli/worker.h"

/* Of all attempts together. */
typedef struct weir_totals {
    uint32_t restarts;
    uint64_t peak_memory_bytes;
    uint64_t cpu_ns;
} weir_totals;

/* Whether a progress line would have the terminal to itself. */
bool weir_progress_fits(const weir_run_config *config);
void weir_show_progress(const weir_job_view *view);

void weir_show_summary(const char *job_name, const weir_attempt *attempt, const weir_totals *totals);
weir_status weir_write_report(const char *path, const weir_run_stats *stats, const weir_totals *totals, int exit_status,
                              weir_error *err);

#endif
