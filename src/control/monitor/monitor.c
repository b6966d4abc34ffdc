#include "control/monitor/monitor.h"

#include "base/clock.h"

enum { TICK_NS = 1000000000, TICK_PATIENCE_MS = 20, REQUEST_PATIENCE_MS = 200, REPEAT_MS = 3600000 };

static double advance(uint64_t *base, uint64_t count, double seconds) {
    double rate = (double)(count - *base) / seconds;
    *base = count;
    return rate;
}

static void update_rates(weir_monitor *monitor) {
    const weir_run_report *report = &monitor->report;
    double seconds = (double)WEIR_MAX(report->running_ms - monitor->ticked_ms, 1) / 1e3;
    double all_us = 1e6 * report->plan->parallelism;
    monitor->ticked_ms = report->running_ms;
    for (uint32_t i = 0; i < report->plan->job->node_count; i++) {
        const weir_reading *reading = &report->pipeline.operators[i];
        weir_rates *rates = &monitor->rates[i];
        rates->records_in = advance(&rates->bases[0], reading->records_in, seconds);
        rates->records_out = advance(&rates->bases[1], reading->records_out, seconds);
        rates->busy = advance(&rates->bases[2], reading->busy_us, seconds) / all_us;
        rates->backpressured = advance(&rates->bases[3], reading->backpressured_us, seconds) / all_us;
    }
}

/* Without the lock, since the log may block. Only this thread changes findings. */
static void log_findings(weir_monitor *monitor) {
    for (size_t i = 0; i < monitor->findings.current.count; i++) {
        const weir_finding *finding = &monitor->findings.current.items[i];
        int64_t *quiet_until_ms =
            &monitor->quiet_until_ms[finding->node != NULL ? finding->node->index : 0][finding->kind];
        if (monitor->ticked_ms < *quiet_until_ms) continue;
        *quiet_until_ms = monitor->ticked_ms + REPEAT_MS;
        weir_say(&monitor->logger, "warning: %s", finding->text);
    }
}

static void observe(weir_monitor *monitor, weir_duration patience) {
    if (!weir_run_report_take(monitor->run, patience, &monitor->report)) return;
    update_rates(monitor);
    weir_history_add(monitor->history, &monitor->report, monitor->attempt);
    weir_findings_update(&monitor->findings, &monitor->report, monitor->history);
}

void weir_monitor_attach(weir_monitor *monitor, weir_run *run, weir_history *history, uint32_t attempt,
                         weir_logger logger) {
    pthread_mutex_lock(&monitor->lock);
    monitor->run = run;
    monitor->history = history;
    monitor->attempt = attempt;
    monitor->logger = logger;
    monitor->due_ns = weir_monotonic_ns() + TICK_NS;
    observe(monitor, 0);
    pthread_mutex_unlock(&monitor->lock);
}

void weir_monitor_tick(weir_monitor *monitor) {
    int64_t now_ns = weir_monotonic_ns();
    if (!WEIR_MEASURES || now_ns < monitor->due_ns) return;
    monitor->due_ns = WEIR_MAX(monitor->due_ns + TICK_NS, now_ns + TICK_NS / 2);
    pthread_mutex_lock(&monitor->lock);
    observe(monitor, TICK_PATIENCE_MS);
    pthread_mutex_unlock(&monitor->lock);
    log_findings(monitor);
}

void weir_monitor_detach(weir_monitor *monitor) {
    pthread_mutex_lock(&monitor->lock);
    monitor->run = NULL;
    weir_run_report_destroy(&monitor->report);
    free(monitor->findings.current.items);
    monitor->findings = (weir_findings){0};
    pthread_mutex_unlock(&monitor->lock);
}

const weir_run_report *weir_monitor_hold(weir_monitor *monitor, bool fresh) {
    pthread_mutex_lock(&monitor->lock);
    if (fresh && monitor->run != NULL) weir_run_report_take(monitor->run, REQUEST_PATIENCE_MS, &monitor->report);
    return monitor->report.plan != NULL ? &monitor->report : NULL;
}

void weir_monitor_release(weir_monitor *monitor) {
    pthread_mutex_unlock(&monitor->lock);
}
