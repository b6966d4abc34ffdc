#include "cli/worker.h"

#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "cli/console.h"
#include "cli/summary.h"

enum { TICK_MS = 50, TICKS_TO_PROGRESS = 5, DESCRIBE_SECONDS = 3, START_WAIT_MS = 500 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static weir_attempt *this_attempt; /* For the signal handler. */

static void note_crash(int number) {
    static atomic_flag is_noted = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&is_noted))
        for (;;) pause(); /* Another thread is already telling. */
    this_attempt->crash_signal = number;
    /* The first record can crash before the main thread has noted whether the job can restart. */
    for (int i = 0; i < START_WAIT_MS && gettid() != getpid() && !this_attempt->has_started; i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    alarm(DESCRIBE_SECONDS);
    /* NOLINTNEXTLINE(bugprone-signal-handler): it is made for this, and the alarm covers a hang. */
    this_attempt->has_crash_place =
        weir_run_describe_crash(this_attempt->crash_place, sizeof this_attempt->crash_place);
}

static void on_fatal_signal(int number) {
    note_crash(number);
    signal(number, SIG_DFL);
    raise(number);
}

/* The job's code called exit(). Destructors must not run under the other threads. */
static void on_early_exit(int status, WEIR_UNUSED void *unused) {
    if (this_attempt->has_outcome) return;
    note_crash(0);
    _exit(status);
}

static void catch_crashes(weir_attempt *attempt) {
    static char spare_stack[1 << 16];
    this_attempt = attempt;
    on_exit(on_early_exit, NULL);
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < WEIR_LENGTH(fatal_signals); i++) sigaddset(&action.sa_mask, fatal_signals[i]);
    for (size_t i = 0; i < WEIR_LENGTH(fatal_signals); i++) sigaction(fatal_signals[i], &action, NULL);
}

static void announce_start(const weir_worker *worker, weir_controlled_job *job) {
    worker->attempt->stats = weir_job_look(job).stats;
    worker->attempt->has_started = true;
    if (worker->ready_fd >= 0 && write(worker->ready_fd, "", 1) != 1) return; /* Nobody is waiting any more. */
}

static void watch(const weir_worker *worker, weir_controlled_job *job, weir_run *run) {
    weir_attempt *attempt = worker->attempt;
    for (unsigned tick = 1; !weir_run_wait(run, TICK_MS); tick++) {
        if (attempt->ending != WEIR_ENDING_STOPPED &&
            sigtimedwait(&worker->stop_signals, NULL, &(struct timespec){0}) > 0) {
            attempt->ending = WEIR_ENDING_STOPPED;
            weir_run_stop(run);
        }
        weir_monitor_tick(&job->monitor);
        weir_job_view view = weir_job_look(job);
        attempt->stats = view.stats;
        if (worker->shows_progress && tick % TICKS_TO_PROGRESS == 0) weir_show_progress(&view);
    }
}

static weir_status run_once(const weir_worker *worker, weir_controlled_job *job, weir_error *err) {
    weir_run *run;
    if (weir_run_start(&worker->config->run, &run, err) != WEIR_OK) return err->status;
    weir_monitor_attach(&job->monitor, run, worker->history, worker->facts.restarts, worker->config->run.logger);
    weir_job_attach(job, run);
    announce_start(worker, job);
    watch(worker, job, run);
    weir_status status = weir_run_finish(run, err);
    weir_job_detach(job);
    weir_monitor_detach(&job->monitor);
    weir_run_free(run);
    return status;
}

void weir_worker_main(const weir_worker *worker) {
    weir_attempt *attempt = worker->attempt;
    catch_crashes(attempt);
    weir_controlled_job job;
    weir_controlled_job_init(&job, &worker->facts,
                             worker->facts.restarts == 0 ? WEIR_JOB_INITIALIZING : WEIR_JOB_RESTARTING);
    weir_server *server;
    weir_status status = weir_server_new(&worker->listeners, &job, &server, &attempt->outcome);
    if (status == WEIR_OK) status = run_once(worker, &job, &attempt->outcome);

    weir_job_view view = weir_job_end(&job, status);
    if (view.state == WEIR_JOB_CANCELED) attempt->ending = WEIR_ENDING_CANCELLED;
    if (view.was_stopped) attempt->ending = WEIR_ENDING_STOPPED;
    attempt->stats = view.stats;
    attempt->outcome.status = status;
    attempt->has_outcome = true;
    weir_job_linger(&job);
    weir_server_free(server);
    weir_controlled_job_destroy(&job);
    exit(WEIR_EXIT_OK);
}
