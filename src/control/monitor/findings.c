#include "control/monitor/findings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

enum {
    SETTLING_MS = 5000, /* A job that has just started, or ends soon, is left in peace. */
    STUCK_MS = 10000,
    SHORTEST_GROWTH_MS = 15000,
    LEAST_GROWTH_BYTES = 64 << 10,
    FEWEST_RECORDS = 200,
    FEWEST_KEYS = 10,
    FEWEST_NEW_KEYS = 1000,
    STANDSTILL_MS = 5000,
    LEAST_LEAD_MS = 10000,
};

const char *weir_finding_name(weir_finding_kind kind) {
    static const char *const names[WEIR_FINDING_KINDS] = {
        "stuck_worker", "failing_checkpoints", "unmatched_keys", "growing_state", "new_keys", "hot_key",
        "skew",         "held_watermark"};
    return names[kind];
}

typedef struct inquiry {
    weir_findings *findings;
    const weir_run_report *report;
    const weir_history *history;
    const weir_node *node;
    const weir_reading *reading;
    weir_node_label name;
} inquiry;

static void turn_to(inquiry *at, const weir_node *node) {
    at->node = node;
    at->reading = &at->report->pipeline.operators[node->index];
    at->name = weir_label_of(at->report->plan->job, node);
}

WEIR_PRINTF(3, 4) static void find(const inquiry *at, weir_finding_kind kind, const char *format, ...) {
    weir_finding finding = {.kind = kind, .node = at->node};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.text, sizeof finding.text, format, arguments);
    va_end(arguments);
    (void)weir_vector_push(&at->findings->current, finding);
}

static weir_short_text rough_duration(double milliseconds) {
    static const struct {
        const char *name;
        double size;
    } units[] = {{"years", 365 * 864e5}, {"days", 864e5}, {"hours", 36e5}, {"minutes", 6e4}, {"seconds", 1e3}};
    size_t i = 0;
    while (i + 1 < WEIR_LENGTH(units) && milliseconds < 2 * units[i].size) i++;
    weir_short_text out;
    snprintf(out.text, sizeof out.text, "%.0f %s", WEIR_MAX(milliseconds / units[i].size, 2.0), units[i].name);
    return out;
}

/* The job as a whole */

static void check_job(const inquiry *at) {
    const weir_run_report *report = at->report;
    for (uint32_t i = 0; i < report->plan->parallelism; i++) {
        int64_t stuck_ms = report->pipeline.unanswered_us[i] / 1000;
        if (stuck_ms < STUCK_MS) continue;
        find(at, WEIR_FOUND_STUCK_WORKER,
             "Worker %u has been at one batch for %s, so checkpoints wait and its figures are old. Look for a loop "
             "or a call that blocks in the job's code, or an output that nobody reads.",
             i, rough_duration((double)stuck_ms).text);
        break;
    }
    if (report->checkpoints.failing >= WEIR_FAILURES_WORTH_TELLING)
        find(at, WEIR_FOUND_FAILING_CHECKPOINTS,
             "The last %u checkpoints failed, so no output has been committed for %s. The log gives the cause.",
             report->checkpoints.failing, rough_duration((double)(report->time - report->recovery_time)).text);
}

/* Growth */

/* How long an operator's state is expected to grow before anything leaves it. */
static weir_duration filling_time(const weir_node *node) {
    weir_duration longest = node->info.event_timers || node->info.processing_timers ? WEIR_HOURS(1) : 0;
    for (uint32_t i = 0; i < node->info.state_count; i++) longest = WEIR_MAX(longest, node->info.states[i].ttl);
    return longest;
}

static double per_ms(uint64_t from, uint64_t to, const weir_point *start, const weir_point *end) {
    return ((double)to - (double)from) / (double)WEIR_MAX(end->running_ms - start->running_ms, 1);
}

/* Bytes a millisecond, if the state grew in each third of `span`, is not levelling off, and the input kept its rate. */
static double steady_growth(const weir_history *history, size_t trace, weir_duration span) {
    const weir_point *points[4];
    for (int i = 0; i < 4; i++) points[i] = weir_history_before(history, span * (3 - i) / 3);
    double growth[3], input[3];
    for (int i = 0; i < 3; i++) {
        const weir_trace *from = &points[i]->traces[trace], *to = &points[i + 1]->traces[trace];
        growth[i] = per_ms(from->bytes, to->bytes, points[i], points[i + 1]);
        input[i] = per_ms(from->records_in, to->records_in, points[i], points[i + 1]);
        if (growth[i] <= 0) return 0;
    }
    uint64_t size = points[3]->traces[trace].bytes, grown = size - points[0]->traces[trace].bytes;
    if (grown < LEAST_GROWTH_BYTES || grown < size / 20) return 0;
    bool input_rises = input[2] > 1.25 * input[0];
    bool levels_off = growth[2] < 0.4 * growth[0] || growth[2] * input[0] < 0.75 * growth[0] * input[2];
    return input_rises || levels_off ? 0 : (growth[1] + growth[2]) / 2;
}

static double time_left_ms(const weir_run_report *report, double growth) {
    if (report->on_disk) return (double)report->state_volume.free_bytes / growth;
    /* Rows take more memory than their bytes. Small tables are mostly spare room, which says nothing of later. */
    double bytes = 1;
    for (uint32_t i = 0; i < report->plan->job->node_count; i++)
        bytes += (double)report->pipeline.operators[i].state.bytes;
    double overhead = WEIR_MIN(WEIR_MAX((double)report->pipeline.store_bytes / bytes, 1.0), 4.0);
    return (double)(report->memory_limit - WEIR_MIN(report->resident_bytes, report->memory_limit)) / growth / overhead;
}

static weir_node_label largest_part(const inquiry *at) {
    const weir_stock_result *held = &at->reading->state;
    uint64_t timers = held->timers[0].bytes + held->timers[1].bytes, keys = held->bytes - timers, most = 0;
    weir_node_label name;
    for (uint32_t i = 0; i < at->node->info.state_count; i++) {
        keys -= held->states[i].bytes;
        if (held->states[i].bytes <= most) continue;
        most = held->states[i].bytes;
        snprintf(name.text, sizeof name.text, "'%s'", at->node->info.states[i].name);
    }
    if (most <= WEIR_MAX(keys, timers))
        snprintf(name.text, sizeof name.text, "its %s", keys > timers ? "keys" : "timers");
    return name;
}

static void check_growth(const inquiry *at, size_t trace) {
    const weir_duration spans[] = {WEIR_DAYS(1), WEIR_HOURS(2), WEIR_MINUTES(10), WEIR_MINUTES(1)};
    for (size_t i = 0; i < WEIR_LENGTH(spans); i++) {
        weir_duration span = WEIR_MIN(spans[i], at->report->running_ms - 1000); /* The first second is a start. */
        double growth = span >= SHORTEST_GROWTH_MS ? steady_growth(at->history, trace, span) : 0;
        if (growth == 0) continue;
        double left_ms = time_left_ms(at->report, growth);
        /* A TTL or a timer gets its chance, unless there is no room for that. */
        double filling_ms = 1.5 * (double)filling_time(at->node) - (double)at->report->running_ms;
        if (filling_ms > 0 && left_ms > filling_ms) return;
        find(at, WEIR_FOUND_GROWING_STATE,
             "The state of '%s' has grown for %s while its input has not: it is %s, most of it in %s, and gains %s "
             "an hour. At this rate %s full in about %s. Give it a TTL, or clear it when a key is done%s.",
             at->name.text, rough_duration((double)span).text, weir_size_text(at->reading->state.bytes).text,
             largest_part(at).text, weir_size_text((uint64_t)(growth * 36e5)).text,
             at->report->on_disk ? "the disk is" : "memory is", rough_duration(left_ms).text,
             at->report->on_disk ? "" : "; if it all has to stay, use --state-backend rocksdb");
        return;
    }
}

/* Keys */

static void check_new_keys(const inquiry *at, size_t trace) {
    const weir_trace *then = &weir_history_before(at->history, WEIR_MINUTES(1))->traces[trace];
    const weir_stock_result *now = &at->reading->state;
    uint64_t records = at->reading->records_in - then->records_in, created = now->keys_created - then->keys_created;
    /* Where keys leave as fast as they come, as in deduplication, they are meant to be new. */
    if (created < FEWEST_NEW_KEYS || created * 100 < records * 98 || now->keys < then->keys + created / 2) return;
    find(at, WEIR_FOUND_NEW_KEYS,
         "Nearly every record that reaches '%s' has a new key: %s of the last %s. Is there a timestamp or a unique "
         "id in the key? If keys are meant to be used once, give the state a TTL.",
         at->name.text, weir_count_text(WEIR_MIN(created, records)).text, weir_count_text(records).text);
}

static void check_restored_keys(const inquiry *at) {
    const weir_probe *probe = &at->reading->probe;
    if (!at->report->is_upgraded || at->report->running_ms > WEIR_HOURS(1) || probe->restored_keys < FEWEST_KEYS ||
        probe->new_keys < FEWEST_KEYS || probe->records < FEWEST_RECORDS || probe->matched * 200 > probe->records)
        return;
    find(at, WEIR_FOUND_UNMATCHED_KEYS,
         "The restored keys of '%s' have stopped matching: it got %s back, but only %s of the first %s records since "
         "the upgrade found one. If keys should recur, their state is starting from nothing. Compare the new keys "
         "with `weir state dump` of the snapshot (case, spaces, prefixes), and go back with `weir rewind`.",
         at->name.text, weir_count_text(probe->restored_keys).text, weir_count_text(probe->matched).text,
         weir_count_text(probe->records).text);
}

static void check_balance(const inquiry *at) {
    const weir_reading *reading = at->reading;
    if (reading->recent_records < FEWEST_RECORDS) return;
    double share = reading->hottest[0].amount / reading->recent_records;
    bool is_hot = share >= 0.2 && share * reading->recent_keys >= 4;
    if (is_hot)
        find(at, WEIR_FOUND_HOT_KEY,
             "Key '%s' has %.0f%% of the records of '%s'. One worker handles a key, so more workers will not help "
             "with it. Is it a placeholder for a missing value?",
             reading->hottest[0].key.text, 100 * share, at->name.text);
    uint32_t workers = at->report->plan->parallelism;
    double busiest = reading->busiest_records / reading->recent_records;
    /* Few records are uneven by chance. */
    if (busiest * workers >= (workers == 2 ? 1.5 : 2) && reading->recent_records >= 50.0 * workers)
        find(at, WEIR_FOUND_SKEW, "The load on '%s' is skewed: worker %u gets %.0f%% of its records, not %.0f%%. %s",
             at->name.text, reading->busiest_subtask, 100 * busiest, 100.0 / workers,
             is_hot ? "Its hot key is the likely cause." : "It has too few busy keys for this many workers.");
}

/* Watermarks */

/* The furthest that any input has come which feeds a stage together with this one. */
static weir_time lead_over(const weir_run_report *report, uint32_t source) {
    const weir_plan *plan = report->plan;
    uint64_t partners = 0;
    for (uint32_t i = 0; i < plan->timeline_count; i++)
        if (plan->timelines[i] >> source & 1) partners |= plan->timelines[i];
    weir_time lead = WEIR_TIME_MIN;
    for (uint32_t i = 0; i < plan->job->source_count; i++)
        if (partners >> i & 1) lead = WEIR_MAX(lead, report->pipeline.sources[i].foremost);
    return lead;
}

static void check_watermark(const inquiry *at, uint32_t source) {
    const weir_source_time *time = &at->report->pipeline.sources[source];
    struct weir_standstill *still = &at->findings->sources[source];
    weir_time lead = lead_over(at->report, source);
    bool is_behind = time->counts && weir_time_add(lead, -LEAST_LEAD_MS) > time->watermark;
    if (!is_behind || time->watermark != still->watermark)
        *still = (struct weir_standstill){time->watermark, at->report->running_ms};
    if (at->report->running_ms - still->since_ms < STANDSTILL_MS) return;
    char split[48] = "", place[128] = "which has given no record yet";
    if (time->splits > 1 && !weir_split_is_implicit(time->hindmost_split))
        snprintf(split, sizeof split, "partition %" PRIu64 " of ", time->hindmost_split);
    if (time->watermark != WEIR_TIME_MIN)
        snprintf(place, sizeof place, "which has stood at %s for %s", weir_time_text(time->watermark).text,
                 rough_duration((double)(at->report->running_ms - still->since_ms)).text);
    find(at, WEIR_FOUND_HELD_WATERMARK,
         "The watermark is held back by %sinput '%s', %s, while the rest has reached %s. Windows and timers wait for "
         "it, and their state piles up. If it may be quiet, set .idle_after in its .event_time.",
         split, at->node->endpoint != NULL ? at->node->endpoint : at->name.text, place, weir_time_text(lead).text);
}

void weir_findings_update(weir_findings *findings, const weir_run_report *report, const weir_history *history) {
    const weir_job *job = report->plan->job;
    inquiry at = {.findings = findings, .report = report, .history = history};
    findings->current.count = 0;
    check_job(&at);
    const weir_node *tracked[WEIR_TRACKED_MAX];
    for (size_t i = 0, count = weir_tracked_nodes(job, tracked); i < count; i++) {
        turn_to(&at, tracked[i]);
        check_restored_keys(&at);
        if (report->running_ms < SETTLING_MS) continue;
        check_growth(&at, i);
        check_new_keys(&at, i);
    }
    for (uint32_t i = 0; i < job->node_count && report->running_ms >= SETTLING_MS; i++) {
        turn_to(&at, job->nodes[i]);
        check_balance(&at);
    }
    for (uint32_t i = 0; i < job->source_count; i++) {
        turn_to(&at, job->sources[i]);
        check_watermark(&at, i);
    }
}
