/* input.h: what the parts of a Kafka source share: its configuration, and the partitions of one instance. */
#ifndef WEIR_CONNECTORS_KAFKA_INPUT_H
#define WEIR_CONNECTORS_KAFKA_INPUT_H

#include "base/vector.h"
#include "connectors/kafka/client.h"
#include "connectors/kafka/decode.h"

typedef enum weir_topic_start {
    WEIR_FROM_EARLIEST,
    WEIR_FROM_LATEST,
    WEIR_FROM_COMMITTED,
    WEIR_FROM_TIME
} weir_topic_start;

typedef struct weir_topic_input {
    weir_message_reader reader; /* First. */
    const char *group;
    weir_topic_start start;
    weir_time start_time;
    bool stops_at_end;
    weir_duration discovery_interval;
} weir_topic_input;

typedef struct weir_partition {
    int64_t next; /* The offset to read, or RD_KAFKA_OFFSET_BEGINNING while that is not known. */
    int64_t end;  /* Where this run stops, or INT64_MAX. */
} weir_partition;

/* An instance reads every `step`th partition, from `first`. */
typedef struct weir_partitions {
    weir_kafka_cluster cluster;
    int32_t first;
    int32_t step;
    WEIR_VECTOR(weir_partition) own;
} weir_partitions;

static inline int32_t weir_partition_id(const weir_partitions *partitions, size_t index) {
    return partitions->first + (int32_t)index * partitions->step;
}

/* The instance's partitions from `index` on, each at its next offset. The caller destroys the list. */
rd_kafka_topic_partition_list_t *weir_partitions_list(const weir_partitions *partitions, const weir_topic *topic,
                                                      size_t index);
/* Takes on its share of a topic that now has `count` partitions. New ones start at their beginning. */
weir_status weir_partitions_grow(weir_partitions *partitions, int32_t count, weir_error *err);

/* The operator state of a source. */
const weir_state *weir_offsets_state(void);
/* Sets where each partition starts and ends, from operator state or else the options. Refuses to pass over records. */
weir_status weir_offsets_restore(weir_context *ctx, weir_kafka_client *client, weir_partitions *partitions,
                                 weir_error *err);
void weir_offsets_save(weir_context *ctx, const weir_partitions *partitions);

#endif
