/* message.h: Kafka messages as bytes with no pointers, as chunks and checkpoints hold them. */
#ifndef WEIR_CONNECTORS_KAFKA_MESSAGE_H
#define WEIR_CONNECTORS_KAFKA_MESSAGE_H

#include "base/bytes.h"

/* Starts a chunk, and a block of pending output. */
enum { WEIR_MESSAGE_FORMAT = 1 };

/* A key, value or header is null if its `data` is NULL, which Kafka tells from empty. */
typedef struct weir_message {
    weir_time timestamp; /* -1 for none. */
    weir_bytes key;
    weir_bytes value;
    weir_bytes headers; /* For each, a sized name and a nullable value. */
} weir_message;

/* 0 for null; otherwise the size plus one, and the bytes. */
static inline void weir_put_nullable(weir_buf *buf, weir_bytes bytes) {
    weir_put_varint(buf, bytes.data != NULL ? bytes.size + 1 : 0);
    if (bytes.data != NULL) weir_buf_append(buf, bytes.data, bytes.size);
}

static inline weir_bytes weir_take_nullable(weir_reader *reader) {
    uint64_t size = weir_take_varint(reader);
    return size != 0 ? weir_take(reader, size - 1) : (weir_bytes){NULL, 0};
}

static inline void weir_put_message(weir_buf *buf, const weir_message *message) {
    weir_put_varint(buf, (uint64_t)message->timestamp + 1);
    weir_put_nullable(buf, message->key);
    weir_put_nullable(buf, message->value);
    weir_put_sized(buf, message->headers);
}

static inline weir_message weir_take_message(weir_reader *reader) {
    weir_message message = {.timestamp = (weir_time)(weir_take_varint(reader) - 1)};
    message.key = weir_take_nullable(reader);
    message.value = weir_take_nullable(reader);
    message.headers = weir_take_sized(reader);
    return message;
}

#endif
