/* client.h: one librdkafka handle for one topic, whose troubles come back as messages rather than being printed. */
#ifndef WEIR_CONNECTORS_KAFKA_CLIENT_H
#define WEIR_CONNECTORS_KAFKA_CLIENT_H

#include <librdkafka/rdkafka.h>
#include <pthread.h>

#include "connectors/kafka/topic.h"

enum { WEIR_KAFKA_REQUEST_MS = 15000 };

/* What librdkafka's callbacks have reported. */
typedef struct weir_kafka_news {
    char last_trouble[512];
    rd_kafka_resp_err_t refusal;     /* A failed login or TLS handshake. */
    rd_kafka_resp_err_t undelivered; /* The first record that was given up on. */
    bool all_down;
} weir_kafka_news;

/* All-zero may be closed. It must not move while it is open. */
typedef struct weir_kafka_client {
    const weir_topic *topic;
    rd_kafka_t *handle;
    rd_kafka_topic_t *topic_handle;
    pthread_mutex_t mutex;
    weir_kafka_news news;
} weir_kafka_client;

/* Both lists end with a NULL name. The user's properties override `defaults`, and may not name one of `fixed`. */
typedef struct weir_kafka_role {
    rd_kafka_type_t type;
    const weir_setting *defaults;
    const weir_setting *fixed;
    bool is_auxiliary; /* The user's properties are meant for another client, so `fixed` just wins. */
} weir_kafka_role;

weir_status weir_kafka_open(weir_kafka_client *client, const weir_topic *topic, const weir_kafka_role *role,
                            weir_error *err);
void weir_kafka_close(weir_kafka_client *client);

/* Serves callbacks, and gives what they have reported so far. On any thread. */
weir_kafka_news weir_kafka_hear(weir_kafka_client *client);
/* Fails with "Kafka topic 'x' at host:9092: cannot DOING: cause", and a status that says whether a retry may help. */
weir_status weir_kafka_fail(weir_kafka_client *client, rd_kafka_resp_err_t code, const char *doing, weir_error *err);

/* Asks once. */
rd_kafka_resp_err_t weir_kafka_count_partitions(weir_kafka_client *client, int timeout_ms, int32_t *count);

typedef struct weir_kafka_cluster {
    char id[128];
    int32_t partitions; /* Of the topic. */
} weir_kafka_cluster;

/* Waits until the cluster answers, and has the topic. */
weir_status weir_kafka_connect(weir_kafka_client *client, weir_kafka_cluster *cluster, weir_error *err);

/* The error of a call that filled in `list`, or else that of its first partition that has one. */
rd_kafka_resp_err_t weir_kafka_list_error(rd_kafka_resp_err_t of_call, const rd_kafka_topic_partition_list_t *list);

#endif
