#include "task/hosted/wire.h"

#include "base/error.h"
#include "base/hash.h"
#include "record/codec.h"

/* What the entries of one exchange hold. */
typedef struct cargo {
    const weir_type *types[2]; /* By input. */
    bool has_key;
    bool has_time;
    const weir_field_path *key_field; /* If the key is this string of a record, it is not sent twice. */
} cargo;

static cargo cargo_of(const weir_plan *plan, uint32_t exchange) {
    const weir_edge *edge = plan->exchanges[exchange].edge;
    const weir_type *type = weir_sink_takes_encoded(edge->to) ? WEIR_TYPE(bytes) : edge->type;
    bool key_is_field =
        edge->key != NULL && edge->key->is_string_field && edge->key->defaults[0] == NULL && edge->to->combiner == NULL;
    return (cargo){{type, edge->to->combiner != NULL ? edge->to->combiner->type : type},
                   edge->key != NULL,
                   plan->timeline_count != 0 || edge->to->kind == WEIR_NODE_SINK,
                   key_is_field ? &edge->key->paths[0] : NULL};
}

/* Times that follow one another are close, so their difference is short. */
static uint8_t *store_step(uint8_t *to, weir_time time, weir_time *last) {
    uint64_t step = (uint64_t)time - (uint64_t)*last;
    *last = time;
    return weir_store_varint(to, step << 1 ^ (uint64_t)((int64_t)step >> 63));
}

static weir_time take_step(weir_reader *reader, weir_time *last) {
    uint64_t bits = weir_take_varint(reader);
    return *last = (weir_time)((uint64_t)*last + (bits >> 1 ^ -(bits & 1)));
}

static uint32_t number_from_origin(const weir_round *round, const weir_entry *entry) {
    while (entry->cause != NULL) entry = entry->cause;
    if (entry->record == NULL) return 0;
    return round->chunk != NULL ? entry->position : entry->ordinal >> 1;
}

void weir_message_encode(const weir_message_head *head, const weir_round *round, const weir_time *marks,
                         weir_time start, weir_buf *out) {
    const weir_batch *batch = &weir_round_batches(round, head->from, head->exchange)[head->to];
    cargo form = cargo_of(round->plan, head->exchange);
    weir_buf_append(out, &(uint16_t){(uint16_t)head->to}, sizeof(uint16_t));
    weir_put_varint(out, head->from);
    weir_put_varint(out, head->parallelism);
    weir_put_varint(out, head->exchange);
    weir_put_u64(out, (uint64_t)head->watermark);
    weir_put_u8(out, head->idle);
    weir_put_sized(out, weir_string_bytes(head->origin));
    weir_put_varint(out, batch->count);
    weir_time timestamp = 0, mark = 0;
    for (const weir_entry *entry = batch->items; entry < batch->items + batch->count; entry++) {
        uint8_t *next = weir_buf_reserve(out, (size_t)3 * WEIR_VARINT_MAX);
        if (next == NULL) return;
        next = weir_store_varint(next, (uint64_t)number_from_origin(round, entry) << 1 | weir_entry_input(entry));
        if (form.has_time) next = store_step(next, entry->timestamp, &timestamp);
        if (form.has_time) next = store_step(next, marks != NULL ? marks[entry->position - 1] : start, &mark);
        out->size = (size_t)(next - out->data);
        if (form.has_key && form.key_field == NULL) weir_put_sized(out, weir_key_bytes(&entry->key.key));
        weir_value_encode(form.types[weir_entry_input(entry)], entry->record, out);
    }
}

static bool decode_entries(const cargo *form, weir_reader *reader, weir_message *message) {
    size_t count = weir_take_varint(reader), size = WEIR_MAX(form->types[0]->size, form->types[1]->size);
    size = (size + 7) & ~(size_t)7;
    if (count > reader->left || !weir_vector_reserve(&message->entries, count) ||
        !weir_vector_reserve(&message->marks, count))
        return false;
    uint8_t *record = weir_arena_alloc(&message->arena, count * size);
    weir_time timestamp = form->has_time ? 0 : WEIR_TIME_MIN, mark = timestamp;
    for (size_t i = 0; record != NULL && i < count && !reader->failed; i++, record += size) {
        weir_entry *entry = &message->entries.items[i];
        *entry = (weir_entry){.record = record, .ordinal = (uint32_t)weir_take_varint(reader)};
        entry->timestamp = form->has_time ? take_step(reader, &timestamp) : timestamp;
        message->marks.items[i] = form->has_time ? take_step(reader, &mark) : mark;
        weir_bytes key = form->has_key && form->key_field == NULL ? weir_take_sized(reader) : (weir_bytes){0};
        weir_value_decode(form->types[weir_entry_input(entry)], reader, record);
        if (form->key_field != NULL) key = weir_string_bytes(*(const weir_string *)(record + form->key_field->offset));
        if (form->has_key) entry->key = (weir_hashed_key){weir_key_pack(key), weir_hash(key)};
    }
    message->entries.count = message->marks.count = count;
    return record != NULL;
}

weir_status weir_message_decode(const weir_plan *plan, weir_bytes bytes, weir_message *message, weir_error *err) {
    weir_reader reader = weir_reader_of(bytes);
    weir_message_head *head = &message->head;
    head->to = weir_take_u8(&reader);
    head->to |= (uint32_t)weir_take_u8(&reader) << 8;
    head->from = (uint32_t)weir_take_varint(&reader);
    head->parallelism = (uint32_t)weir_take_varint(&reader);
    head->exchange = (uint32_t)weir_take_varint(&reader);
    head->watermark = (weir_time)weir_take_u64(&reader);
    head->idle = weir_take_u8(&reader) != 0;
    head->origin = weir_bytes_string(weir_take_sized(&reader));
    message->entries.count = message->marks.count = 0;
    weir_arena_reset(&message->arena);
    bool is_known = head->exchange < plan->exchange_count && head->from < head->parallelism &&
                    head->parallelism <= WEIR_PARALLELISM_MAX;
    cargo form = is_known ? cargo_of(plan, head->exchange) : (cargo){0};
    if (is_known && decode_entries(&form, &reader, message) && !reader.failed && reader.left == 0) return WEIR_OK;
    return weir_fail(err, WEIR_IO, "a batch from another subtask cannot be read");
}

void weir_message_destroy(weir_message *message) {
    free(message->entries.items);
    free(message->marks.items);
    weir_arena_destroy(&message->arena);
}
