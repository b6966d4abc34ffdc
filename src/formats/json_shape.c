/* A valid line stays valid, and keeps its keys, when its strings and words are swapped for other valid ones. So a line
 * that equals a known one around those values needs no parser. */
#include <ctype.h>

#include "base/error.h"
#include "formats/cut.h"
#include "formats/json.h"
#include "formats/lanes.h"
#include "formats/utf8.h"

static void learn(const weir_input_format *format, weir_json_reader *reader, weir_string line, const uint8_t *record) {
    weir_json_shape *shape = &reader->shapes[reader->oldest];
    shape->slots.count = shape->texts.size = 0;
    if (!weir_vector_reserve(&shape->slots, reader->values.count + 1)) return;
    weir_buf_append(&shape->texts, record, format->type->size);
    const char *at = line.data;
    for (size_t i = 0; i <= reader->values.count; i++) {
        weir_json_value value = {{line.data + line.size, 0}, -1, false};
        if (i < reader->values.count) value = reader->values.items[i];
        if (value.is_fixed) continue;
        weir_json_slot slot = {.before = (uint32_t)shape->texts.size, .before_size = (uint32_t)(value.raw.data - at)};
        weir_buf_append(&shape->texts, at, slot.before_size);
        at = value.raw.data + value.raw.size;
        if (value.field >= 0) {
            const weir_target *field = &format->fields[value.field];
            slot.kind = field->kind;
            slot.offset = (uint32_t)field->offset;
            if (field->optional && field->presence->outer == NULL) slot.present = (uint32_t)field->presence->offset;
        }
        shape->slots.items[shape->slots.count++] = slot;
    }
    if (weir_buf_reserve(&shape->texts, WEIR_LANES) == NULL || shape->texts.failed) {
        shape->slots.count = 0;
        return;
    }
    memset(shape->texts.data + shape->texts.size, 0, WEIR_LANES);
    reader->current = reader->oldest;
    reader->oldest = (reader->oldest + 1) % WEIR_JSON_SHAPES;
}

WEIR_INLINE bool starts_with(const char *at, const char *text, size_t size) {
    for (; size > WEIR_LANES; size -= WEIR_LANES, at += WEIR_LANES, text += WEIR_LANES)
        if (weir_match_bits(weir_lanes_at(at) != weir_lanes_at(text)) != 0) return false;
    return (weir_match_bits(weir_lanes_at(at) != weir_lanes_at(text)) & ((1U << size) - 1)) == 0;
}

/* The first quote, backslash or control character, or somewhere from `end` on. */
WEIR_INLINE const char *plain_text_end(const char *at, const char *end) {
    for (; at < end; at += WEIR_LANES) {
        weir_lanes lanes = weir_lanes_at(at);
        unsigned found = weir_match_bits((lanes == '"') | (lanes == '\\') | (lanes < ' '));
        if (WEIR_LIKELY(found != 0)) return at + __builtin_ctz(found);
    }
    return at;
}

/* 0 if none is at `at`, or if it may be half of a surrogate pair. */
static size_t simple_escape_size(const char *at, const char *end) {
    if (end - at < 2 || at[0] != '\\' || at[1] == '\0') return 0;
    if (at[1] != 'u') return strchr("\"\\/bfnrt", at[1]) != NULL ? 2 : 0;
    for (int i = 2; i < 6; i++)
        if (!isxdigit((uint8_t)at[i])) return 0;
    return (at[2] | 0x20) != 'd' ? 6 : 0;
}

/* The value functions return its end, or NULL if it needs the parser. */

static const char *read_any_value(const weir_json_slot *slot, const weir_value_style *style, const char *at,
                                  const char *end, uint8_t *record) {
    weir_value_style own = *style;
    weir_string text;
    const char *next;
    if (*at == '"') {
        next = plain_text_end(at + 1, end);
        for (size_t size; slot->kind == 0 && (size = simple_escape_size(next, end)) > 0;)
            next = plain_text_end(next + size, end);
        if (next >= end || *next != '"') return NULL;
        text = (weir_string){at + 1, (size_t)(next++ - at - 1)};
    } else {
        next = weir_json_word_end(at, end);
        if (next == NULL) return NULL;
        text = (weir_string){at, (size_t)(next - at)};
        own.mark = WEIR_MARK_POINT;
    }
    if (slot->kind == 0) return next;
    uint8_t *value = record + slot->offset;
    if (*at == 'n') {
        if (slot->present == 0) return NULL;
        memset(value, 0, slot->present - slot->offset + 1);
        return next;
    }
    if (slot->present != 0) record[slot->present] = true;
    if (slot->kind == WEIR_KIND_STRING) {
        *(weir_string *)value = text;
        return next;
    }
    weir_plain_number number;
    if (weir_kind_is_numeric(slot->kind) && weir_scan_plain(text.data, &number) == text.data + text.size &&
        weir_store_plain(slot->kind, &number, &own, value))
        return next;
    return weir_scalar_read(slot->kind, text, &own, value) == NULL ? next : NULL;
}

WEIR_INLINE const char *read_plain_number(weir_kind kind, weir_epoch_unit unit, const char *at, void *value) {
    weir_plain_number number;
    const char *next = weir_scan_plain(at, &number);
    if (WEIR_UNLIKELY(next == NULL || weir_is_digit(*next) || (*next | 0x20) == 'e')) return NULL;
    at += number.negative;
    if (WEIR_UNLIKELY((at[0] == '0') & weir_is_digit(at[1]))) return NULL;
    return weir_store_plain(kind, &number, &(weir_value_style){.mark = WEIR_MARK_POINT, .time.unit = unit}, value)
               ? next
               : NULL;
}

WEIR_INLINE const char *read_plain_value(const weir_json_slot *slot, weir_epoch_unit unit, const char *at,
                                         const char *end, uint8_t *record) {
    void *value = record + slot->offset;
    if (slot->kind == WEIR_KIND_STRING) {
        const char *next = plain_text_end(at + 1, end);
        if (WEIR_UNLIKELY(*at != '"' || *next != '"')) return NULL;
        *(weir_string *)value = (weir_string){at + 1, (size_t)(next - at - 1)};
        return next + 1;
    }
    if (slot->kind == WEIR_KIND_DECIMAL) return read_plain_number(WEIR_KIND_DECIMAL, unit, at, value);
    if (slot->kind == WEIR_KIND_DOUBLE) return read_plain_number(WEIR_KIND_DOUBLE, unit, at, value);
    return weir_kind_is_numeric(slot->kind) ? read_plain_number(slot->kind, unit, at, value) : NULL;
}

typedef enum outcome { MATCHED, OTHER_SHAPE, HARD_VALUE } outcome;

/* `newline` is negative if only `end` ends the value. */
WEIR_INLINE outcome match_shape(const weir_input_format *format, const weir_json_shape *shape, const char **text,
                                const char *end, int newline, uint8_t *record) {
    if (shape->slots.count == 0) return OTHER_SHAPE;
    const char *texts = (const char *)shape->texts.data;
    const weir_json_slot *last = shape->slots.items + shape->slots.count - 1;
    const char *at = *text;
    if (format->has_optionals) memcpy(record, texts, format->type->size);
    for (const weir_json_slot *slot = shape->slots.items;; slot++) {
        if (WEIR_UNLIKELY(end - at < slot->before_size || !starts_with(at, texts + slot->before, slot->before_size)))
            return OTHER_SHAPE;
        at += slot->before_size;
        if (slot == last) break;
        const char *next = read_plain_value(slot, format->style.time.unit, at, end, record);
        if (next == NULL) {
            next = read_any_value(slot, &format->style, at, end, record);
            if (next == NULL) return strchr("{[] n", *at) != NULL ? OTHER_SHAPE : HARD_VALUE;
        } else if (slot->present != 0) {
            record[slot->present] = true;
        }
        at = next;
    }
    if (WEIR_UNLIKELY(at < end && (uint8_t)*at++ != newline)) return OTHER_SHAPE;
    *text = at;
    return MATCHED;
}

WEIR_INLINE outcome match_shapes(const weir_input_format *format, weir_json_reader *reader, const char **text,
                                 const char *end, int newline, uint8_t *record) {
    for (unsigned tried = 0; tried < WEIR_JSON_SHAPES; tried++) {
        outcome result = match_shape(format, &reader->shapes[reader->current], text, end, newline, record);
        if (WEIR_LIKELY(result != OTHER_SHAPE)) return result;
        reader->current = (reader->current + 1) % WEIR_JSON_SHAPES;
    }
    return OTHER_SHAPE;
}

static weir_status parse(const weir_input_format *format, weir_json_reader *reader, weir_string line, bool is_new,
                         weir_arena *scratch, uint8_t *record, weir_error *err) {
    weir_status status = weir_json_read(format, reader, line, scratch, record, err);
    if (status == WEIR_OK && is_new && reader->can_learn) learn(format, reader, line, record);
    return status;
}

static weir_json_reader *reader_of(weir_decoder *decoder, const weir_input_format *format, int newline) {
    if (decoder->json == NULL) decoder->json = calloc(1, sizeof *decoder->json);
    weir_json_reader *reader = decoder->json;
    if (reader == NULL || (reader->parser == NULL && (reader->parser = weir_json_parser_new()) == NULL)) return NULL;
    uint64_t purpose = format->fingerprint + (uint64_t)newline;
    for (int i = 0; i < WEIR_JSON_SHAPES && reader->shapes_are_for != purpose; i++) reader->shapes[i].slots.count = 0;
    reader->shapes_are_for = purpose;
    return reader;
}

void weir_json_reader_free(weir_json_reader *reader) {
    if (reader == NULL) return;
    weir_json_parser_free(reader->parser);
    weir_buf_destroy(&reader->path);
    free(reader->values.items);
    for (int i = 0; i < WEIR_JSON_SHAPES; i++) {
        free(reader->shapes[i].slots.items);
        weir_buf_destroy(&reader->shapes[i].texts);
    }
    free(reader);
}

bool weir_json_decode(const weir_input_format *format, const weir_layout *layout, weir_decoder *decoder,
                      weir_string text, weir_arena *scratch, weir_records *records) {
    weir_json_reader *reader = reader_of(decoder, format, layout->newline);
    if (reader == NULL) return false;
    bool is_utf8 = weir_is_utf8(text.data, text.size);
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        if (WEIR_UNLIKELY(*at != '{')) {
            weir_string rest = {at, (size_t)(end - at)};
            if (!weir_json_is_record(weir_take_record(layout, &rest))) {
                at = rest.data;
                continue;
            }
        }
        uint8_t *record = weir_records_add(records, 1);
        if (WEIR_UNLIKELY(record == NULL)) return false;
        outcome result = is_utf8 ? match_shapes(format, reader, &at, end, layout->newline, record) : HARD_VALUE;
        if (WEIR_LIKELY(result == MATCHED)) continue;
        weir_string rest = {at, (size_t)(end - at)};
        weir_error err;
        weir_status status =
            parse(format, reader, weir_take_record(layout, &rest), result == OTHER_SHAPE, scratch, record, &err);
        if (!weir_settle_record(records, record, status, &err)) return false;
        at = rest.data;
    }
    return true;
}

weir_status weir_json_decode_one(const weir_input_format *format, weir_decoder *decoder, weir_string text,
                                 weir_arena *scratch, uint8_t *record, weir_error *err) {
    weir_json_reader *reader = reader_of(decoder, format, -1);
    if (reader == NULL) return weir_out_of_memory(err);
    const char *at = text.data;
    outcome result =
        weir_is_utf8(text.data, text.size) ? match_shapes(format, reader, &at, at + text.size, -1, record) : HARD_VALUE;
    return result == MATCHED ? WEIR_OK : parse(format, reader, text, result == OTHER_SHAPE, scratch, record, err);
}
