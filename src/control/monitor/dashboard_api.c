/* GET /dashboard: all that the page in web/ shows. */
#include <inttypes.h>

#include "base/bytes.h"
#include "control/figures.h"
#include "control/routes.h"
#include "record/type.h"

/* Starts a member or an element. */
static void put_comma(weir_buf *out) {
    if (out->size != 0 && strchr("[{", out->data[out->size - 1]) == NULL) weir_put_u8(out, ',');
}

/* `name` is NULL for an element. */
static void put_start(weir_buf *out, const char *name, const char *bracket) {
    put_comma(out);
    if (name != NULL) weir_buf_printf(out, "\"%s\":", name);
    weir_buf_printf(out, "%s", bracket);
}

static void put_number(weir_buf *out, const char *name, double value) {
    put_start(out, name, "");
    weir_buf_printf(out, "%.15g", value);
}

static void put_text(weir_buf *out, const char *name, const char *text) {
    put_start(out, name, "");
    weir_json_text(text, out);
}

static void put_flag(weir_buf *out, const char *name, bool value) {
    put_start(out, name, value ? "true" : "false");
}

static void put_keys(weir_buf *out, const char *name, const weir_top_key *keys, double unit) {
    put_start(out, name, "[");
    for (size_t i = 0; i < WEIR_TOP_KEYS && keys[i].amount > 0; i++) {
        put_start(out, NULL, "{");
        put_text(out, "key", keys[i].key.text);
        put_number(out, "amount", keys[i].amount / unit);
        put_number(out, "entries", (double)keys[i].entries);
        weir_put_u8(out, '}');
    }
    weir_put_u8(out, ']');
}

static void put_holdings(weir_buf *out, const char *name, const weir_holdings *held, bool is_keyed, weir_duration ttl) {
    put_start(out, NULL, "{");
    put_text(out, "name", name);
    if (is_keyed) put_number(out, "keys", (double)held->keys);
    put_number(out, "entries", (double)held->entries);
    put_number(out, "bytes", (double)held->bytes);
    if (ttl != 0) put_number(out, "ttl", (double)ttl);
    if (ttl != 0) put_number(out, "expired", (double)held->expired);
    put_flag(out, "keys_estimated", held->keys_estimated);
    put_flag(out, "size_estimated", held->size_estimated);
    weir_put_u8(out, '}');
}

static void put_states(weir_buf *out, const weir_operator_info *info, const weir_stock_result *held) {
    put_number(out, "keys", (double)held->keys);
    put_number(out, "bytes", (double)held->bytes);
    put_start(out, "states", "[");
    for (uint32_t i = 0; i < info->state_count; i++) {
        const weir_state_info *state = &info->states[i];
        if (!state->retired)
            put_holdings(out, state->name, &held->states[i], weir_state_is_keyed(state->kind), state->ttl);
    }
    if (info->event_timers) put_holdings(out, "event-time timers", &held->timers[WEIR_EVENT_TIME], false, 0);
    if (info->processing_timers)
        put_holdings(out, "processing-time timers", &held->timers[WEIR_PROCESSING_TIME], false, 0);
    weir_put_u8(out, ']');
}

static void put_operator(weir_buf *out, const weir_monitor *monitor, const weir_node *node) {
    static const char *const kinds[] = {"source", "operator", "sink", "sink"};
    static const char *const routes[] = {"", "by key", "broadcast", "rebalance", ""};
    const weir_plan *plan = monitor->report.plan;
    const weir_reading *reading = &monitor->report.pipeline.operators[node->index];
    const weir_rates *rates = &monitor->rates[node->index];
    put_start(out, NULL, "{");
    put_text(out, "name", weir_label_of(plan->job, node).text);
    put_text(out, "kind", kinds[node->kind]);
    put_start(out, "inputs", "[");
    for (const weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in) {
        if (edge->from.node == NULL) continue;
        put_start(out, NULL, "{");
        put_number(out, "from", edge->from.node->index);
        put_text(out, "route", routes[edge->route]);
        weir_put_u8(out, '}');
    }
    weir_put_u8(out, ']');
    put_number(out, "in_per_second", rates->records_in);
    put_number(out, "out_per_second", rates->records_out);
    put_number(out, "rejected", (double)reading->rejected);
    if (node->kind == WEIR_NODE_SOURCE || plan->stages[node->stage].head == node) {
        put_number(out, "busy", WEIR_MIN(rates->busy, 1.0));
        put_number(out, "backpressured", WEIR_MIN(rates->backpressured, 1.0));
        if (reading->watermark != WEIR_TIME_MIN && reading->watermark != WEIR_TIME_MAX)
            put_number(out, "watermark", (double)reading->watermark);
    }
    if (reading->tells_pending) put_number(out, "pending", (double)reading->pending);
    put_states(out, &node->info, &reading->state);
    if (node->key != NULL) {
        put_start(out, "key_fields", "[");
        for (size_t i = 0; i < node->key->type->field_count; i++) put_text(out, NULL, node->key->type->fields[i].name);
        weir_put_u8(out, ']');
        put_flag(out, "key_is_text", node->key->type->kind == WEIR_KIND_STRING);
        put_flag(out, "has_keyed_state", weir_node_has_keyed_state(node));
        put_keys(out, "hottest", reading->hottest, reading->recent_records);
        put_keys(out, "largest", reading->largest, 1);
    }
    weir_put_u8(out, '}');
}

static void put_snapshots(weir_buf *out, const weir_checkpoint_stats *stats) {
    put_start(out, "snapshots", "[");
    for (uint64_t back = 1; back <= WEIR_MIN(stats->noted, (uint64_t)WEIR_SNAPSHOTS_NOTED); back++) {
        const weir_snapshot_note *note = &stats->notes[(stats->noted - back) % WEIR_SNAPSHOTS_NOTED];
        put_start(out, NULL, "{");
        put_number(out, "id", (double)note->id);
        put_number(out, "time", (double)note->time);
        put_number(out, "duration", (double)note->duration);
        put_number(out, "bytes", (double)note->bytes);
        put_flag(out, "is_savepoint", note->is_savepoint);
        put_flag(out, "failed", note->failed);
        weir_put_u8(out, '}');
    }
    weir_put_u8(out, ']');
}

/* A row is the time, records a second, resident bytes, and then the keys and bytes of each tracked operator. */
static void put_point(weir_buf *out, const weir_point *point, const weir_point *before, size_t traces) {
    bool has_rate = before != NULL && before->attempt == point->attempt;
    put_start(out, NULL, "[");
    put_number(out, NULL, (double)point->time);
    if (has_rate)
        put_number(out, NULL,
                   (double)weir_per_second(point->records_read - before->records_read,
                                           (uint64_t)(point->running_ms - before->running_ms) * 1000000));
    else
        put_start(out, NULL, "null");
    put_number(out, NULL, (double)point->resident_bytes);
    for (size_t i = 0; i < traces; i++)
        weir_buf_printf(out, ",%" PRIu64 ",%" PRIu64, point->traces[i].keys, point->traces[i].bytes);
    weir_put_u8(out, ']');
}

static void put_history(weir_buf *out, const weir_monitor *monitor, weir_duration span) {
    const weir_node *nodes[WEIR_TRACKED_MAX];
    size_t traces = weir_tracked_nodes(monitor->report.plan->job, nodes);
    put_start(out, "tracked", "[");
    for (size_t i = 0; i < traces; i++) put_number(out, NULL, nodes[i]->index);
    weir_put_u8(out, ']');
    put_start(out, "history", "[");
    const weir_ring *ring = weir_history_covering(monitor->history, span);
    const weir_point *before = NULL;
    for (size_t back = weir_ring_count(ring); back-- > 0;) {
        const weir_point *point = weir_ring_back(ring, back);
        if (point->time >= monitor->report.time - span) put_point(out, point, before, traces);
        before = point;
    }
    weir_put_u8(out, ']');
}

static void put_run(weir_buf *out, const weir_monitor *monitor, weir_duration span) {
    const weir_run_report *report = &monitor->report;
    const weir_job *job = report->plan->job;
    put_number(out, "now", (double)report->time);
    put_text(out, "backend", report->on_disk ? "RocksDB" : "heap");
    put_number(out, "resident_bytes", (double)report->resident_bytes);
    put_number(out, "memory_limit", (double)report->memory_limit);
    if (report->on_disk) put_number(out, "disk_bytes", (double)report->pipeline.disk.bytes);
    put_number(out, "checkpoint_interval", (double)report->checkpoint_interval);
    put_number(out, "checkpoints_failed", (double)report->checkpoints.failed);
    if (report->checkpoints.completed != 0) put_number(out, "checkpoint_time", (double)report->checkpoints.last_time);
    put_start(out, "findings", "[");
    for (size_t i = 0; i < monitor->findings.current.count; i++) {
        put_start(out, NULL, "{");
        put_text(out, "kind", weir_finding_name(monitor->findings.current.items[i].kind));
        put_text(out, "text", monitor->findings.current.items[i].text);
        weir_put_u8(out, '}');
    }
    weir_put_u8(out, ']');
    put_start(out, "operators", "[");
    for (uint32_t i = 0; i < job->node_count; i++) put_operator(out, monitor, job->nodes[i]);
    weir_put_u8(out, ']');
    put_snapshots(out, &report->checkpoints);
    put_history(out, monitor, span);
}

void weir_answer_dashboard(const weir_api_request *request, weir_api_response *response) {
    const weir_job_facts *facts = &request->job->facts;
    long seconds = strtol(weir_request_parameter(request, "seconds"), NULL, 10);
    weir_buf *out = &response->body;
    put_start(out, NULL, "{");
    put_text(out, "id", facts->id.text);
    put_text(out, "name", facts->name);
    put_number(out, "start_time", (double)facts->start_time);
    put_number(out, "restarts", facts->restarts);
    put_number(out, "workers", facts->parallelism);
    put_text(out, "savepoint_dir", facts->savepoint_dir != NULL ? facts->savepoint_dir : "");
    bool is_running = weir_monitor_hold(&request->job->monitor, false) != NULL;
    put_flag(out, "running", is_running);
    if (is_running)
        put_run(out, &request->job->monitor, seconds > 0 ? WEIR_MIN(seconds, 86400L) * 1000 : WEIR_MINUTES(10));
    weir_monitor_release(&request->job->monitor);
    weir_put_u8(out, '}');
}
