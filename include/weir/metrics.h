/* metrics.h: a job's own counters, gauges and histograms, which GET /metrics shows as weir_job_NAME.
 *     WEIR_COUNTER(refunds, "refunds", "Orders with a negative amount.");  ...  weir_counter_add(ctx, refunds, 1);
 * Each instance of an operator has its own, and they are added up. They are not state: a restart sets them to zero, and
 * a rejected record is not taken out of them. */
#ifndef WEIR_METRICS_H
#define WEIR_METRICS_H

#include <weir/context.h>

enum { WEIR_MAX_METRICS = 32, WEIR_MAX_BOUNDS = 24 }; /* Of one operator, and of one histogram. */

typedef enum weir_metric_kind { WEIR_METRIC_COUNTER, WEIR_METRIC_GAUGE, WEIR_METRIC_HISTOGRAM } weir_metric_kind;

/* It has to last as long as the job. */
typedef struct weir_metric {
    weir_metric_kind kind;
    const char *name; /* Letters, digits and underscores. */
    const char *help;
    const double *bounds; /* The upper ends of a histogram's buckets, rising. */
    size_t bound_count;
} weir_metric;

/* A type for each kind, so that the compiler refuses a call for another. */
typedef struct weir_counter {
    weir_metric metric;
} weir_counter;

typedef struct weir_gauge {
    weir_metric metric;
} weir_gauge;

typedef struct weir_histogram {
    weir_metric metric;
} weir_histogram;

#define WEIR_COUNTER(variable, name, help) \
    static const weir_counter variable[1] = {{{WEIR_METRIC_COUNTER, name, help, NULL, 0}}}
#define WEIR_GAUGE(variable, name, help) \
    static const weir_gauge variable[1] = {{{WEIR_METRIC_GAUGE, name, help, NULL, 0}}}
/* The bounds follow the help: WEIR_HISTOGRAM(sizes, "order_size", "Items in an order.", 1, 10, 100); */
#define WEIR_HISTOGRAM(variable, name, help, ...) \
    static const double variable##_bounds[] = {__VA_ARGS__}; \
    static const weir_histogram variable[1] = { \
        {{WEIR_METRIC_HISTOGRAM, name, help, variable##_bounds, sizeof variable##_bounds / sizeof(double)}}}

#define weir_counter_add(ctx, counter, amount) weir_metric_record(ctx, WEIR_METRIC_OF(weir_counter, counter), amount)
#define weir_gauge_set(ctx, gauge, value) weir_metric_record(ctx, WEIR_METRIC_OF(weir_gauge, gauge), value)
#define weir_histogram_observe(ctx, histogram, value) \
    weir_metric_record(ctx, WEIR_METRIC_OF(weir_histogram, histogram), value)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WEIR_METRIC_OF(type, variable) _Generic(&*(variable), const type * : &(variable)->metric)

WEIR_API void weir_metric_record(weir_context *ctx, const weir_metric *metric, double value);

/* For a source: how many records wait for this instance to read them. */
WEIR_API void weir_set_pending(weir_context *ctx, uint64_t records);

#endif
