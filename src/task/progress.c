#include "task/progress.h"

#include "base/error.h"

enum { PROGRESS_VERSION = 1 };

static void save_chunk(const weir_chunk *chunk, uint64_t place, weir_buf *out) {
    weir_put_varint(out, place);
    weir_put_u64(out, chunk->split);
    weir_put_varint(out, chunk->admitted);
    weir_put_sized(out, weir_buf_bytes(&chunk->bytes));
    weir_put_varint(out, chunk->events.count);
    for (size_t i = 0; i < chunk->events.count; i++) {
        weir_put_u8(out, (uint8_t)chunk->events.items[i].change);
        weir_put_u64(out, chunk->events.items[i].split);
        weir_put_u64(out, (uint64_t)chunk->events.items[i].watermark);
    }
}

static void save_source(const weir_node *node, uint32_t source, const weir_watermarks *watermarks,
                        const weir_chunk *held, weir_buf *out) {
    weir_put_u8(out, PROGRESS_VERSION);
    weir_watermarks_save(watermarks, source, out);
    weir_type_encode(node->type, out);
    uint64_t place = 1;
    for (; held != NULL; held = held->next, place++)
        if (held->source == source) save_chunk(held, place, out);
    weir_put_varint(out, 0);
}

weir_status weir_progress_save(const weir_plan *plan, const weir_watermarks *watermarks, const weir_chunk *held,
                               weir_manifest *share, weir_error *err) {
    weir_buf bytes = {0};
    bool whole = true;
    for (uint32_t source = 0; whole && source < plan->job->source_count; source++) {
        const weir_node *node = plan->job->sources[source];
        bytes.size = 0;
        save_source(node, source, watermarks, held, &bytes);
        weir_operator_info *info = bytes.failed ? NULL : weir_manifest_add(share, &node->info);
        if (info != NULL)
            info->progress = (weir_bytes){weir_arena_copy(&share->arena, bytes.data, bytes.size), bytes.size};
        whole = info != NULL && info->progress.data != NULL;
    }
    weir_buf_destroy(&bytes);
    return whole ? WEIR_OK : weir_out_of_memory(err);
}

/* An ended source says so again once it is read, and may have more by then. */
static bool is_replayed(weir_split_change change) {
    return change >= WEIR_SPLIT_ADDED && change <= WEIR_SOURCE_OPENED;
}

static void load_chunk(weir_reader *reader, weir_chunk *chunk) {
    chunk->split = weir_take_u64(reader);
    chunk->admitted = weir_take_varint(reader);
    weir_bytes bytes = weir_take_sized(reader);
    weir_buf_append(&chunk->bytes, bytes.data, bytes.size);
    reader->failed |= !weir_chunk_seal(chunk);
    for (uint64_t left = weir_take_varint(reader); left > 0 && !reader->failed; left--) {
        weir_split_event event = {.change = (weir_split_change)weir_take_u8(reader)};
        event.split = weir_take_u64(reader);
        event.watermark = (weir_time)weir_take_u64(reader);
        if (is_replayed(event.change)) reader->failed |= !weir_vector_push(&chunk->events, event);
    }
}

/* Until the list is whole, `first_number` holds each chunk's place in it. */
static void insert(weir_chunk **list, weir_chunk *chunk, uint64_t place) {
    while (*list != NULL && (*list)->first_number <= place) list = &(*list)->next;
    chunk->first_number = place;
    chunk->next = *list;
    *list = chunk;
}

static weir_status load_source(const weir_node *node, uint32_t source, weir_reader *reader, weir_watermarks *watermarks,
                               weir_chunk_pool *pool, weir_chunk **held, weir_error *err) {
    uint8_t version = weir_take_u8(reader);
    if (version != PROGRESS_VERSION)
        return weir_fail(err, WEIR_REFUSED, "the progress of '%s' has format %d, which needs a newer Weir",
                         weir_node_name(node), version);
    weir_watermarks_load(watermarks, source, reader);
    weir_arena arena = {0};
    const weir_type *type = weir_type_decode(reader, &arena);
    bool readable = type != NULL && (node->source.reader == NULL || weir_type_equal(type, node->type));
    weir_arena_destroy(&arena);
    for (uint64_t place; (place = weir_take_varint(reader)) != 0 && !reader->failed;) {
        if (!readable)
            return weir_fail(err, WEIR_REFUSED,
                             "the checkpoint holds records of '%s' in a type that has changed since; run the earlier "
                             "job, stop it, and upgrade from there",
                             weir_node_name(node));
        weir_chunk *chunk = weir_chunk_take(pool);
        if (chunk == NULL) return weir_out_of_memory(err);
        chunk->source = source;
        insert(held, chunk, place);
        load_chunk(reader, chunk);
    }
    return reader->failed ? weir_fail(err, WEIR_CORRUPT,
                                      "the saved progress of '%s' cannot be read; restore from another snapshot",
                                      weir_node_name(node))
                          : WEIR_OK;
}

weir_status weir_progress_load(const weir_environment *environment, weir_watermarks *watermarks, weir_chunk_pool *pool,
                               weir_chunk **held, weir_error *err) {
    const weir_job *job = environment->plan->job;
    weir_status status = WEIR_OK;
    for (uint32_t source = 0; source < job->source_count; source++) {
        const weir_operator_info *saved = weir_node_saved(job->sources[source], environment);
        weir_reader reader = weir_reader_of(saved != NULL ? saved->progress : (weir_bytes){0});
        while (status == WEIR_OK && reader.left > 0)
            status = load_source(job->sources[source], source, &reader, watermarks, pool, held, err);
    }
    return status;
}
