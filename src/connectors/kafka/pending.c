#include "connectors/kafka/pending.h"

#include <lz4.h>

#include "base/error.h"
#include "base/hash.h"

static weir_status damaged(weir_error *err) {
    return weir_fail(err, WEIR_CORRUPT, "the checkpoint's Kafka output is damaged, or from a later version of Weir");
}

/* Leaves `reader` at the compressed bytes. */
static bool read_head(weir_reader *reader, uint64_t *count, uint64_t *size) {
    bool known = weir_take_u8(reader) == WEIR_MESSAGE_FORMAT;
    *count = weir_take_varint(reader);
    *size = weir_take_varint(reader);
    return known && !reader->failed && *size <= LZ4_MAX_INPUT_SIZE;
}

weir_status weir_pending_restore(weir_pending *pending, weir_bytes stored, weir_error *err) {
    weir_reader reader = weir_reader_of(stored);
    uint64_t count, size;
    if (!read_head(&reader, &count, &size)) return damaged(err);
    weir_position before = weir_pending_end(pending);
    weir_block block = {.size = size,
                        .end = {before.records + count, XXH3_64bits_withSeed(stored.data, stored.size, before.hash)}};
    weir_buf_append(&block.stored, stored.data, stored.size);
    if (block.stored.failed || !weir_vector_push(&pending->blocks, block)) {
        weir_buf_destroy(&block.stored);
        return weir_out_of_memory(err);
    }
    pending->size += size;
    return WEIR_OK;
}

weir_status weir_pending_add(weir_pending *pending, weir_bytes messages, weir_error *err) {
    if (messages.size > LZ4_MAX_INPUT_SIZE)
        return weir_fail(err, WEIR_REFUSED, "one batch of records gave more than 2 GB of Kafka output");
    uint64_t count = 0;
    for (weir_reader rest = weir_reader_of(messages); rest.left > 0; count++) weir_take_message(&rest);
    weir_buf stored = {0};
    weir_put_u8(&stored, WEIR_MESSAGE_FORMAT);
    weir_put_varint(&stored, count);
    weir_put_varint(&stored, messages.size);
    int bound = LZ4_compressBound((int)messages.size);
    char *room = (char *)weir_buf_reserve(&stored, (size_t)bound);
    if (room != NULL)
        stored.size += (size_t)LZ4_compress_default((const char *)messages.data, room, (int)messages.size, bound);
    weir_status status =
        stored.failed ? weir_out_of_memory(err) : weir_pending_restore(pending, weir_buf_bytes(&stored), err);
    weir_buf_destroy(&stored);
    return status;
}

weir_status weir_pending_take(weir_pending *pending, size_t count, weir_pending *taken, weir_error *err) {
    if (taken != NULL) {
        *taken = (weir_pending){.start = pending->start};
        if (!weir_vector_reserve(&taken->blocks, count)) return weir_out_of_memory(err);
    }
    weir_block *blocks = pending->blocks.items;
    for (size_t i = 0; i < count; i++) {
        pending->start = blocks[i].end;
        pending->size -= blocks[i].size;
        if (taken == NULL) {
            weir_buf_destroy(&blocks[i].stored);
            continue;
        }
        taken->blocks.items[taken->blocks.count++] = blocks[i];
        taken->size += blocks[i].size;
    }
    pending->blocks.count -= count;
    if (count != 0) memmove(blocks, blocks + count, pending->blocks.count * sizeof *blocks);
    return WEIR_OK;
}

void weir_pending_destroy(weir_pending *pending) {
    for (size_t i = 0; i < pending->blocks.count; i++) weir_buf_destroy(&pending->blocks.items[i].stored);
    free(pending->blocks.items);
    *pending = (weir_pending){0};
}

weir_status weir_block_open(const weir_block *block, weir_buf *messages, weir_error *err) {
    weir_reader reader = weir_reader_of(weir_buf_bytes(&block->stored));
    uint64_t count, size;
    if (!read_head(&reader, &count, &size)) return damaged(err);
    messages->size = 0;
    char *room = (char *)weir_buf_reserve(messages, size);
    if (room == NULL) return weir_out_of_memory(err);
    if (LZ4_decompress_safe((const char *)reader.next, room, (int)reader.left, (int)size) != (int)size)
        return damaged(err);
    messages->size = size;
    return WEIR_OK;
}
