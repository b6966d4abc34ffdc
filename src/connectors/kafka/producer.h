/* producer.h: sends messages to a topic, plainly or in transactions. One thread at a time.
 *
 * Each transaction also commits a marker: the position that the job's output has reached, as the offset of a group
 * that no consumer joins. Records and marker become visible together, so the marker says what was sent. */
#ifndef WEIR_CONNECTORS_KAFKA_PRODUCER_H
#define WEIR_CONNECTORS_KAFKA_PRODUCER_H

#include "connectors/kafka/client.h"
#include "connectors/kafka/encode.h"
#include "connectors/kafka/pending.h"

/* All-zero may be closed. */
typedef struct weir_producer {
    weir_kafka_client client;
    const weir_message_writer *writer;
    weir_kafka_cluster cluster;
    char id[512]; /* Of its transactions and of its marker's group, or empty. */
    int timeout_ms;
    bool rejected; /* The last failure was that the topic does not take some record. */
    weir_buf messages;
} weir_producer;

/* Connects, and disturbs no other producer yet. `lineage` is NULL for one without transactions. */
weir_status weir_producer_open(weir_producer *producer, const weir_message_writer *writer, const char *lineage,
                               weir_error *err);
void weir_producer_close(weir_producer *producer);

/* Without transactions. Sending waits only for room in the queue; flushing, until the cluster has all. */
weir_status weir_producer_send(weir_producer *producer, weir_bytes messages, weir_error *err);
weir_status weir_producer_flush(weir_producer *producer, weir_error *err);

/* Fences all earlier instances of the job, and settles any transaction that they left open. */
weir_status weir_producer_take_over(weir_producer *producer, weir_error *err);
/* WEIR_NOT_FOUND if there is none. Before the take-over it is not `settled`: a commit may still be under way. */
weir_status weir_producer_read_marker(weir_producer *producer, bool settled, weir_position *marker, weir_error *err);
/* Sends all blocks, and leaves the marker at their end, also if there are none. */
weir_status weir_producer_commit(weir_producer *producer, const weir_pending *pending, weir_error *err);

#endif
