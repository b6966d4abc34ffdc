#include "task/metrics/meters.h"

#include <math.h>

#include "task/operator.h"

void weir_meter_record(weir_meter *meter, double value) {
    const weir_metric *metric = meter->metric;
    meter->value = metric->kind == WEIR_METRIC_GAUGE ? value : meter->value + value;
    size_t bucket = 0;
    while (bucket < metric->bound_count && value > metric->bounds[bucket]) bucket++;
    meter->buckets[bucket]++;
}

/* A metric that a header declares is one object in each file that includes it. */
static weir_meter *named(weir_meters *meters, const char *name) {
    for (size_t i = 0; i < meters->count; i++)
        if (strcmp(meters->items[i].metric->name, name) == 0) return &meters->items[i];
    return NULL;
}

void weir_meters_add(weir_meters *sum, const weir_meters *more) {
    for (const weir_meter *meter = more->items; meter < more->items + more->count; meter++) {
        weir_meter *same = named(sum, meter->metric->name);
        if (same == NULL) {
            if (sum->count < WEIR_MAX_METRICS) sum->items[sum->count++] = *meter;
            continue;
        }
        same->value += meter->value;
        for (size_t i = 0; i <= meter->metric->bound_count; i++) same->buckets[i] += meter->buckets[i];
    }
}

/* Prometheus gives these endings a meaning. */
static bool has_reserved_ending(const char *name) {
    const char *ending = strrchr(name, '_');
    ending = ending != NULL ? ending + 1 : name;
    return strcmp(ending, "total") == 0 || strcmp(ending, "count") == 0 || strcmp(ending, "sum") == 0 ||
           strcmp(ending, "bucket") == 0;
}

static const char *fault_of(const weir_metric *metric, const weir_meter *namesake) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    size_t size = strlen(metric->name);
    if (size == 0 || size > 100 || strspn(metric->name, letters) != size)
        return "needs a name of up to 100 letters, digits and underscores";
    if (has_reserved_ending(metric->name))
        return "may not end in total, count, sum or bucket, since Weir adds those where Prometheus expects them";
    if (metric->bound_count > WEIR_MAX_BOUNDS) return "may have at most 24 bounds";
    for (size_t i = 0; i < metric->bound_count; i++)
        if (!isfinite(metric->bounds[i]) || (i > 0 && metric->bounds[i] <= metric->bounds[i - 1]))
            return "needs finite bounds, each above the one before";
    if (namesake == NULL) return NULL;
    const weir_metric *other = namesake->metric;
    bool is_same = other->kind == metric->kind && other->bound_count == metric->bound_count;
    for (size_t i = 0; is_same && i < metric->bound_count; i++) is_same = other->bounds[i] == metric->bounds[i];
    return is_same ? NULL : "is declared twice, in different ways; rename one";
}

static weir_meter *add_meter(weir_operator *op, const weir_metric *metric) {
    weir_context *ctx = &op->call.context;
    if (op->meters == NULL && (op->meters = calloc(1, sizeof *op->meters)) == NULL) {
        weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
        return NULL;
    }
    weir_meter *meter = named(op->meters, metric->name);
    const char *fault = fault_of(metric, meter);
    if (fault == NULL && meter == NULL && op->meters->count == WEIR_MAX_METRICS)
        fault = "is one too many: an operator may have 32";
    if (fault != NULL) {
        weir_fail_job(ctx, WEIR_USAGE, "metric '%s' %s", metric->name, fault);
        return NULL;
    }
    if (meter == NULL) meter = &op->meters->items[op->meters->count++];
    meter->metric = metric;
    return meter;
}

void weir_metric_record(weir_context *ctx, const weir_metric *metric, double value) {
    weir_operator *op = weir_operator_of(ctx);
    weir_meter *meter = NULL;
    for (size_t i = 0; op->meters != NULL && i < op->meters->count && meter == NULL; i++)
        if (op->meters->items[i].metric == metric) meter = &op->meters->items[i];
    if (WEIR_UNLIKELY(meter == NULL) && (meter = add_meter(op, metric)) == NULL) return;
    /* One such value would spoil a sum for good, and it is no reason to stop a job. */
    bool spoils = metric->kind != WEIR_METRIC_GAUGE && !isfinite(value);
    if (!spoils && (metric->kind != WEIR_METRIC_COUNTER || value > 0)) weir_meter_record(meter, value);
}

void weir_set_pending(weir_context *ctx, uint64_t records) {
    weir_operator_of(ctx)->pending = records;
    weir_operator_of(ctx)->tells_pending = true;
}
