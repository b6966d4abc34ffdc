#include "control/job.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "control/figures.h"

/* Flink's client leaves up to two seconds between polls. */
static const int64_t PATIENCE_NS = 5000000000, RATE_WINDOW_NS = 1000000000;

typedef struct weir_operation {
    weir_token id;
    uint64_t ticket;
    bool ends_job;
    bool is_delivered;
    int64_t asked_ns; /* When its client was last heard from. */
    weir_outcome outcome;
} operation;

const char *weir_job_state_name(weir_job_state state) {
    static const char *const names[] = {"INITIALIZING", "RUNNING",  "RESTARTING", "CANCELLING",
                                        "CANCELED",     "FINISHED", "FAILED"};
    return names[state];
}

static void enter(weir_controlled_job *job, weir_job_state state) {
    weir_clock clock = weir_system_clock();
    job->view.state = state;
    job->view.changed = weir_clock_now(&clock);
}

void weir_controlled_job_init(weir_controlled_job *job, const weir_job_facts *facts, weir_job_state state) {
    *job = (weir_controlled_job){
        .facts = *facts, .monitor.lock = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};
    enter(job, state);
}

void weir_controlled_job_destroy(weir_controlled_job *job) {
    for (size_t i = 0; i < WEIR_OPERATIONS_KEPT; i++) free(job->operations[i]);
}

weir_run *weir_job_hold(weir_controlled_job *job) {
    pthread_mutex_lock(&job->lock);
    return job->run;
}

void weir_job_release(weir_controlled_job *job) {
    pthread_mutex_unlock(&job->lock);
}

/* Brings figures and outcomes up to date. */
static void update(weir_controlled_job *job) {
    if (job->run == NULL) return;
    weir_run_stats stats = job->view.stats = weir_run_measure(job->run);
    uint64_t elapsed_ns = stats.running_ns - job->rate_base.running_ns;
    if (elapsed_ns >= (uint64_t)RATE_WINDOW_NS || (job->rate_base.running_ns == 0 && elapsed_ns > 0))
        job->view.records_per_second = weir_per_second(stats.records_read - job->rate_base.records_read, elapsed_ns);
    if (elapsed_ns >= (uint64_t)RATE_WINDOW_NS) job->rate_base = stats;
    for (size_t i = 0; i < WEIR_OPERATIONS_KEPT; i++) {
        operation *asked = job->operations[i];
        if (asked == NULL || asked->outcome.done || weir_run_poll(job->run, asked->ticket, &asked->outcome)) continue;
        asked->outcome.done = true;
        weir_fail(&asked->outcome.error, WEIR_IO, "the outcome of this request is no longer known");
    }
}

void weir_job_attach(weir_controlled_job *job, weir_run *run) {
    weir_job_hold(job);
    job->run = run;
    if (job->view.state == WEIR_JOB_CANCELLING)
        weir_run_cancel(run);
    else
        enter(job, WEIR_JOB_RUNNING);
    weir_job_release(job);
}

weir_job_view weir_job_look(weir_controlled_job *job) {
    weir_job_hold(job);
    update(job);
    weir_job_view view = job->view;
    weir_job_release(job);
    return view;
}

void weir_job_detach(weir_controlled_job *job) {
    weir_job_hold(job);
    update(job);
    job->run = NULL;
    weir_job_release(job);
}

static bool stopped_job(const operation *asked) {
    return asked != NULL && asked->ends_job && asked->outcome.done && asked->outcome.error.status == WEIR_OK;
}

weir_job_view weir_job_end(weir_controlled_job *job, weir_status outcome) {
    weir_job_hold(job);
    bool is_cancelled = job->view.state == WEIR_JOB_CANCELLING;
    enter(job, outcome != WEIR_OK ? WEIR_JOB_FAILED : is_cancelled ? WEIR_JOB_CANCELED : WEIR_JOB_FINISHED);
    for (size_t i = 0; i < WEIR_OPERATIONS_KEPT; i++) job->view.was_stopped |= stopped_job(job->operations[i]);
    weir_job_view view = job->view;
    weir_job_release(job);
    return view;
}

static bool is_awaited(weir_controlled_job *job) {
    bool awaited = false;
    weir_job_hold(job);
    for (size_t i = 0; i < WEIR_OPERATIONS_KEPT; i++) {
        const operation *asked = job->operations[i];
        awaited |= asked != NULL && !asked->is_delivered && weir_monotonic_ns() - asked->asked_ns < PATIENCE_NS;
    }
    weir_job_release(job);
    return awaited;
}

void weir_job_linger(weir_controlled_job *job) {
    for (int64_t start = weir_monotonic_ns(); is_awaited(job) && weir_monotonic_ns() - start < PATIENCE_NS;)
        usleep(2000);
}

void weir_job_cancel(weir_controlled_job *job) {
    weir_run *run = weir_job_hold(job);
    if (!weir_job_is_over(job->view.state)) enter(job, WEIR_JOB_CANCELLING);
    if (run != NULL) weir_run_cancel(run);
    kill(job->facts.supervisor, WEIR_CANCEL_SIGNAL);
    weir_job_release(job);
}

static operation *find(weir_controlled_job *job, weir_string id) {
    for (size_t i = 0; i < WEIR_OPERATIONS_KEPT; i++)
        if (job->operations[i] != NULL && weir_string_is(id, job->operations[i]->id.text)) return job->operations[i];
    return NULL;
}

/* `trigger` is NULL for an operation that is done already. */
static weir_status add(weir_controlled_job *job, const weir_token *id, const weir_trigger *trigger, weir_error *err) {
    operation *asked = calloc(1, sizeof *asked);
    if (asked == NULL) return weir_out_of_memory(err);
    if (trigger != NULL && weir_run_trigger(job->run, trigger, &asked->ticket, err) != WEIR_OK) {
        free(asked);
        return err->status;
    }
    asked->id = *id;
    asked->asked_ns = weir_monotonic_ns();
    asked->ends_job = trigger != NULL && trigger->then != WEIR_THEN_GO_ON;
    asked->outcome.done = trigger == NULL;
    operation **slot = &job->operations[job->operation_count++ % WEIR_OPERATIONS_KEPT];
    free(*slot);
    *slot = asked;
    return WEIR_OK;
}

weir_status weir_job_trigger(weir_controlled_job *job, const weir_token *id, const weir_trigger *trigger,
                             weir_error *err) {
    weir_run *run = weir_job_hold(job);
    weir_job_state state = run == NULL && job->view.state == WEIR_JOB_RUNNING ? WEIR_JOB_FINISHED : job->view.state;
    weir_status status = WEIR_OK;
    if (find(job, weir_text(id->text)) == NULL)
        status = state == WEIR_JOB_RUNNING
                     ? add(job, id, trigger, err)
                     : weir_fail(err, WEIR_IO, "the job is %s, not RUNNING", weir_job_state_name(state));
    weir_job_release(job);
    return status;
}

weir_status weir_job_note_done(weir_controlled_job *job, const weir_token *id, weir_error *err) {
    weir_job_hold(job);
    weir_status status = add(job, id, NULL, err);
    weir_job_release(job);
    return status;
}

bool weir_job_poll(weir_controlled_job *job, weir_string id, weir_outcome *outcome) {
    weir_job_hold(job);
    update(job);
    operation *asked = find(job, id);
    if (asked != NULL) {
        *outcome = asked->outcome;
        if (stopped_job(asked)) outcome->done = weir_job_is_over(job->view.state);
        asked->is_delivered = outcome->done;
        asked->asked_ns = weir_monotonic_ns();
    }
    weir_job_release(job);
    return asked != NULL;
}
