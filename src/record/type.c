#include "record/type.h"

static const weir_type *const scalars[] = {
    [WEIR_KIND_BOOL] = &weir_type_boolean,    [WEIR_KIND_INT32] = &weir_type_int32,
    [WEIR_KIND_INT64] = &weir_type_int64,     [WEIR_KIND_DOUBLE] = &weir_type_double,
    [WEIR_KIND_DECIMAL] = &weir_type_decimal, [WEIR_KIND_TIME] = &weir_type_time,
    [WEIR_KIND_STRING] = &weir_type_string,   [WEIR_KIND_BYTES] = &weir_type_bytes,
};

const weir_type *weir_scalar_type(unsigned kind) {
    return kind < WEIR_LENGTH(scalars) ? scalars[kind] : NULL;
}

bool weir_type_equal(const weir_type *a, const weir_type *b) {
    if (a == b) return true;
    if (a->kind != b->kind || a->field_count != b->field_count) return false;
    if (a->kind == WEIR_KIND_OPTIONAL) return weir_type_equal(a->inner, b->inner);
    for (size_t i = 0; i < a->field_count; i++) {
        const weir_field *left = &a->fields[i], *right = &b->fields[i];
        if (strcmp(left->name, right->name) != 0 || !weir_type_equal(left->type, right->type)) return false;
    }
    return true;
}

bool weir_type_has_strings(const weir_type *type) {
    if (type->kind == WEIR_KIND_OPTIONAL) return weir_type_has_strings(type->inner);
    for (size_t i = 0; i < type->field_count; i++)
        if (weir_type_has_strings(type->fields[i].type)) return true;
    return type->kind == WEIR_KIND_STRING || type->kind == WEIR_KIND_BYTES;
}

void weir_type_print(const weir_type *type, weir_buf *out) {
    weir_buf_printf(out, "%s", type->name);
    if (type->kind == WEIR_KIND_OPTIONAL) {
        weir_buf_printf(out, "(");
        weir_type_print(type->inner, out);
        weir_buf_printf(out, ")");
    }
    if (type->kind != WEIR_KIND_RECORD) return;
    for (size_t i = 0; i < type->field_count; i++) {
        weir_buf_printf(out, "%s%s: ", i == 0 ? "{" : ", ", type->fields[i].name);
        weir_type_print(type->fields[i].type, out);
    }
    weir_buf_printf(out, "}");
}

const char *weir_type_describe(const weir_type *type, weir_arena *arena) {
    weir_buf text = {0};
    weir_type_print(type, &text);
    const char *kept = text.failed ? NULL : weir_arena_text(arena, weir_bytes_string(weir_buf_bytes(&text)));
    weir_buf_destroy(&text);
    return kept;
}

static size_t alignment_of(const weir_type *type) {
    if (type->kind == WEIR_KIND_OPTIONAL) return alignment_of(type->inner);
    if (type->kind != WEIR_KIND_RECORD) return WEIR_MIN(type->size, sizeof(uint64_t));
    size_t widest = 1;
    for (size_t i = 0; i < type->field_count; i++) {
        size_t alignment = alignment_of(type->fields[i].type);
        widest = WEIR_MAX(widest, alignment);
    }
    return widest;
}

static size_t aligned_for(const weir_type *type, size_t size) {
    size_t alignment = alignment_of(type);
    return (size + alignment - 1) & ~(alignment - 1);
}

const weir_type *weir_type_compose(const char *name, weir_field *fields, size_t count, weir_arena *arena) {
    size_t end = 0;
    for (size_t i = 0; i < count; i++) {
        fields[i].offset = aligned_for(fields[i].type, end);
        end = fields[i].offset + fields[i].type->size;
    }
    weir_type record = {.kind = WEIR_KIND_RECORD, .name = name, .fields = fields, .field_count = count};
    record.size = aligned_for(&record, end);
    return weir_arena_copy(arena, &record, sizeof record);
}

const weir_type *weir_type_optional_of(const weir_type *inner, weir_arena *arena) {
    weir_type optional = {
        .kind = WEIR_KIND_OPTIONAL, .name = "optional", .size = aligned_for(inner, inner->size + 1), .inner = inner};
    return weir_arena_copy(arena, &optional, sizeof optional);
}

const weir_type *weir_type_copy(const weir_type *type, weir_arena *arena) {
    if (weir_scalar_type(type->kind) != NULL) return weir_scalar_type(type->kind);
    weir_type copy = *type;
    weir_field *fields = weir_arena_copy(arena, type->fields, type->field_count * sizeof *fields);
    if (fields == NULL || !weir_arena_own(arena, &copy.name)) return NULL;
    copy.fields = fields;
    for (weir_field *field = fields; field != fields + type->field_count; field++) {
        field->type = weir_type_copy(field->type, arena);
        if (field->type == NULL || !weir_arena_own(arena, &field->name) || !weir_arena_own(arena, &field->column) ||
            !weir_arena_own(arena, &field->formerly))
            return NULL;
    }
    if (type->kind == WEIR_KIND_OPTIONAL) {
        copy.inner = weir_type_copy(type->inner, arena);
        if (copy.inner == NULL) return NULL;
    }
    return weir_arena_copy(arena, &copy, sizeof copy);
}

void weir_type_encode(const weir_type *type, weir_buf *out) {
    weir_put_u8(out, (uint8_t)type->kind);
    if (type->kind == WEIR_KIND_OPTIONAL) weir_type_encode(type->inner, out);
    if (type->kind != WEIR_KIND_RECORD) return;
    weir_put_sized(out, weir_string_bytes(weir_text(type->name)));
    weir_put_varint(out, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        weir_put_sized(out, weir_string_bytes(weir_text(type->fields[i].name)));
        weir_type_encode(type->fields[i].type, out);
    }
}

/* `depth` counts records; an optional never holds another. */
static const weir_type *decode(weir_reader *reader, unsigned depth, weir_arena *arena) {
    uint8_t kind = weir_take_u8(reader);
    if (kind == WEIR_KIND_OPTIONAL) {
        if (reader->left == 0 || *reader->next == WEIR_KIND_OPTIONAL) return NULL;
        const weir_type *inner = decode(reader, depth, arena);
        return inner != NULL ? weir_type_optional_of(inner, arena) : NULL;
    }
    if (kind != WEIR_KIND_RECORD) return weir_scalar_type(kind);
    const char *name = weir_arena_text(arena, weir_bytes_string(weir_take_sized(reader)));
    uint64_t count = weir_take_varint(reader);
    if (name == NULL || depth > WEIR_TYPE_DEPTH_MAX || count == 0 || count > reader->left) return NULL;
    weir_field *fields = weir_arena_zeroed(arena, count, sizeof *fields);
    if (fields == NULL) return NULL;
    for (size_t i = 0; i < count; i++) {
        fields[i].name = weir_arena_text(arena, weir_bytes_string(weir_take_sized(reader)));
        fields[i].type = decode(reader, depth + 1, arena);
        if (fields[i].name == NULL || fields[i].type == NULL) return NULL;
    }
    return weir_type_compose(name, fields, count, arena);
}

const weir_type *weir_type_decode(weir_reader *reader, weir_arena *arena) {
    const weir_type *type = decode(reader, 0, arena);
    if (type == NULL) reader->failed = true;
    return reader->failed ? NULL : type;
}
