/* reading.h: an operator's figures at one moment, as plain data that any thread may copy and add up.
 * A driver has an array of them, by node, and fills it with weir_task_read and weir_feed_add_readings. */
#ifndef WEIR_TASK_METRICS_READING_H
#define WEIR_TASK_METRICS_READING_H

#include "formats/utf8.h"
#include "task/metrics/meters.h"
#include "task/metrics/watch.h"
#include "task/operator.h"

/* A string key is itself, and any other is JSON. Control characters and bytes that are not UTF-8 are \xNN. */
typedef struct weir_top_key {
    weir_excerpt key;
    double amount; /* Recent records, or bytes. 0 ends the list. */
    uint64_t entries;
} weir_top_key;

typedef struct weir_reading {
    uint32_t instances;
    uint64_t records_in;
    uint64_t records_out;
    uint64_t rejected;
    /* Of the stage that the operator heads. */
    uint64_t busy_us;
    uint64_t backpressured_us;
    weir_time watermark; /* The least of all instances. */
    uint64_t pending;    /* Records that a source has yet to read, if it `tells_pending`. */
    bool tells_pending;

    weir_stock_result state;
    weir_probe probe;
    double recent_records; /* Fading, like the amounts of hot keys. */
    double busiest_records;
    uint32_t busiest_subtask;
    uint32_t recent_keys; /* At least so many. */
    weir_top_key hottest[WEIR_TOP_KEYS];
    weir_top_key largest[WEIR_TOP_KEYS];
    weir_meters meters;
} weir_reading;

/* On the operator's own thread, between records. Call it about once a second: each call also takes stock of the
 * state a little further, in proportion to the time since the last. `activity` is as for weir_stock_take. */
void weir_operator_read(weir_operator *op, uint64_t activity, weir_reading *out);
/* `sum` is all zero at first. */
void weir_reading_add(weir_reading *sum, const weir_reading *more);

typedef struct weir_node_label {
    char text[256];
} weir_node_label;

/* Its uid or name, with a number after it if an earlier node has the same. */
weir_node_label weir_label_of(const weir_job *job, const weir_node *node);

#endif
