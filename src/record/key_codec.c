/* Keys as bytes that sort as their values do. Whatever comes last in a key needs no end mark. */
#include <math.h>
#include <weir/arithmetic.h>

#include "record/codec.h"

#define SIGN_BIT (UINT64_C(1) << 63)
#define QUIET_NAN UINT64_C(0x7FF8000000000000)

enum {
    TEXT_END = 0,
    TEXT_ESCAPE = 1, /* Then the byte plus one, for the bytes 0 and 1. */
    DECIMAL_ZERO = 0x80,
    DECIMAL_BIAS = DECIMAL_ZERO + 1 + WEIR_DECIMAL_DIGITS,
    DECIMAL_PAIRS_MAX = 18,
};

typedef unsigned __int128 magnitude;

static inline void put_ordered(weir_buf *out, uint64_t bits) {
    weir_put_u64(out, __builtin_bswap64(bits));
}

static inline uint64_t take_ordered(weir_reader *reader) {
    return __builtin_bswap64(weir_take_u64(reader));
}

static void encode_double(const uint8_t *value, weir_buf *out) {
    double number;
    memcpy(&number, value, sizeof number);
    uint64_t bits = weir_load_u64(value);
    if (number == 0) bits = 0;
    if (isnan(number)) bits = QUIET_NAN;
    put_ordered(out, (bits & SIGN_BIT) != 0 ? ~bits : bits | SIGN_BIT);
}

/* The place of the point, then the digits in pairs, with no zeros at their end. Each pair is doubled, plus one if
 * another follows. A negative number has all its bits flipped. */
static void encode_decimal(const uint8_t *value, weir_buf *out) {
    __int128 units;
    memcpy(&units, value, sizeof units);
    units >>= 8;
    if (units == 0) {
        weir_put_u8(out, DECIMAL_ZERO);
        return;
    }
    uint8_t digits[DECIMAL_PAIRS_MAX * 2 + 1] = {0};
    uint8_t *end = &digits[sizeof digits - 1], *first = end;
    magnitude wide = (magnitude)(units < 0 ? -units : units);
    for (; wide > UINT64_MAX; wide /= 10) *--first = (uint8_t)(wide % 10);
    for (uint64_t rest = (uint64_t)wide; rest != 0; rest /= 10) *--first = (uint8_t)(rest % 10);

    uint8_t flip = units < 0 ? 0xFF : 0;
    weir_put_u8(out, (uint8_t)(DECIMAL_BIAS + (end - first) - value[0]) ^ flip);
    while (end[-1] == 0) end--;
    for (; first < end; first += 2)
        weir_put_u8(out, (uint8_t)(first[0] * 20 + first[1] * 2 + (first + 2 < end)) ^ flip);
}

static bool decode_decimal(weir_reader *reader, uint8_t *value) {
    uint8_t head = weir_take_u8(reader);
    memset(value, 0, sizeof(weir_decimal));
    if (head == DECIMAL_ZERO) return true;
    uint8_t flip = head < DECIMAL_ZERO ? 0xFF : 0;
    int point = (head ^ flip) - DECIMAL_BIAS, count = 0;
    magnitude units = 0;
    for (bool more = true; more; count += 2) {
        uint8_t pair = weir_take_u8(reader) ^ flip;
        if (pair >= 200 || count == DECIMAL_PAIRS_MAX * 2) return false;
        units = units * 100 + pair / 2;
        more = pair % 2 != 0;
    }
    if (point > DECIMAL_PAIRS_MAX * 2) return false;
    for (; count < point; count++) units *= 10;
    if (count > point && units % 10 == 0) {
        units /= 10;
        count--;
    }
    if (count - point > WEIR_DECIMAL_DIGITS || units >> 119 != 0) return false;
    magnitude packed = (flip != 0 ? -units : units) << 8 | (unsigned)(count - point);
    memcpy(value, &packed, sizeof packed);
    return true;
}

static void encode_text(const uint8_t *value, bool last, weir_buf *out) {
    weir_bytes text;
    memcpy(&text, value, sizeof text);
    if (last) {
        weir_buf_append(out, text.data, text.size);
        return;
    }
    uint8_t *to = weir_buf_reserve(out, text.size * 2 + 1);
    if (to == NULL) return;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (WEIR_UNLIKELY(byte <= TEXT_ESCAPE)) {
            *to++ = TEXT_ESCAPE;
            byte++;
        }
        *to++ = byte;
    }
    *to++ = TEXT_END;
    out->size = (size_t)(to - out->data);
}

static bool unescape(weir_bytes *text, weir_arena *arena) {
    uint8_t *plain = weir_arena_alloc(arena, text->size);
    if (plain == NULL) return false;
    size_t size = 0;
    for (size_t i = 0; i < text->size; i++) {
        bool escaped = text->data[i] == TEXT_ESCAPE;
        if (escaped && (++i == text->size || text->data[i] > TEXT_ESCAPE + 1)) return false;
        plain[size++] = (uint8_t)(text->data[i] - escaped);
    }
    *text = (weir_bytes){plain, size};
    return true;
}

static bool decode_text(weir_reader *reader, bool last, weir_arena *arena, uint8_t *value) {
    weir_bytes text;
    if (last) {
        text = weir_take(reader, reader->left);
    } else {
        const uint8_t *end = reader->left == 0 ? NULL : memchr(reader->next, TEXT_END, reader->left);
        if (end == NULL) return false;
        text = weir_take(reader, (size_t)(end - reader->next));
        weir_take(reader, 1);
        if (memchr(text.data, TEXT_ESCAPE, text.size) != NULL && !unescape(&text, arena)) return false;
    }
    memcpy(value, &text, sizeof text);
    return true;
}

static void encode(const weir_type *type, const uint8_t *value, bool last, weir_buf *out) {
    switch (type->kind) {
    case WEIR_KIND_BOOL: weir_put_u8(out, *value != 0); break;
    case WEIR_KIND_INT32: put_ordered(out, (uint64_t)(int64_t)(int32_t)weir_load_u32(value) ^ SIGN_BIT); break;
    case WEIR_KIND_INT64:
    case WEIR_KIND_TIME: put_ordered(out, weir_load_u64(value) ^ SIGN_BIT); break;
    case WEIR_KIND_DOUBLE: encode_double(value, out); break;
    case WEIR_KIND_DECIMAL: encode_decimal(value, out); break;
    case WEIR_KIND_STRING:
    case WEIR_KIND_BYTES: encode_text(value, last, out); break;
    case WEIR_KIND_RECORD:
        for (size_t i = 0; i < type->field_count; i++)
            encode(type->fields[i].type, value + type->fields[i].offset, last && i + 1 == type->field_count, out);
        break;
    case WEIR_KIND_OPTIONAL:
        weir_put_u8(out, value[type->inner->size] != 0);
        if (value[type->inner->size] != 0) encode(type->inner, value, last, out);
        break;
    }
}

void weir_key_encode(const weir_type *type, const void *value, weir_buf *out) {
    if (weir_is_wide_integer(type))
        weir_put_u64(out, weir_integer_key(*(const int64_t *)value));
    else
        encode(type, value, true, out);
}

static bool decode(const weir_type *type, weir_reader *reader, bool last, weir_arena *arena, uint8_t *value) {
    uint64_t bits;
    switch (type->kind) {
    case WEIR_KIND_BOOL:
        bits = weir_take_u8(reader);
        *value = bits != 0;
        return bits <= 1;
    case WEIR_KIND_INT32:
    case WEIR_KIND_INT64:
    case WEIR_KIND_TIME:
        bits = take_ordered(reader) ^ SIGN_BIT;
        memcpy(value, &bits, type->size);
        return type->kind != WEIR_KIND_INT32 || (int64_t)bits == (int32_t)bits;
    case WEIR_KIND_DOUBLE:
        bits = take_ordered(reader);
        bits = (bits & SIGN_BIT) != 0 ? bits ^ SIGN_BIT : ~bits;
        memcpy(value, &bits, sizeof bits);
        return true;
    case WEIR_KIND_DECIMAL: return decode_decimal(reader, value);
    case WEIR_KIND_STRING:
    case WEIR_KIND_BYTES: return decode_text(reader, last, arena, value);
    case WEIR_KIND_RECORD:
        for (size_t i = 0; i < type->field_count; i++) {
            const weir_field *field = &type->fields[i];
            if (!decode(field->type, reader, last && i + 1 == type->field_count, arena, value + field->offset))
                return false;
        }
        return true;
    case WEIR_KIND_OPTIONAL:
        bits = weir_take_u8(reader);
        memset(value, 0, type->size);
        value[type->inner->size] = bits != 0;
        return bits == 0 || (bits == 1 && decode(type->inner, reader, last, arena, value));
    }
    return false;
}

bool weir_key_decode(const weir_type *type, weir_bytes bytes, weir_arena *arena, void *value) {
    weir_reader reader = weir_reader_of(bytes);
    return decode(type, &reader, true, arena, value) && !reader.failed && reader.left == 0;
}
