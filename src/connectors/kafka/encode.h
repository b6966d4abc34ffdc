/* encode.h: records as messages. */
#ifndef WEIR_CONNECTORS_KAFKA_ENCODE_H
#define WEIR_CONNECTORS_KAFKA_ENCODE_H

#include "connectors/kafka/message.h"
#include "connectors/kafka/topic.h"
#include "formats/format.h"

/* Where one part of a message comes from. It has no `type` if the message lacks that part. */
typedef struct weir_message_field {
    const char *header;
    const weir_type *type;
    size_t offset;
    bool optional;
    const weir_output_format *format; /* NULL for the bytes as they are, or one value's text. */
} weir_message_field;

/* Immutable. A sink's `config` starts with it. */
typedef struct weir_message_writer {
    weir_topic topic;
    weir_message_field key;
    weir_message_field value;
    weir_message_field timestamp;
    weir_message_field *headers;
    size_t header_count;
    bool spreads; /* Messages with no key go to any partition, rather than in order to the first. */
    size_t size_max;
} weir_message_writer;

/* `writer->topic` is set. */
weir_status weir_message_writer_init(weir_message_writer *writer, weir_arena *arena, weir_error *err);
/* A sink's `encode`. It appends what weir_take_message reads. */
void weir_encode_message(weir_context *ctx, const void *record, weir_buf *out);

#endif
