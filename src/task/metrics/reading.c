#include "task/metrics/reading.h"

#include <stdio.h>

#include "state/render.h"

/* About a millisecond's worth in a second. */
enum { STOCK_ROWS_PER_MS = 16, STOCK_ROWS_MAX = 16384 };

static void add_top(weir_top_key *list, const weir_top_key *key) {
    size_t at = WEIR_TOP_KEYS;
    while (at > 0 && list[at - 1].amount < key->amount) at--;
    if (at == WEIR_TOP_KEYS) return;
    memmove(list + at + 1, list + at, (WEIR_TOP_KEYS - 1 - at) * sizeof *list);
    list[at] = *key;
}

static void add_key(const weir_operator *op, weir_top_key *list, const weir_buf *key, double amount, uint64_t entries) {
    if (amount <= list[WEIR_TOP_KEYS - 1].amount || key->failed) return;
    const weir_type *type = op->node->key->type;
    weir_renderer renderer = {.info = &op->node->info};
    weir_buf json = {0};
    weir_error ignored;
    bool is_text = type->kind == WEIR_KIND_STRING;
    if (is_text || weir_render_key(&renderer, type, weir_buf_bytes(key), &json, &ignored) == WEIR_OK) {
        weir_string text = weir_bytes_string(weir_buf_bytes(is_text ? key : &json));
        add_top(list, &(weir_top_key){weir_excerpt_of(text), amount, entries});
    }
    weir_buf_destroy(&json);
    weir_renderer_destroy(&renderer);
}

static void read_keys(const weir_operator *op, weir_reading *out) {
    const weir_watch *watch = op->watch;
    out->probe = watch->probe;
    out->recent_records = out->busiest_records = watch->weight;
    out->busiest_subtask = op->subtask;
    for (size_t i = 0; i < WEIR_HOT_COUNTERS; i++) {
        out->recent_keys += watch->counts[i] > 0;
        /* Among many keys that are all alike, a counter is mostly error, and its key is there by chance. */
        double certain = watch->counts[i] - watch->errors[i];
        if (certain > watch->errors[i] / 4) add_key(op, out->hottest, &watch->keys[i], certain, 0);
    }
    for (const weir_large_key *large = watch->stock.largest; large < watch->stock.largest + WEIR_TOP_KEYS; large++)
        add_key(op, out->largest, &large->key, (double)large->bytes, large->entries);
}

void weir_operator_read(weir_operator *op, uint64_t activity, weir_reading *out) {
    *out = (weir_reading){.instances = 1,
                          .records_in = op->records_in,
                          .records_out = op->records_out,
                          .rejected = op->rejected,
                          .busy_us = op->busy_us,
                          .watermark = op->call.watermark,
                          .pending = op->pending,
                          .tells_pending = op->tells_pending};
    if (op->meters != NULL) out->meters = *op->meters;
    if (op->watch == NULL) return;
    int64_t elapsed_us = weir_watch_age(op->watch, weir_clock_steady_us(&op->workspace->environment->clock));
    size_t rows = (size_t)WEIR_MIN(elapsed_us / 1000 * STOCK_ROWS_PER_MS, (int64_t)STOCK_ROWS_MAX);
    weir_stock_take(&op->watch->stock, op->call.states, activity, rows, &out->state);
    if (op->node->key != NULL) read_keys(op, out);
}

static void add_holdings(weir_holdings *sum, const weir_holdings *more, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sum[i].keys += more[i].keys;
        sum[i].entries += more[i].entries;
        sum[i].bytes += more[i].bytes;
        sum[i].expired += more[i].expired;
        sum[i].keys_estimated |= more[i].keys_estimated;
        sum[i].size_estimated |= more[i].size_estimated;
    }
}

void weir_reading_add(weir_reading *sum, const weir_reading *more) {
    if (more->instances == 0) return;
    sum->watermark = sum->instances == 0 ? more->watermark : WEIR_MIN(sum->watermark, more->watermark);
    sum->instances += more->instances;
    sum->records_in += more->records_in;
    sum->records_out += more->records_out;
    sum->rejected += more->rejected;
    sum->busy_us += more->busy_us;
    sum->backpressured_us += more->backpressured_us;
    sum->pending += more->pending;
    sum->tells_pending |= more->tells_pending;

    add_holdings(sum->state.states, more->state.states, WEIR_SLOTS_MAX);
    add_holdings(sum->state.timers, more->state.timers, 2);
    sum->state.keys += more->state.keys;
    sum->state.keys_created += more->state.keys_created;
    sum->state.bytes += more->state.bytes;
    sum->probe.restored_keys += more->probe.restored_keys;
    sum->probe.records += more->probe.records;
    sum->probe.matched += more->probe.matched;
    sum->probe.new_keys += more->probe.new_keys;

    sum->recent_records += more->recent_records;
    sum->recent_keys += more->recent_keys;
    if (more->busiest_records > sum->busiest_records) {
        sum->busiest_records = more->busiest_records;
        sum->busiest_subtask = more->busiest_subtask;
    }
    for (size_t i = 0; i < WEIR_TOP_KEYS; i++) {
        add_top(sum->hottest, &more->hottest[i]);
        add_top(sum->largest, &more->largest[i]);
    }
    weir_meters_add(&sum->meters, &more->meters);
}

static const char *name_of(const weir_node *node) {
    return node->options.uid == NULL && node->endpoint != NULL ? node->endpoint : weir_node_name(node);
}

weir_node_label weir_label_of(const weir_job *job, const weir_node *node) {
    /* A uid is unique, and keeps its name whatever else is called that. */
    uint32_t number = 1;
    for (uint32_t i = 0; node->options.uid == NULL && i < job->node_count; i++)
        number += (i < node->index || job->nodes[i]->options.uid != NULL) &&
                  strcmp(name_of(job->nodes[i]), name_of(node)) == 0;
    weir_node_label label;
    int size = snprintf(label.text, sizeof label.text, "%.240s", name_of(node));
    if (number > 1) snprintf(label.text + size, sizeof label.text - (size_t)size, "#%u", number);
    return label;
}
