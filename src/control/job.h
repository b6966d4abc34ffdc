/* job.h: a job as its control sockets see it: its state, its run while it has one, and the requests made of it.
 * Any thread may call these. */
#ifndef WEIR_CONTROL_JOB_H
#define WEIR_CONTROL_JOB_H

#include <pthread.h>

#include "control/monitor/monitor.h"
#include "runtime/run.h"
#include "storage/backends.h"

typedef enum weir_job_state {
    WEIR_JOB_INITIALIZING,
    WEIR_JOB_RUNNING,
    WEIR_JOB_RESTARTING,
    WEIR_JOB_CANCELLING,
    WEIR_JOB_CANCELED,
    WEIR_JOB_FINISHED,
    WEIR_JOB_FAILED,
} weir_job_state;

const char *weir_job_state_name(weir_job_state state); /* Flink's. */

static inline bool weir_job_is_over(weir_job_state state) {
    return state >= WEIR_JOB_CANCELED;
}

/* What stays the same during an attempt. All but `restarts` also lasts from one to the next. */
typedef struct weir_job_facts {
    weir_token id;
    const char *name;
    weir_time start_time;
    pid_t supervisor; /* It gets WEIR_CANCEL_SIGNAL, and ends a worker that is stuck. */
    uint32_t restarts;
    uint32_t parallelism;
    const char *savepoint_dir;
    weir_settings settings;
} weir_job_facts;

#define WEIR_CANCEL_SIGNAL SIGUSR1

typedef struct weir_job_view {
    weir_job_state state;
    weir_time changed; /* When it came to that state. */
    weir_run_stats stats;
    uint64_t records_per_second;
    bool was_stopped; /* By a request that succeeded. Set once it is over. */
} weir_job_view;

enum { WEIR_OPERATIONS_KEPT = 64 };

typedef struct weir_controlled_job {
    weir_job_facts facts;
    weir_monitor monitor;

    /* The rest is private, and under `lock`. */
    pthread_mutex_t lock;
    weir_run *run;
    weir_job_view view;
    weir_run_stats rate_base;
    struct weir_operation *operations[WEIR_OPERATIONS_KEPT];
    size_t operation_count;
} weir_controlled_job;

void weir_controlled_job_init(weir_controlled_job *job, const weir_job_facts *facts, weir_job_state state);
void weir_controlled_job_destroy(weir_controlled_job *job);

/* For the process that runs the job, in this order. */

void weir_job_attach(weir_controlled_job *job, weir_run *run);
/* Once the run is over, and before it is freed. */
void weir_job_detach(weir_controlled_job *job);
/* Once the run is freed, so that whoever asked for a stop can start the job again as soon as they hear of it. */
weir_job_view weir_job_end(weir_controlled_job *job, weir_status outcome);
/* Waits, for a few seconds at most, until clients that are polling have their answers. */
void weir_job_linger(weir_controlled_job *job);

/* For routes. */

/* With the run's latest figures. The rate is right if someone looks at least once a second. */
weir_job_view weir_job_look(weir_controlled_job *job);
/* Keeps the run from being freed until the matching release, which is due even if this gives NULL, for no run. */
weir_run *weir_job_hold(weir_controlled_job *job);
void weir_job_release(weir_controlled_job *job);

void weir_job_cancel(weir_controlled_job *job);
/* Does nothing if `id` is known already. WEIR_REFUSED unless the job is running. */
weir_status weir_job_trigger(weir_controlled_job *job, const weir_token *id, const weir_trigger *trigger,
                             weir_error *err);
/* Notes an operation that needed no run, so that it can be polled. */
weir_status weir_job_note_done(weir_controlled_job *job, const weir_token *id, weir_error *err);
/* False if `id` is unknown. */
bool weir_job_poll(weir_controlled_job *job, weir_string id, weir_outcome *outcome);

#endif
