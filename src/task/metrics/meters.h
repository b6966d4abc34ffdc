/* meters.h: the values of counters, gauges and histograms. */
#ifndef WEIR_TASK_METRICS_METERS_H
#define WEIR_TASK_METRICS_METERS_H

#include <weir/metrics.h>

typedef struct weir_meter {
    const weir_metric *metric;
    double value;                          /* Of a histogram, the sum. */
    uint64_t buckets[WEIR_MAX_BOUNDS + 1]; /* Not cumulative. The one after the last bound takes the rest. */
} weir_meter;

void weir_meter_record(weir_meter *meter, double value);

/* All-zero is empty. */
typedef struct weir_meters {
    size_t count;
    weir_meter items[WEIR_MAX_METRICS];
} weir_meters;

void weir_meters_add(weir_meters *sum, const weir_meters *more);

#endif
