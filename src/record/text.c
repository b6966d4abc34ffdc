#include "record/text.h"

#include <math.h>
#include <strings.h>

static bool is_word(weir_string text, const char *word) {
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static const char *read_bool(weir_string text, bool *value) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "f", "t", "n", "y"};
    for (size_t i = 0; i < WEIR_LENGTH(words); i++) {
        *value = i % 2 == 1;
        if (is_word(text, words[i])) return NULL;
    }
    return "is not true or false";
}

static const char *read_int32(weir_string text, weir_decimal_mark mark, int32_t *value) {
    int64_t wide;
    const char *problem = weir_read_int64(text, mark, &wide);
    if (problem != NULL) return problem;
    *value = (int32_t)wide;
    return *value == wide ? NULL : "does not fit in an int32";
}

static bool read_non_finite(weir_string text, double *value) {
    if (is_word(text, "nan"))
        *value = NAN;
    else if (is_word(text, "infinity") || is_word(text, "-infinity"))
        *value = text.data[0] == '-' ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}

void weir_marks_add(weir_marks *marks, weir_decimal_mark mark) {
    weir_decimal_mark first = marks->first;
    if (mark == WEIR_MARK_UNKNOWN || mark == first) return;
    if (first == WEIR_MARK_USUALLY_POINT && atomic_compare_exchange_strong(&marks->first, &first, mark)) return;
    if (first != mark) marks->are_mixed = true;
}

static const char *read_scalar(weir_kind kind, weir_string text, const weir_value_style *style, void *value) {
    switch (kind) {
    case WEIR_KIND_BOOL: return read_bool(text, value);
    case WEIR_KIND_INT32: return read_int32(text, style->mark, value);
    case WEIR_KIND_INT64: return weir_read_int64(text, style->mark, value);
    case WEIR_KIND_DECIMAL: return weir_read_decimal(text, style->mark, value);
    case WEIR_KIND_TIME: return weir_read_time(text, &style->time, value);
    case WEIR_KIND_DOUBLE:
        return style->non_finite && read_non_finite(text, value) ? NULL : weir_read_double(text, style->mark, value);
    default: return "is a single value, where a record is needed";
    }
}

const char *weir_scalar_read(weir_kind kind, weir_string text, const weir_value_style *style, void *value) {
    const char *problem = read_scalar(kind, text, style, value);
    bool is_stated = style->mark == WEIR_MARK_POINT || style->mark == WEIR_MARK_COMMA;
    if (problem != NULL || style->marks == NULL || is_stated || kind == WEIR_KIND_TIME) return problem;
    /* After a decimal comma, only a point can tell more. */
    if (style->marks->first != WEIR_MARK_COMMA || memchr(text.data, '.', text.size) != NULL)
        weir_marks_add(style->marks, weir_mark_taken_for(text));
    return NULL;
}

weir_status weir_value_parse(const weir_type *type, weir_string text, void *value, weir_error *err) {
    static const weir_value_style style = {.mark = WEIR_MARK_POINT, .time.unit = WEIR_EPOCH_MS, .non_finite = true};
    if (type->kind == WEIR_KIND_OPTIONAL) {
        memset(value, 0, type->size);
        if (text.size == 0) return WEIR_OK;
        ((bool *)value)[type->inner->size] = true;
        return weir_value_parse(type->inner, text, value, err);
    }
    const char *problem = NULL;
    if (type->kind == WEIR_KIND_STRING)
        *(weir_string *)value = text;
    else if (type->kind == WEIR_KIND_BYTES)
        *(weir_bytes *)value = weir_string_bytes(text);
    else
        problem = weir_scalar_read(type->kind, weir_string_trim(text), &style, value);
    return problem == NULL
               ? WEIR_OK
               : weir_fail(err, WEIR_BAD_RECORD, "'%.*s' %s", (int)WEIR_MIN(text.size, 200), text.data, problem);
}

static void print_bytes(weir_bytes bytes, weir_buf *out) {
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.data[i] >= ' ' && bytes.data[i] <= '~' && bytes.data[i] != '\\')
            weir_put_u8(out, bytes.data[i]);
        else
            weir_buf_printf(out, "\\x%02X", bytes.data[i]);
    }
}

static void print_record(const weir_type *type, const uint8_t *record, weir_buf *out) {
    weir_put_u8(out, '{');
    for (size_t i = 0; i < type->field_count; i++) {
        weir_buf_printf(out, "%s%s: ", i > 0 ? ", " : "", type->fields[i].name);
        weir_value_print(type->fields[i].type, record + type->fields[i].offset, out);
    }
    weir_put_u8(out, '}');
}

void weir_value_print(const weir_type *type, const void *value, weir_buf *out) {
    char text[WEIR_NUMBER_ROOM];
    switch (type->kind) {
    case WEIR_KIND_RECORD: print_record(type, value, out); break;
    case WEIR_KIND_BYTES: print_bytes(*(const weir_bytes *)value, out); break;
    case WEIR_KIND_STRING:
        weir_buf_append(out, ((const weir_string *)value)->data, ((const weir_string *)value)->size);
        break;
    case WEIR_KIND_OPTIONAL:
        if (((const bool *)value)[type->inner->size])
            weir_value_print(type->inner, value, out);
        else
            weir_buf_printf(out, "null");
        break;
    default: weir_buf_append(out, text, (size_t)(weir_scalar_write(text, type->kind, value) - text));
    }
    uint8_t *end = weir_buf_reserve(out, 1);
    if (end != NULL) *end = '\0';
}
