/* monitor.h: reads a run's figures once a second, keeps their history, and logs what it finds.
 * Its lock is never held while waiting long for a worker, so its answers come even if the job is stuck. */
#ifndef WEIR_CONTROL_MONITOR_MONITOR_H
#define WEIR_CONTROL_MONITOR_MONITOR_H

#include <pthread.h>

#include "control/monitor/findings.h"

/* Of an operator, over the last second or so. */
typedef struct weir_rates {
    double records_in; /* A second. */
    double records_out;
    double busy; /* The share of all workers' time. */
    double backpressured;
    uint64_t bases[4];
} weir_rates;

typedef struct weir_monitor {
    pthread_mutex_t lock;
    weir_run *run; /* The rest is valid while this is set. */
    weir_history *history;
    uint32_t attempt;
    weir_logger logger;
    weir_run_report report;
    weir_findings findings;
    int64_t ticked_ms;
    int64_t due_ns;
    weir_rates rates[WEIR_NODES_MAX];
    int64_t quiet_until_ms[WEIR_NODES_MAX][WEIR_FINDING_KINDS];
} weir_monitor;

/* For the thread that runs the job. `history` is borrowed, and may hold earlier attempts. */
void weir_monitor_attach(weir_monitor *monitor, weir_run *run, weir_history *history, uint32_t attempt,
                         weir_logger logger);
void weir_monitor_tick(weir_monitor *monitor);   /* Often. It does nothing until a second has passed. */
void weir_monitor_detach(weir_monitor *monitor); /* Before the run is freed. */

/* Locks it until the matching release, which is due even if this gives NULL, for no run. */
const weir_run_report *weir_monitor_hold(weir_monitor *monitor, bool fresh);
void weir_monitor_release(weir_monitor *monitor);

#endif
