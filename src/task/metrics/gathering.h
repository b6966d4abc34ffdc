/* gathering.h: the readings of a whole pipeline. Each worker takes its own between two steps, when it is asked to, and
 * leaves them where others can copy them, so one that is stuck holds nobody up. */
#ifndef WEIR_TASK_METRICS_GATHERING_H
#define WEIR_TASK_METRICS_GATHERING_H

#include "task/metrics/reading.h"
#include "task/pipeline.h"
#include "task/watermarks.h"

typedef struct weir_pipeline_reading {
    weir_reading *operators; /* By node. The caller provides them. */
    weir_source_time sources[WEIR_SOURCES_MAX];
    weir_meter latency; /* In seconds, from when a chunk is read until all stages are done with it. */
    uint64_t store_bytes;
    weir_disk_stats disk;
    int64_t unanswered_us[WEIR_PARALLELISM_MAX]; /* By worker: how long ago it was asked, or 0 if it has answered. */
} weir_pipeline_reading;

/* From any thread. */
void weir_pipeline_ask(weir_pipeline *pipeline);
/* Whether all have answered, but for those that were asked more than `patience_us` ago. */
bool weir_pipeline_has_answered(weir_pipeline *pipeline, int64_t patience_us);
/* Adds up the latest answers. */
void weir_pipeline_gather(weir_pipeline *pipeline, weir_pipeline_reading *out);

/* For the pipeline itself. */

extern const weir_metric weir_latency_metric;
/* On the worker's thread, or before it is stepped. */
void weir_pipeline_answer(weir_pipeline *pipeline, uint32_t index);

#endif
