#include "record/codec.h"

#include <weir/arithmetic.h>

static inline bool is_text(const weir_type *type) {
    return type->kind == WEIR_KIND_STRING || type->kind == WEIR_KIND_BYTES;
}

size_t weir_encoded_size(const weir_type *type) {
    if (is_text(type)) return 0;
    if (type->kind == WEIR_KIND_OPTIONAL) {
        size_t inner = weir_encoded_size(type->inner);
        return inner != 0 ? 1 + inner : 0;
    }
    if (type->kind != WEIR_KIND_RECORD) return type->size;
    size_t total = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        size_t size = weir_encoded_size(type->fields[i].type);
        if (size == 0) return 0;
        total += size;
    }
    return total;
}

bool weir_type_is_plain(const weir_type *type) {
    if (type->kind != WEIR_KIND_RECORD) return !is_text(type) && type->kind != WEIR_KIND_OPTIONAL;
    size_t end = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const weir_field *field = &type->fields[i];
        if (field->offset != end || !weir_type_is_plain(field->type)) return false;
        end += field->type->size;
    }
    return end == type->size;
}

/* Scalars are handled inline, so a flat record costs one call. Each size is a constant, so copies are single moves. */

static void encode_compound(const weir_type *type, const uint8_t *value, weir_buf *out);

static inline __attribute__((always_inline)) void encode(const weir_type *type, const uint8_t *value, weir_buf *out) {
    switch (type->kind) {
    case WEIR_KIND_BOOL: weir_buf_append(out, value, 1); break;
    case WEIR_KIND_INT32: weir_buf_append(out, value, 4); break;
    case WEIR_KIND_INT64:
    case WEIR_KIND_DOUBLE:
    case WEIR_KIND_TIME: weir_buf_append(out, value, 8); break;
    case WEIR_KIND_DECIMAL: weir_buf_append(out, value, 16); break;
    case WEIR_KIND_STRING:
    case WEIR_KIND_BYTES: {
        weir_bytes text;
        memcpy(&text, value, sizeof text);
        weir_put_sized(out, text);
        break;
    }
    default: encode_compound(type, value, out);
    }
}

static void encode_compound(const weir_type *type, const uint8_t *value, weir_buf *out) {
    if (type->kind == WEIR_KIND_RECORD) {
        for (const weir_field *field = type->fields, *end = field + type->field_count; field != end; field++)
            encode(field->type, value + field->offset, out);
        return;
    }
    bool present = value[type->inner->size] != 0;
    weir_put_u8(out, present);
    if (present)
        encode(type->inner, value, out);
    else
        weir_put_zeros(out, weir_encoded_size(type->inner));
}

void weir_value_encode(const weir_type *type, const void *value, weir_buf *out) {
    encode(type, value, out);
}

static inline __attribute__((always_inline)) void take_into(weir_reader *reader, uint8_t *value, size_t size) {
    if (WEIR_LIKELY(reader->left >= size)) {
        memcpy(value, weir_take(reader, size).data, size);
        return;
    }
    weir_take(reader, size);
    memset(value, 0, size);
}

static inline bool take_flag(weir_reader *reader) {
    uint8_t flag = weir_take_u8(reader);
    if (WEIR_UNLIKELY(flag > 1)) reader->failed = true;
    return flag == 1;
}

static void decode_compound(const weir_type *type, weir_reader *reader, uint8_t *value);

static inline __attribute__((always_inline)) void decode(const weir_type *type, weir_reader *reader, uint8_t *value) {
    switch (type->kind) {
    case WEIR_KIND_BOOL: *value = take_flag(reader); break;
    case WEIR_KIND_INT32: take_into(reader, value, 4); break;
    case WEIR_KIND_INT64:
    case WEIR_KIND_DOUBLE:
    case WEIR_KIND_TIME: take_into(reader, value, 8); break;
    case WEIR_KIND_DECIMAL:
        take_into(reader, value, 16);
        if (WEIR_UNLIKELY(value[0] > WEIR_DECIMAL_DIGITS)) {
            reader->failed = true;
            value[0] = 0;
        }
        break;
    case WEIR_KIND_STRING:
    case WEIR_KIND_BYTES: {
        weir_bytes text = weir_take_sized(reader);
        memcpy(value, &text, sizeof text);
        break;
    }
    default: decode_compound(type, reader, value);
    }
}

static void decode_compound(const weir_type *type, weir_reader *reader, uint8_t *value) {
    if (type->kind == WEIR_KIND_RECORD) {
        for (const weir_field *field = type->fields, *end = field + type->field_count; field != end; field++)
            decode(field->type, reader, value + field->offset);
    } else if (take_flag(reader)) {
        decode(type->inner, reader, value);
        value[type->inner->size] = true;
    } else {
        weir_take(reader, weir_encoded_size(type->inner));
        memset(value, 0, type->size);
    }
}

void weir_value_decode(const weir_type *type, weir_reader *reader, void *value) {
    decode(type, reader, value);
}

weir_bytes weir_value_skip(const weir_type *type, weir_reader *reader) {
    const weir_reader start = *reader;
    if (is_text(type))
        weir_take_sized(reader);
    else if (type->kind == WEIR_KIND_RECORD)
        for (size_t i = 0; i < type->field_count; i++) weir_value_skip(type->fields[i].type, reader);
    else if (type->kind != WEIR_KIND_OPTIONAL)
        weir_take(reader, type->size);
    else if (take_flag(reader))
        weir_value_skip(type->inner, reader);
    else
        weir_take(reader, weir_encoded_size(type->inner));
    return (weir_bytes){start.next, start.left - reader->left};
}

static inline bool own_text(void *value, weir_arena *arena) {
    weir_bytes text;
    memcpy(&text, value, sizeof text);
    text.data = text.size == 0 ? (const uint8_t *)"" : weir_arena_copy(arena, text.data, text.size);
    if (text.data == NULL) return false;
    memcpy(value, &text, sizeof text);
    return true;
}

bool weir_value_own_strings(const weir_type *type, void *value, weir_arena *arena) {
    uint8_t *bytes = value;
    if (is_text(type)) return own_text(value, arena);
    if (type->kind == WEIR_KIND_OPTIONAL)
        return bytes[type->inner->size] == 0 || weir_value_own_strings(type->inner, value, arena);
    for (size_t i = 0; i < type->field_count; i++) {
        const weir_field *field = &type->fields[i];
        if (field->type->kind < WEIR_KIND_STRING) continue;
        bool owned = is_text(field->type) ? own_text(bytes + field->offset, arena)
                                          : weir_value_own_strings(field->type, bytes + field->offset, arena);
        if (!owned) return false;
    }
    return true;
}
