/* GET /metrics and GET /health. docs/monitoring.md lists the same metrics. */
#include <stdio.h>

#include "control/monitor/exposition.h"
#include "control/routes.h"

enum { KEYS_SHOWN = 3, UNHEALTHY_STUCK_US = 30000000 };

typedef struct scrape {
    weir_exposition to;
    const weir_run_report *report;
    const weir_job *job;
    weir_node_label *names; /* By node. */
} scrape;

/* Declares `node`, its `reading` and its `name`. */
#define EACH_NODE(self) \
    for (uint32_t index = 0; index < (self)->job->node_count; index++) \
        for (const weir_node *node = (self)->job->nodes[index]; node != NULL; node = NULL) \
            for (const weir_reading *reading = &(self)->report->pipeline.operators[index]; reading; reading = NULL) \
                for (const char *name = (self)->names[index].text; name != NULL; name = NULL)

static void single(weir_exposition *to, const char *name, double value, const char *help) {
    weir_expose_family(to, name, help);
    weir_expose(to, NULL, value);
}

static double field_of(const void *figures, size_t offset) {
    return (double)*(const uint64_t *)((const uint8_t *)figures + offset);
}

/* Operators */

static bool is_any(WEIR_UNUSED const weir_plan *plan, WEIR_UNUSED const weir_node *node) {
    return true;
}

static bool heads_stage(const weir_plan *plan, const weir_node *node) {
    return node->kind == WEIR_NODE_SOURCE || plan->stages[node->stage].head == node;
}

static bool has_keys(WEIR_UNUSED const weir_plan *plan, const weir_node *node) {
    return weir_node_has_keyed_state(node);
}

static const struct operator_figure {
    const char *name;
    size_t offset;
    double unit;
    bool (*applies)(const weir_plan *plan, const weir_node *node);
    const char *help;
} operator_figures[] = {
#define AT(field) offsetof(weir_reading, field)
    {"records_in_total", AT(records_in), 1, is_any, "Records that reached the operator, or that a source read."},
    {"records_out_total", AT(records_out), 1, is_any, "Records that the operator emitted."},
    {"records_rejected_total", AT(rejected), 1, is_any, "Records and timers that failed in the operator."},
    {"busy_seconds_total", AT(busy_us), 1e6, heads_stage, "Workers' time in the operator and those fused to it."},
    {"backpressured_seconds_total", AT(backpressured_us), 1e6, heads_stage,
     "Workers' time in which input was waiting, and later operators kept this one from it."},
    {"operator_keys", AT(state.keys), 1, has_keys, "Keys that have any state or timer."},
    {"operator_keys_created_total", AT(state.keys_created), 1, has_keys, "Times that a key with no state got some."},
    {"operator_state_bytes", AT(state.bytes), 1, has_keys, "The size of all keys, states and timers, as encoded."},
#undef AT
};

static void expose_operators(scrape *self) {
    for (size_t i = 0; i < WEIR_LENGTH(operator_figures); i++) {
        const struct operator_figure *figure = &operator_figures[i];
        weir_expose_family(&self->to, figure->name, figure->help);
        EACH_NODE(self) {
            if (figure->applies(self->report->plan, node))
                weir_expose(&self->to, WEIR_LABELS("operator", name), field_of(reading, figure->offset) / figure->unit);
        }
    }
}

static void expose_state_figure(scrape *self, size_t offset) {
    bool is_keys = offset == offsetof(weir_holdings, keys), is_expired = offset == offsetof(weir_holdings, expired);
    EACH_NODE(self) {
        for (uint32_t i = 0; i < node->info.state_count; i++) {
            const weir_state_info *state = &node->info.states[i];
            const weir_holdings *held = &reading->state.states[i];
            if (state->retired || (is_keys && !weir_state_is_keyed(state->kind)) || (is_expired && state->ttl == 0))
                continue;
            const char *estimated = (is_keys ? held->keys_estimated : held->size_estimated) ? "true" : "false";
            weir_expose(&self->to,
                        WEIR_LABELS("operator", name, "state", state->name, is_expired ? NULL : "estimated", estimated),
                        field_of(held, offset));
        }
    }
}

static void expose_states(scrape *self) {
    weir_expose_family(&self->to, "state_keys", "Keys that have this state.");
    expose_state_figure(self, offsetof(weir_holdings, keys));
    weir_expose_family(&self->to, "state_entries", "Values, list elements or map entries.");
    expose_state_figure(self, offsetof(weir_holdings, entries));
    weir_expose_family(&self->to, "state_bytes", "The size of the state as encoded, without its keys.");
    expose_state_figure(self, offsetof(weir_holdings, bytes));
    weir_expose_family(&self->to, "state_expired_entries_total", "Entries that the state's TTL removed.");
    expose_state_figure(self, offsetof(weir_holdings, expired));
    weir_expose_family(&self->to, "timers", "Timers that are set.");
    EACH_NODE(self) {
        const weir_holdings *timers = reading->state.timers;
        if (node->info.event_timers)
            weir_expose(&self->to, WEIR_LABELS("operator", name, "clock", "event"),
                        (double)timers[WEIR_EVENT_TIME].entries);
        if (node->info.processing_timers)
            weir_expose(&self->to, WEIR_LABELS("operator", name, "clock", "processing"),
                        (double)timers[WEIR_PROCESSING_TIME].entries);
    }
}

/* Each key makes a series, so only those that stand out are named. The rank tells apart keys that were cut short. */
static void expose_top(scrape *self, const char *name, const weir_top_key *keys, double least, double unit) {
    for (int i = 0; i < KEYS_SHOWN && keys[i].amount > least; i++)
        weir_expose(&self->to,
                    WEIR_LABELS("operator", name, "rank", (char[]){(char)('1' + i), 0}, "key", keys[i].key.text),
                    keys[i].amount / unit);
}

static void expose_keys(scrape *self) {
    weir_expose_family(&self->to, "hot_key_ratio", "A key's share of the operator's recent records, if over 2%.");
    EACH_NODE(self) {
        expose_top(self, name, reading->hottest, reading->recent_records / 50, reading->recent_records);
    }
    weir_expose_family(&self->to, "large_key_bytes", "The size of a key's state, if over a kibibyte.");
    EACH_NODE(self) {
        expose_top(self, name, reading->largest, 1024, 1);
    }
    weir_expose_family(&self->to, "busiest_worker_ratio", "The largest share of recent records that one worker got.");
    EACH_NODE(self) {
        if (reading->recent_records > 0)
            weir_expose(&self->to, WEIR_LABELS("operator", name), reading->busiest_records / reading->recent_records);
    }
}

static bool is_moment(weir_time time) {
    return time != WEIR_TIME_MIN && time != WEIR_TIME_MAX;
}

static void expose_time(scrape *self) {
    const weir_run_report *report = self->report;
    weir_expose_family(&self->to, "watermark_timestamp_seconds", "The operator's watermark.");
    EACH_NODE(self) {
        if (is_moment(reading->watermark) && heads_stage(report->plan, node))
            weir_expose(&self->to, WEIR_LABELS("operator", name), (double)reading->watermark / 1e3);
    }
    weir_expose_family(&self->to, "source_lag_seconds", "How far the latest timestamp read is behind the clock.");
    for (uint32_t i = 0; i < self->job->source_count; i++)
        if (is_moment(report->pipeline.sources[i].highest))
            weir_expose(&self->to, WEIR_LABELS("operator", self->names[self->job->sources[i]->index].text),
                        ((double)report->time - (double)report->pipeline.sources[i].highest) / 1e3);
    weir_expose_family(&self->to, "source_pending_records", "Records that wait to be read, such as Kafka's lag.");
    EACH_NODE(self) {
        if (reading->tells_pending) weir_expose(&self->to, WEIR_LABELS("operator", name), (double)reading->pending);
    }
    weir_expose_family(&self->to, weir_latency_metric.name, weir_latency_metric.help);
    weir_expose_meter(&self->to, NULL, &report->pipeline.latency);
}

/* The job's own */

/* A counter's family has an ending of its own, so it may share its name with another kind. */
static const weir_meter *meter_like(const weir_reading *reading, const weir_metric *metric) {
    for (const weir_meter *meter = reading->meters.items; meter < reading->meters.items + reading->meters.count;
         meter++)
        if (strcmp(meter->metric->name, metric->name) == 0 &&
            (meter->metric->kind == WEIR_METRIC_COUNTER) == (metric->kind == WEIR_METRIC_COUNTER))
            return meter;
    return NULL;
}

/* The first operator that has a metric writes its whole family. */
static void expose_own_family(scrape *self, const weir_metric *metric, uint32_t first) {
    char family[128];
    snprintf(family, sizeof family, "job_%s%s", metric->name, metric->kind == WEIR_METRIC_COUNTER ? "_total" : "");
    weir_expose_family(&self->to, family, metric->help != NULL ? metric->help : metric->name);
    EACH_NODE(self) {
        const weir_meter *meter = meter_like(reading, metric);
        if (meter != NULL && index < first) return;
        if (meter != NULL && meter->metric->kind == metric->kind)
            weir_expose_meter(&self->to, WEIR_LABELS("operator", name), meter);
    }
}

static void expose_own(scrape *self) {
    EACH_NODE(self) {
        for (size_t i = 0; i < reading->meters.count; i++)
            expose_own_family(self, reading->meters.items[i].metric, index);
    }
}

/* The run */

static void expose_checkpoints(weir_exposition *to, const weir_run_report *report) {
    const weir_checkpoint_stats *stats = &report->checkpoints;
    if (report->checkpoint_interval == 0) return;
    single(to, "checkpoints_completed_total", (double)stats->completed, "Checkpoints that completed.");
    single(to, "checkpoints_failed_total", (double)stats->failed, "Checkpoints that failed.");
    single(to, "checkpoint_written_bytes_total", (double)stats->total_bytes, "What completed checkpoints wrote.");
    single(to, "checkpoint_interval_seconds", (double)report->checkpoint_interval / 1e3, "As configured.");
    single(to, "checkpoint_age_seconds", (double)(report->time - report->recovery_time) / 1e3,
           "Since the last checkpoint completed, or else since the job started or restarted.");
    if (stats->completed == 0) return;
    single(to, "checkpoint_id", (double)stats->last_id, "The number of the last checkpoint.");
    single(to, "checkpoint_duration_seconds", (double)stats->last_duration / 1e3, "How long the last one took.");
    single(to, "checkpoint_size_bytes", (double)stats->last_bytes, "What the last one wrote.");
}

static void expose_rocksdb(weir_exposition *to, const weir_disk_stats *disk) {
    single(to, "rocksdb_disk_bytes", (double)disk->bytes, "The size of RocksDB's files.");
    single(to, "rocksdb_written_bytes_total", (double)disk->written_bytes, "Files of changed rows that were added.");
    single(to, "rocksdb_compacted_bytes_total", (double)disk->compacted_bytes, "What compaction wrote.");
    single(to, "rocksdb_lookups_total", (double)disk->lookups, "Rows that were not in memory, and were looked up.");
    single(to, "rocksdb_cache_hits_total", (double)disk->cache_hits, "Blocks that the block cache had.");
    single(to, "rocksdb_cache_misses_total", (double)disk->cache_misses, "Blocks that had to be read.");
    single(to, "rocksdb_stall_seconds_total", (double)disk->stalled_us / 1e6, "Workers' time waiting for compaction.");
}

static void expose_volumes(weir_exposition *to, const weir_run_report *report, size_t offset) {
    if (report->state_volume.total_bytes != 0)
        weir_expose(to, WEIR_LABELS("use", "state"), field_of(&report->state_volume, offset));
    if (report->checkpoint_volume.total_bytes != 0)
        weir_expose(to, WEIR_LABELS("use", "checkpoints"), field_of(&report->checkpoint_volume, offset));
}

static int64_t longest_unanswered_us(const weir_run_report *report) {
    int64_t longest = 0;
    for (uint32_t i = 0; i < report->plan->parallelism; i++)
        longest = WEIR_MAX(longest, report->pipeline.unanswered_us[i]);
    return longest;
}

static void expose_resources(weir_exposition *to, const weir_run_report *report) {
    single(to, "memory_resident_bytes", (double)report->resident_bytes, "The memory of the job's process.");
    single(to, "memory_limit_bytes", (double)report->memory_limit, "The budget of --memory, or its default.");
    single(to, "memory_state_bytes", (double)report->pipeline.store_bytes, "Memory that holds rows of state.");
    single(to, "worker_stuck_seconds", (double)longest_unanswered_us(report) / 1e6,
           "How long a worker has been too busy with one batch to give its figures.");
    weir_expose_family(to, "disk_free_bytes", "Room on the file system of RocksDB, or of the checkpoints.");
    expose_volumes(to, report, offsetof(weir_volume, free_bytes));
    weir_expose_family(to, "disk_size_bytes", "The size of that file system.");
    expose_volumes(to, report, offsetof(weir_volume, total_bytes));
    if (report->on_disk) expose_rocksdb(to, &report->pipeline.disk);
}

static void expose_run(weir_buf *out, const weir_run_report *report, const weir_findings *findings) {
    const weir_job *job = report->plan->job;
    scrape self = {{.out = out}, report, job, calloc(job->node_count, sizeof *self.names)};
    out->failed |= self.names == NULL;
    if (self.names == NULL) return;
    for (uint32_t i = 0; i < job->node_count; i++) self.names[i] = weir_label_of(job, job->nodes[i]);
    expose_operators(&self);
    expose_states(&self);
    expose_keys(&self);
    expose_time(&self);
    expose_checkpoints(&self.to, report);
    expose_resources(&self.to, report);
    weir_expose_family(&self.to, "finding", "1 while the job's log and dashboard report this problem.");
    for (size_t i = 0; i < findings->current.count; i++) {
        const weir_finding *finding = &findings->current.items[i];
        const char *name = finding->node != NULL ? self.names[finding->node->index].text : "";
        weir_expose(&self.to, WEIR_LABELS("kind", weir_finding_name(finding->kind), "operator", name), 1);
    }
    expose_own(&self);
    free(self.names);
}

void weir_answer_metrics(const weir_api_request *request, weir_api_response *response) {
    const weir_job_facts *facts = &request->job->facts;
    weir_monitor *monitor = &request->job->monitor;
    const weir_run_report *report = weir_monitor_hold(monitor, true);
    weir_exposition to = {.out = &response->body};
    response->content_type = "text/plain; version=0.0.4; charset=utf-8";
    weir_expose_family(&to, "info", "The job's name and id.");
    weir_expose(&to, WEIR_LABELS("name", facts->name, "id", facts->id.text), 1);
    single(&to, "running", report != NULL, "1 while the job runs, and 0 while it starts, restarts or ends.");
    single(&to, "start_time_seconds", (double)facts->start_time / 1e3, "When the command was started.");
    single(&to, "restarts_total", facts->restarts, "Times that the job was restarted after a failure.");
    single(&to, "workers", facts->parallelism, "The parallelism.");
    if (report != NULL) expose_run(&response->body, report, &monitor->findings);
    weir_monitor_release(monitor);
}

void weir_answer_health(const weir_api_request *request, weir_api_response *response) {
    const weir_run_report *report = weir_monitor_hold(&request->job->monitor, false);
    const char *status = report == NULL                                               ? "not running"
                         : longest_unanswered_us(report) >= UNHEALTHY_STUCK_US        ? "stuck"
                         : report->checkpoints.failing >= WEIR_FAILURES_WORTH_TELLING ? "checkpoints failing"
                                                                                      : NULL;
    weir_monitor_release(&request->job->monitor);
    response->code = status == NULL ? 200 : 503;
    weir_buf_printf(&response->body, "{\"status\":\"%s\"}", status == NULL ? "ok" : status);
}
