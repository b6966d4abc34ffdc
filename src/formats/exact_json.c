#include "formats/exact_json.h"

#include <math.h>

#include "base/base64.h"
#include "base/error.h"
#include "formats/utf8.h"
#include "record/text.h"

#define EXACT_IN_A_DOUBLE (INT64_C(1) << 53)
#define YEAR_1000 INT64_C(-30610224000000)
#define YEAR_10000 INT64_C(253402300800000)

static void write_base64(weir_bytes bytes, weir_buf *out) {
    weir_put_u8(out, '"');
    weir_base64_encode(bytes, out);
    weir_put_u8(out, '"');
}

static void write_string(weir_string text, weir_buf *out) {
    bool plain = true;
    for (size_t i = 0; i < text.size; i++)
        plain &= (signed char)text.data[i] >= ' ' && text.data[i] != '"' && text.data[i] != '\\';
    if (!plain && !weir_is_utf8(text.data, text.size)) {
        weir_put_literal(out, "{\"base64\":");
        write_base64(weir_string_bytes(text), out);
        weir_put_u8(out, '}');
        return;
    }
    weir_put_u8(out, '"');
    if (plain)
        weir_buf_append(out, text.data, text.size);
    else
        weir_append_json_escaped(text, out);
    weir_put_u8(out, '"');
}

void weir_exact_json_write_text(const char *text, weir_buf *out) {
    write_string(weir_text(text), out);
}

static void write_scalar(weir_kind kind, const void *value, weir_buf *out) {
    int64_t integer = kind == WEIR_KIND_TIME || kind == WEIR_KIND_INT64 ? *(const int64_t *)value : 0;
    if (kind == WEIR_KIND_TIME && (integer < YEAR_1000 || integer >= YEAR_10000)) kind = WEIR_KIND_INT64;
    bool quoted = kind == WEIR_KIND_DECIMAL || kind == WEIR_KIND_TIME || integer > EXACT_IN_A_DOUBLE ||
                  integer < -EXACT_IN_A_DOUBLE || (kind == WEIR_KIND_DOUBLE && !isfinite(*(const double *)value));
    char *to = (char *)weir_buf_reserve(out, WEIR_NUMBER_ROOM + 2);
    if (to == NULL) return;
    *to = '"';
    to = weir_scalar_write(to + quoted, kind, value);
    *to = '"';
    out->size = (size_t)((uint8_t *)to + quoted - out->data);
}

void weir_exact_json_write(const weir_type *type, const void *value, weir_buf *out) {
    switch (type->kind) {
    case WEIR_KIND_STRING: write_string(*(const weir_string *)value, out); break;
    case WEIR_KIND_BYTES: write_base64(*(const weir_bytes *)value, out); break;
    case WEIR_KIND_OPTIONAL:
        if (((const bool *)value)[type->inner->size])
            weir_exact_json_write(type->inner, value, out);
        else
            weir_put_literal(out, "null");
        break;
    case WEIR_KIND_RECORD:
        for (size_t i = 0; i < type->field_count; i++) {
            weir_put_u8(out, i == 0 ? '{' : ',');
            weir_exact_json_write_text(type->fields[i].name, out);
            weir_put_u8(out, ':');
            weir_exact_json_write(type->fields[i].type, (const uint8_t *)value + type->fields[i].offset, out);
        }
        weir_put_u8(out, '}');
        break;
    default: write_scalar(type->kind, value, out);
    }
}

static weir_status mismatch(const weir_type *type, const weir_json_node *node, weir_error *err) {
    const char *found = node->kind == WEIR_JSON_OBJECT ? "an object" : "a list";
    weir_excerpt text = weir_excerpt_of(node->text);
    if (node->kind == WEIR_JSON_STRING || node->kind == WEIR_JSON_WORD) found = text.text;
    return weir_fail(err, WEIR_BAD_RECORD, "expected %s %s, and found %s",
                     type->kind == WEIR_KIND_RECORD ? "an object with the fields of" : "a value of type", type->name,
                     found);
}

static weir_status read_base64(const weir_json_node *node, weir_arena *arena, weir_bytes *value, weir_error *err) {
    uint8_t *bytes = weir_arena_alloc(arena, node->text.size);
    if (bytes == NULL) return weir_out_of_memory(err);
    value->data = bytes;
    if (node->kind == WEIR_JSON_STRING && weir_base64_decode(node->text, bytes, &value->size)) return WEIR_OK;
    return weir_fail(err, WEIR_BAD_RECORD, "'%s' is not Base64", weir_excerpt_of(node->text).text);
}

static weir_status read_string(const weir_json_node *node, weir_arena *arena, weir_string *value, weir_error *err) {
    *value = node->text;
    if (node->kind == WEIR_JSON_STRING) return WEIR_OK;
    const weir_json_node *encoded = node->span == 2 ? weir_json_member(node, "base64") : NULL;
    if (encoded == NULL) return mismatch(WEIR_TYPE(string), node, err);
    weir_bytes bytes = {0};
    weir_status status = read_base64(encoded, arena, &bytes, err);
    *value = weir_bytes_string(bytes);
    return status;
}

static weir_status read_record(const weir_type *type, const weir_json_node *node, weir_arena *arena, uint8_t *value,
                               weir_error *err) {
    if (node->kind != WEIR_JSON_OBJECT) return mismatch(type, node, err);
    weir_json_each(member, node) {
        size_t i = 0;
        while (i < type->field_count && !weir_string_is(member->key, type->fields[i].name)) i++;
        if (i == type->field_count)
            return weir_fail(err, WEIR_BAD_RECORD, "%s has no field '%s'", type->name,
                             weir_excerpt_of(member->key).text);
        if (weir_json_member(node, type->fields[i].name) != member)
            return weir_fail(err, WEIR_BAD_RECORD, "field '%s' is given twice", type->fields[i].name);
    }
    for (const weir_field *field = type->fields; field < type->fields + type->field_count; field++) {
        const weir_json_node *member = weir_json_member(node, field->name);
        memset(value + field->offset, 0, field->type->size);
        if (member == NULL && field->type->kind != WEIR_KIND_OPTIONAL)
            return weir_fail(err, WEIR_BAD_RECORD, "field '%s' is missing", field->name);
        if (member != NULL && weir_exact_json_read(field->type, member, arena, value + field->offset, err) != WEIR_OK)
            return weir_error_prefix(err, "field '%s'", field->name);
    }
    return WEIR_OK;
}

weir_status weir_exact_json_read(const weir_type *type, const weir_json_node *node, weir_arena *arena, void *value,
                                 weir_error *err) {
    switch (type->kind) {
    case WEIR_KIND_RECORD: return read_record(type, node, arena, value, err);
    case WEIR_KIND_STRING: return read_string(node, arena, value, err);
    case WEIR_KIND_BYTES: return read_base64(node, arena, value, err);
    case WEIR_KIND_OPTIONAL:
        memset(value, 0, type->size);
        if (weir_json_is_null(node)) return WEIR_OK;
        ((bool *)value)[type->inner->size] = true;
        return weir_exact_json_read(type->inner, node, arena, value, err);
    default: break;
    }
    if (node->kind == WEIR_JSON_OBJECT || node->kind == WEIR_JSON_ARRAY || weir_json_is_null(node))
        return mismatch(type, node, err);
    if (type->kind == WEIR_KIND_TIME && weir_read_int64(node->text, WEIR_MARK_POINT, value) == NULL) return WEIR_OK;
    return weir_value_parse(type, node->text, value, err);
}
