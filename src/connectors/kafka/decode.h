/* decode.h: chunks of one partition's messages, and the records that they give. */
#ifndef WEIR_CONNECTORS_KAFKA_DECODE_H
#define WEIR_CONNECTORS_KAFKA_DECODE_H

#include "connectors/convention.h"
#include "connectors/kafka/message.h"
#include "connectors/kafka/topic.h"
#include "formats/format.h"

/* Immutable. A source's `config` starts with it. */
typedef struct weir_message_reader {
    weir_topic topic;
    weir_convention *convention;
    struct weir_message_part *parts;
    size_t part_count;
    bool needs_headers;
} weir_message_reader;

/* `reader->topic` is set. Works out which field is read from where, and fills in the source's decoding hooks. */
weir_status weir_message_reader_init(weir_message_reader *reader, weir_arena *arena, weir_source *source,
                                     weir_error *err);

static inline void weir_begin_message_chunk(weir_buf *chunk, int32_t partition) {
    weir_put_u8(chunk, WEIR_MESSAGE_FORMAT);
    weir_put_u32(chunk, (uint32_t)partition);
}

static inline void weir_add_to_message_chunk(weir_buf *chunk, int64_t offset, const weir_message *message) {
    weir_put_u64(chunk, (uint64_t)offset);
    weir_put_message(chunk, message);
}

#endif
