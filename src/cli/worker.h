/* worker.h: the process in which one attempt at a job runs. */
#ifndef WEIR_CLI_WORKER_H
#define WEIR_CLI_WORKER_H

#include <signal.h>
#include <stdatomic.h>

#include "cli/config.h"
#include "control/server.h"

typedef enum weir_ending { WEIR_ENDING_FINISHED, WEIR_ENDING_STOPPED, WEIR_ENDING_CANCELLED } weir_ending;

/* In memory that the worker shares with the supervisor, which reads it once the worker is gone. */
typedef struct weir_attempt {
    atomic_bool has_started; /* weir_run_start succeeded, and `stats` are set. */
    bool has_outcome;
    weir_error outcome;
    weir_ending ending;
    weir_run_stats stats;
    int crash_signal;
    bool has_crash_place;
    char crash_place[2 * PATH_MAX];
} weir_attempt;

typedef struct weir_worker {
    const weir_run_config *config;
    weir_attempt *attempt;
    weir_history *history; /* Shared too, and kept from one attempt to the next. */
    weir_job_facts facts;
    weir_listeners listeners;
    sigset_t stop_signals; /* Blocked in every thread. */
    bool shows_progress;
    int ready_fd; /* Gets a byte once the job runs, or is -1. */
} weir_worker;

/* In the child of a fork. */
_Noreturn void weir_worker_main(const weir_worker *worker);

#endif
