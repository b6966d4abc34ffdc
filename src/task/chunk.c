#include "task/chunk.h"

#include "base/error.h"
#include "base/units.h"
#include "record/codec.h"
#include "record/text.h"

enum { CHUNK_RECORDS_MAX = 1 << 28 };

weir_chunk *weir_chunk_take(weir_chunk_pool *pool) {
    weir_chunk *chunk = pool->spare;
    if (chunk == NULL) return calloc(1, sizeof *chunk);
    pool->spare = chunk->next;
    chunk->next = NULL;
    return chunk;
}

void weir_chunk_return(weir_chunk_pool *pool, weir_chunk *chunk) {
    weir_arena_reset(&chunk->arena);
    chunk->bytes.size = chunk->events.count = chunk->causes.count = chunk->count = chunk->admitted = 0;
    chunk->decoded = false;
    chunk->read_at_us = 0;
    chunk->next = pool->spare;
    pool->spare = chunk;
}

void weir_chunk_pool_destroy(weir_chunk_pool *pool) {
    while (pool->spare != NULL) {
        weir_chunk *chunk = pool->spare;
        pool->spare = chunk->next;
        weir_buf_destroy(&chunk->bytes);
        weir_arena_destroy(&chunk->arena);
        free(chunk->events.items);
        free(chunk->causes.items);
        free(chunk->storage);
        free(chunk);
    }
}

bool weir_chunk_seal(weir_chunk *chunk) {
    uint8_t *padding = weir_buf_reserve(&chunk->bytes, WEIR_CHUNK_PADDING);
    if (padding != NULL) memset(padding, 0, WEIR_CHUNK_PADDING);
    return !chunk->bytes.failed;
}

static size_t records_so_far(const weir_chunk *chunk) {
    return (size_t)(chunk->records.next - chunk->storage) / chunk->records.record_size;
}

void *weir_records_grow(weir_records *records, size_t count) {
    weir_chunk *chunk = (weir_chunk *)records;
    size_t used = (size_t)(records->next - chunk->storage);
    if (count > CHUNK_RECORDS_MAX - records_so_far(chunk)) {
        weir_fail_job(chunk->decoding, WEIR_USAGE, "one read gave more than %d records; cut smaller chunks",
                      CHUNK_RECORDS_MAX);
        return NULL;
    }
    size_t needed = used + count * records->record_size;
    if (!weir_vector_grow(&chunk->storage, &chunk->storage_size, needed, 1)) {
        weir_fail_job(chunk->decoding, WEIR_NO_MEMORY, "out of memory");
        return NULL;
    }
    records->next = chunk->storage + needed;
    records->end = chunk->storage + chunk->storage_size;
    return chunk->storage + used;
}

static void mark_bad(weir_chunk *chunk, size_t number, const char *cause) {
    bool kept = cause != NULL;
    while (kept && chunk->causes.count <= number) kept = weir_vector_push(&chunk->causes, NULL);
    if (!kept)
        weir_fail_job(chunk->decoding, WEIR_NO_MEMORY, "out of memory");
    else if (chunk->causes.items[number] == NULL)
        chunk->causes.items[number] = cause;
}

void weir_records_reject(weir_records *records, const char *format, ...) {
    weir_chunk *chunk = (weir_chunk *)records;
    size_t count = records_so_far(chunk);
    if (count == 0) {
        weir_fail_job(chunk->decoding, WEIR_USAGE, "weir_records_reject came before weir_records_add");
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    mark_bad(chunk, count - 1, weir_arena_printf_v(&chunk->arena, format, arguments));
    va_end(arguments);
}

/* What a WEIR_READER emitted is in the value codec. */
static void decode_emitted(weir_chunk *chunk, const weir_type *type) {
    weir_reader reader = weir_reader_of(weir_buf_bytes(&chunk->bytes));
    void *record;
    while (reader.left > 0 && (record = weir_records_add(&chunk->records, 1)) != NULL)
        weir_value_decode(type, &reader, record);
    if (reader.failed) weir_fail_job(chunk->decoding, WEIR_CORRUPT, "records that the snapshot held back are damaged");
}

/* One timestamp far in the future would fire every timer and expire all state. */
static void check_timestamps(weir_chunk *chunk, const weir_operator *decoder, const weir_field_path *path) {
    const weir_environment *environment = decoder->workspace->environment;
    const weir_event_time *event_time = &decoder->node->source.event_time;
    weir_duration ahead = event_time->ahead != 0 ? event_time->ahead : WEIR_DAYS(1);
    weir_time latest = environment->any_timestamp ? WEIR_TIME_MAX : weir_time_add(decoder->call.now, ahead);
    for (size_t i = 0; i < chunk->count; i++) {
        if (weir_chunk_cause(chunk, i) != NULL) continue;
        const weir_time *time = weir_field_at(path, weir_chunk_record(chunk, i));
        if (WEIR_LIKELY(time != NULL && *time <= latest)) continue;
        mark_bad(
            chunk, i,
            time == NULL
                ? weir_arena_printf(&chunk->arena, "its event time, '%s', is absent", event_time->field)
                : weir_arena_printf(
                      &chunk->arena,
                      "its event time, %s, is more than %s ahead of the clock, and would make all that follows late; "
                      "check the unit of '%s', or raise .ahead in .event_time",
                      weir_time_text(*time).text, weir_duration_text(ahead).text, event_time->field));
    }
}

weir_status weir_chunk_decode(weir_chunk *chunk, weir_operator *decoder, weir_error *err) {
    const weir_node *node = decoder->node;
    if (chunk->bytes.size == 0) return WEIR_OK;
    if (chunk->storage == NULL && !weir_vector_grow(&chunk->storage, &chunk->storage_size, node->type->size, 1))
        return weir_out_of_memory(err);
    chunk->records = (weir_records){chunk->storage, chunk->storage + chunk->storage_size, node->type->size};
    chunk->decoding = &decoder->call.context;
    decoder->call.scratch = &chunk->arena;
    decoder->call.now = weir_clock_now(&decoder->workspace->environment->clock);
    if (node->source.reader != NULL)
        decode_emitted(chunk, node->type);
    else
        node->source.decode(chunk->decoding, weir_buf_bytes(&chunk->bytes), &chunk->records);
    chunk->count = records_so_far(chunk);
    if (node->timestamp != NULL && !chunk->decoding->failed) check_timestamps(chunk, decoder, node->timestamp);
    decoder->call.scratch = &decoder->workspace->scratch;
    return weir_operator_outcome(decoder, err);
}

void weir_chunk_locate(const weir_chunk *chunk, weir_operator *decoder, size_t number, weir_buf *place,
                       weir_buf *text) {
    const weir_node *node = decoder->node;
    if (node->source.locate != NULL) {
        node->source.locate(&decoder->call.context, weir_buf_bytes(&chunk->bytes), number, place, text);
        decoder->call.context.failed = false; /* The record's own failure is the one to tell. */
        return;
    }
    weir_buf_printf(place, "record %s of '%s'", weir_count_text(chunk->first_number + number + 1).text,
                    weir_node_name(node));
    if (weir_chunk_cause(chunk, number) == NULL) weir_value_print(node->type, weir_chunk_record(chunk, number), text);
}
