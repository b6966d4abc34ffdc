/* topic.h: what a kafka:// location and the settings say about one topic. It makes no connection. */
#ifndef WEIR_CONNECTORS_KAFKA_TOPIC_H
#define WEIR_CONNECTORS_KAFKA_TOPIC_H

#include "connectors/kafka/kafka.h"

#define WEIR_KAFKA_ACCEPT "kafka.accept"
#define WEIR_KAFKA_DISCOVERY "kafka.partition.discovery.interval"

/* All is in the arena. */
typedef struct weir_topic {
    const weir_endpoint *endpoint;
    const char *servers;
    const char *name;
    const char *identity;
    weir_settings options;    /* From the location, after its '?'. */
    weir_settings properties; /* For librdkafka. */
    weir_format_kind format;
    bool is_raw;
} weir_topic;

/* `known` has a space around each option that the location may have. One that ends in a dot takes any ending. */
weir_status weir_topic_parse(const weir_endpoint *endpoint, const char *known, weir_arena *arena, weir_topic *topic,
                             weir_error *err);
/* Sets `*is_other` if an option is `other`. It may also be `usual`, or absent. */
weir_status weir_topic_choice(const weir_topic *topic, const char *option, const char *usual, const char *other,
                              bool *is_other, weir_error *err);

/* A risk that the user can accept. It names the checkpoint that the run starts from, so it lapses with the next one. */
typedef struct weir_risk {
    char flag[192]; /* "-D kafka.accept=input:gap:17" */
    bool accepted;
} weir_risk;

weir_risk weir_topic_risk(const weir_topic *topic, const char *kind, uint64_t checkpoint);
/* The name of the topic that an operator's identity stands for. Empty if it is NULL, or something else. */
weir_string weir_topic_of_identity(const char *identity);

#endif
