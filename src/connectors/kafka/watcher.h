/* watcher.h: a thread that asks for a topic's metadata, since a source may not wait for the network. */
#ifndef WEIR_CONNECTORS_KAFKA_WATCHER_H
#define WEIR_CONNECTORS_KAFKA_WATCHER_H

#include <stdatomic.h>

#include "connectors/kafka/client.h"

/* All-zero may be stopped. */
typedef struct weir_watcher {
    _Atomic int32_t partitions; /* The most that the topic was seen to have. */
    _Atomic bool topic_is_gone;
    _Atomic bool is_reachable;

    weir_kafka_client *client;
    weir_duration interval;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool running;
    rd_kafka_topic_partition_list_t *to_rouse;
} weir_watcher;

weir_status weir_watcher_start(weir_watcher *watcher, weir_kafka_client *client, int32_t partitions,
                               weir_duration interval, weir_error *err);
void weir_watcher_stop(weir_watcher *watcher);

/* Once its queue was full, librdkafka sleeps for a second before it fetches again, unless it has a request to send.
 * This has it send one to the leader of each partition in `list`, which it takes. */
void weir_watcher_rouse(weir_watcher *watcher, rd_kafka_topic_partition_list_t *list);

#endif
