#include "cli/worker.h"

#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "cli/console.h"
#include "cli/summary.h"

enum { TICK_MS = 50, PROGRESS_NS = 250000000, DESCRIBE_SECONDS = 3, START_WAIT_MS = 500 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static weir_attempt *this_attempt; /* For the signal handler. */

static void on_fatal_signal(int number) {
    int none = 0;
    if (!atomic_compare_exchange_strong(&this_attempt->crash_signal, &none, number))
        for (;;) pause(); /* Another thread is already telling. */
    /* The first record can crash before the main thread has noted whether the job can restart. */
    for (int i = 0; i < START_WAIT_MS && gettid() != getpid() && !this_attempt->has_started; i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    alarm(DESCRIBE_SECONDS);
    /* NOLINTNEXTLINE(bugprone-signal-handler): it is made for this, and the alarm covers a hang. */
    this_attempt->has_crash_place =
        weir_run_describe_crash(this_attempt->crash_place, sizeof this_attempt->crash_place);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_crashes(weir_attempt *attempt) {
    static char spare_stack[1 << 16];
    this_attempt = attempt;
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < WEIR_LENGTH(fatal_signals); i++) sigaddset(&action.sa_mask, fatal_signals[i]);
    for (size_t i = 0; i < WEIR_LENGTH(fatal_signals); i++) sigaction(fatal_signals[i], &action, NULL);
}

static void announce_start(const weir_worker *worker, weir_run *run) {
    worker->attempt->stats = weir_run_measure(run);
    worker->attempt->has_started = true;
    if (worker->ready_fd >= 0 && write(worker->ready_fd, "", 1) != 1) return; /* Nobody is waiting any more. */
}

static void watch(const weir_worker *worker, weir_run *run) {
    weir_attempt *attempt = worker->attempt;
    weir_run_stats shown = attempt->stats;
    int64_t shown_at = weir_monotonic_ns();
    while (!weir_run_wait(run, TICK_MS)) {
        if (sigtimedwait(&worker->stop_signals, NULL, &(struct timespec){0}) > 0) {
            attempt->ending = WEIR_ENDING_STOPPED;
            weir_run_stop(run);
        }
        attempt->stats = weir_run_measure(run);
        int64_t now = weir_monotonic_ns();
        if (!worker->shows_progress || now - shown_at < PROGRESS_NS) continue;
        weir_show_progress(&attempt->stats, &shown, now - shown_at);
        shown = attempt->stats;
        shown_at = now;
    }
}

void weir_worker_main(const weir_worker *worker) {
    weir_attempt *attempt = worker->attempt;
    catch_crashes(attempt);
    weir_run *run = NULL;
    weir_error err = {0};
    weir_status status = weir_run_start(&worker->config->run, &run, &err);
    if (status == WEIR_OK) {
        announce_start(worker, run);
        watch(worker, run);
        status = weir_run_finish(run, &err);
        attempt->stats = weir_run_measure(run);
        weir_run_free(run);
    }
    attempt->outcome = err;
    attempt->outcome.status = status;
    attempt->has_outcome = true;
    exit(WEIR_EXIT_OK);
}
