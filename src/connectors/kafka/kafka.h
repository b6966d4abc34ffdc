/* kafka.h: topics as inputs and outputs. */
#ifndef WEIR_CONNECTORS_KAFKA_KAFKA_H
#define WEIR_CONNECTORS_KAFKA_KAFKA_H

#include "connectors/endpoint.h"

#define WEIR_KAFKA_SCHEME "kafka://"

/* As weir_bind_input and weir_bind_output, for a location that starts with WEIR_KAFKA_SCHEME. */
weir_status weir_kafka_bind_input(const weir_endpoint *endpoint, weir_arena *arena, weir_source *source,
                                  weir_error *err);
weir_status weir_kafka_bind_output(const weir_endpoint *endpoint, weir_arena *arena, weir_sink *sink, weir_error *err);

#endif
