#include "cli/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/detach.h"
#include "cli/summary.h"
#include "cli/verdict.h"

/* Tools such as timeout(1) signal both the process and its group, which is one request, not two. */
enum { ECHO_MS = 200 };
/* A cancelled worker has this long to end by itself. */
enum { CANCEL_GRACE_MS = 3000 };

typedef struct supervisor {
    weir_run_config *config;
    weir_worker worker;
    sigset_t awaited;
    weir_totals totals;
    weir_restart_history restarts;
    weir_crash_history crashes;
    bool can_restart;
    bool is_stopping;
    bool is_cancelled;
    weir_time stop_time;
} supervisor;

static weir_time steady_now(void) {
    return weir_monotonic_ns() / 1000000;
}

static void take_over_signals(supervisor *s) {
    sigset_t *stops = &s->worker.stop_signals;
    sigemptyset(stops);
    sigaddset(stops, SIGINT);
    sigaddset(stops, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) sigaddset(stops, SIGHUP);
    s->awaited = *stops;
    sigaddset(&s->awaited, SIGCHLD);
    sigaddset(&s->awaited, WEIR_CANCEL_SIGNAL);
    sigprocmask(SIG_BLOCK, &s->awaited, NULL);
    /* These become errors of the write that caused them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* Returns the signal, or 0. */
static int await_signal(const supervisor *s, weir_time deadline) {
    weir_duration left = deadline - steady_now(), timeout = WEIR_MAX(WEIR_MIN(left, WEIR_DAYS(1)), 0);
    struct timespec limit = {timeout / 1000, timeout % 1000 * 1000000};
    int number = sigtimedwait(&s->awaited, NULL, &limit);
    return WEIR_MAX(number, 0);
}

static weir_status start_worker(supervisor *s, pid_t *worker, weir_error *err) {
    memset(s->worker.attempt, 0, sizeof *s->worker.attempt);
    pid_t parent = getpid();
    fflush(NULL);
    *worker = fork();
    if (*worker < 0) return weir_fail_errno(err, errno, "cannot start a worker process");
    if (*worker > 0) return WEIR_OK;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(WEIR_EXIT_FAILED);
    weir_worker_main(&s->worker);
}

static void pass_on_stop(supervisor *s, pid_t worker, int number) {
    if (!s->is_stopping) {
        s->is_stopping = true;
        s->stop_time = steady_now();
        if (!s->config->quiet) weir_console_say("stopping; a second Ctrl-C or SIGTERM cancels");
        kill(worker, SIGTERM);
    } else if (number != SIGHUP && steady_now() - s->stop_time > ECHO_MS) {
        s->is_cancelled = true;
        kill(worker, SIGKILL);
    }
}

static uint64_t nanoseconds_of(struct timeval time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

static int await_worker(supervisor *s, pid_t worker) {
    int wait_status = 0;
    struct rusage usage = {0};
    weir_time kill_time = WEIR_TIME_MAX;
    while (wait4(worker, &wait_status, WNOHANG, &usage) == 0) {
        int number = await_signal(s, kill_time);
        if (number == WEIR_CANCEL_SIGNAL) {
            if (!s->is_cancelled) kill_time = steady_now() + CANCEL_GRACE_MS;
            s->is_cancelled = true;
        } else if (number != 0 && number != SIGCHLD) {
            pass_on_stop(s, worker, number);
        } else if (steady_now() >= kill_time) {
            kill(worker, SIGKILL);
            kill_time = WEIR_TIME_MAX;
        }
    }
    s->totals.peak_memory_bytes = WEIR_MAX(s->totals.peak_memory_bytes, (uint64_t)usage.ru_maxrss * 1024);
    s->totals.cpu_ns += nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
    return wait_status;
}

static weir_status run_attempt(supervisor *s, weir_error *err) {
    weir_attempt *attempt = s->worker.attempt;
    pid_t worker;
    if (start_worker(s, &worker, err) != WEIR_OK) return err->status;
    int wait_status = await_worker(s, worker);
    weir_console_progress("");
    if (attempt->has_started) {
        s->can_restart = attempt->stats.restartable;
        s->config->run.fresh = false; /* A second time, it would throw away this run's own work. */
    }
    /* They were given for what the user knew of, not for anything later. */
    if (attempt->stats.checkpoints > 0)
        s->config->run.io.accept_lost_output = s->config->run.io.accept_format_change = false;
    if (!s->is_cancelled || attempt->has_outcome) return weir_judge_attempt(attempt, wait_status, &s->crashes, err);
    attempt->ending = WEIR_ENDING_CANCELLED;
    return WEIR_OK;
}

static bool is_output_closed(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0;
}

static bool plan_restart(supervisor *s, weir_error *err, weir_duration *delay) {
    if (weir_exit_status(err->status) != WEIR_EXIT_FAILED || s->is_stopping || s->is_cancelled || is_output_closed())
        return false;
    if (!s->can_restart) {
        if (s->worker.attempt->has_started && !s->worker.attempt->has_outcome)
            weir_fail(err, err->status, "%s; it is not restarted, as that needs %s", err->message,
                      s->config->run.checkpoint_dir == NULL ? "--checkpoint-dir" : "input that can be read again");
        return false;
    }
    double chance = (double)arc4random() / UINT32_MAX * 2 - 1;
    if (weir_restart_after_failure(&s->config->restart, &s->restarts, steady_now(), chance, delay)) return true;
    weir_fail(err, err->status, "%s; the restart strategy allows no further restart", err->message);
    return false;
}

static bool sleep_unless_stopped(const supervisor *s, weir_duration delay) {
    weir_time deadline = weir_time_add(steady_now(), delay);
    do {
        int number = await_signal(s, deadline);
        if (number != 0 && number != SIGCHLD) return false;
    } while (steady_now() < deadline);
    return true;
}

/* Answers requests meanwhile. False if the job was stopped or cancelled. */
static bool wait_to_restart(supervisor *s, weir_duration delay) {
    weir_controlled_job job;
    weir_controlled_job_init(&job, &s->worker.facts, WEIR_JOB_RESTARTING);
    weir_server *server;
    weir_error err;
    if (weir_server_new(&s->worker.listeners, &job, &server, &err) != WEIR_OK) weir_console_say("%s", err.message);
    bool goes_on = sleep_unless_stopped(s, delay);
    weir_server_free(server);
    weir_controlled_job_destroy(&job);
    if (!goes_on) s->worker.attempt->ending = WEIR_ENDING_CANCELLED;
    return goes_on;
}

static weir_status run_until_over(supervisor *s, weir_error *err) {
    while (run_attempt(s, err) != WEIR_OK) {
        weir_duration delay;
        if (!plan_restart(s, err, &delay)) return err->status;
        weir_console_say("%s; restarting in %s", err->message, weir_duration_text(delay).text);
        if (!wait_to_restart(s, delay)) break;
        s->worker.facts.restarts = ++s->totals.restarts;
    }
    return WEIR_OK;
}

static int supervise(supervisor *s) {
    const weir_run_config *config = s->config;
    take_over_signals(s);
    s->worker.facts.supervisor = getpid();
    s->worker.shows_progress = weir_progress_fits(config) && !config->logs_json;
    if (s->worker.shows_progress) weir_console_expect_progress();
    if (config->run.checkpoints_in_memory)
        weir_console_say("checkpoints are in memory, for development: they commit output, but survive no crash, "
                         "restart or exit; --checkpoint-dir keeps them");
    weir_error err;
    int exit_status = run_until_over(s, &err) == WEIR_OK ? WEIR_EXIT_OK : weir_console_fail(&err);
    if (exit_status == WEIR_EXIT_OK && !config->quiet)
        weir_show_summary(config->run.job->name, s->worker.attempt, &s->totals);
    if (config->report == NULL ||
        weir_write_report(config->report, &s->worker.attempt->stats, &s->totals, exit_status, &err) == WEIR_OK)
        return exit_status;
    int report_status = weir_console_fail(&err);
    return WEIR_MAX(exit_status, report_status);
}

static weir_status open_control(supervisor *s, weir_error *err) {
    const weir_run_config *config = s->config;
    weir_listeners *listeners = &s->worker.listeners;
    weir_clock clock = weir_system_clock();
    s->worker.facts = (weir_job_facts){
        .id = weir_token_new(),
        .name = config->run.job->name,
        .start_time = weir_clock_now(&clock),
        .parallelism = config->run.parallelism,
        .savepoint_dir = config->savepoint_dir,
        .settings = config->run.io.settings,
    };
    if (weir_listeners_open(listeners, s->worker.facts.id.text, config->listen, config->token_file, err) != WEIR_OK)
        return err->status;
    if (config->listen != NULL)
        weir_console_say("job %s listens on http://%s:%u", s->worker.facts.id.text, listeners->host, listeners->port);
    return WEIR_OK;
}

static weir_status detach(supervisor *s, weir_detachment *detachment, weir_error *err) {
    weir_path beside_socket = weir_path_of("%s/%s.log", s->worker.listeners.directory.text, s->worker.facts.id.text);
    weir_status status =
        weir_detach(s->config->log_file != NULL ? s->config->log_file : beside_socket.text, detachment, err);
    s->worker.ready_fd = detachment->ready_fd;
    return status;
}

int weir_supervise(weir_run_config *config) {
    config->run.logger = weir_console_logger();
    struct {
        weir_attempt attempt;
        weir_history history;
    } *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    weir_error err;
    if (shared == MAP_FAILED) return weir_console_finish(weir_out_of_memory(&err), &err);
    supervisor s = {
        .config = config,
        .worker = {.config = config, .attempt = &shared->attempt, .history = &shared->history, .ready_fd = -1}};
    weir_detachment detachment = {0};
    weir_status status = open_control(&s, &err);
    if (status == WEIR_OK && config->run.detached) status = detach(&s, &detachment, &err);
    int exit_status;
    if (detachment.child > 0) {
        exit_status = weir_detachment_await(&detachment, s.worker.facts.id.text);
    } else {
        exit_status = status == WEIR_OK ? supervise(&s) : weir_console_fail(&err);
        weir_listeners_close(&s.worker.listeners);
    }
    free(s.restarts.recent.items);
    munmap(shared, sizeof *shared);
    return exit_status;
}
