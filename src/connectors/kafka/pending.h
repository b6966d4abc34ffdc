/* pending.h: output that waits for its checkpoint, in compressed blocks, and its place in all that a job has sent. */
#ifndef WEIR_CONNECTORS_KAFKA_PENDING_H
#define WEIR_CONNECTORS_KAFKA_PENDING_H

#include <weir/error.h>

#include "base/vector.h"
#include "connectors/kafka/message.h"

/* A place between two blocks. The hash covers all blocks before it, so two histories do not pass for one. */
typedef struct weir_position {
    uint64_t records;
    uint64_t hash;
} weir_position;

static inline bool weir_position_equal(weir_position a, weir_position b) {
    return a.records == b.records && a.hash == b.hash;
}

typedef struct weir_block {
    weir_buf stored; /* WEIR_MESSAGE_FORMAT; the count and the size of its messages, as varints; those, in LZ4. */
    size_t size;     /* Of its messages. */
    weir_position end;
    uint64_t checkpoint; /* The first that holds it, or 0 while none does. */
} weir_block;

/* All-zero is empty, at the start of a job's output. */
typedef struct weir_pending {
    weir_position start;
    WEIR_VECTOR(weir_block) blocks;
    size_t size; /* Of all their messages. */
} weir_pending;

static inline weir_position weir_pending_end(const weir_pending *pending) {
    return pending->blocks.count != 0 ? pending->blocks.items[pending->blocks.count - 1].end : pending->start;
}

/* Each adds a block: of whole messages, or as a checkpoint stored it. */
weir_status weir_pending_add(weir_pending *pending, weir_bytes messages, weir_error *err);
weir_status weir_pending_restore(weir_pending *pending, weir_bytes stored, weir_error *err);
/* Moves the first `count` blocks to `taken`, which is empty, or drops them if it is NULL. */
weir_status weir_pending_take(weir_pending *pending, size_t count, weir_pending *taken, weir_error *err);
void weir_pending_destroy(weir_pending *pending);

/* Replaces the contents of `messages`. */
weir_status weir_block_open(const weir_block *block, weir_buf *messages, weir_error *err);

#endif
