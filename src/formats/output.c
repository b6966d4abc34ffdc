#include "formats/output.h"

#include "base/digits.h"
#include "base/error.h"
#include "base/vector.h"
#include "formats/utf8.h"

typedef struct compiler {
    weir_output_format *format;
    bool non_finite;
    weir_arena *arena;
    WEIR_VECTOR(weir_output_step) steps;
    weir_buf text; /* For the next step. */
    weir_buf header;
    size_t columns;
    bool all_text;
    bool failed;
} compiler;

static const char *checked(compiler *with, const char *text) {
    with->failed |= text == NULL;
    return text != NULL ? text : "";
}

static weir_string keep_text(compiler *with) {
    char *copy = weir_arena_zeroed(with->arena, 1, with->text.size + WEIR_STEP_PADDING);
    weir_string text = {checked(with, copy), with->text.size};
    if (copy != NULL && text.size > 0) memcpy(copy, with->text.data, text.size);
    with->text.size = 0;
    with->format->room += text.size;
    return text;
}

static void add_step(compiler *with, weir_output_step step) {
    step.before = keep_text(with);
    with->format->room += WEIR_NUMBER_ROOM;
    with->failed |= !weir_vector_push(&with->steps, step);
}

static void add_value(compiler *with, const weir_type *type, size_t offset, const char *path);

static void add_record(compiler *with, const weir_type *type, size_t offset, const char *path) {
    bool is_json = with->format->is_json;
    if (is_json) weir_put_u8(&with->text, '{');
    for (size_t i = 0; i < type->field_count; i++) {
        const weir_field *field = &type->fields[i];
        if (i > 0) weir_put_u8(&with->text, ',');
        if (is_json) weir_buf_printf(&with->text, "\"%s\":", field->name);
        add_value(with, field->type, offset + field->offset,
                  path == NULL ? field->name
                               : checked(with, weir_arena_printf(with->arena, "%s.%s", path, field->name)));
    }
    if (is_json) weir_put_u8(&with->text, '}');
}

static void add_optional(compiler *with, const weir_type *type, size_t offset, const char *path) {
    add_step(with, (weir_output_step){.kind = WEIR_KIND_OPTIONAL, .offset = offset + type->inner->size});
    size_t first_step = with->steps.count;
    size_t first_column = with->columns;
    add_value(with, type->inner, offset, path);
    if (with->text.size > 0) add_step(with, (weir_output_step){0});
    if (with->failed) return;
    if (with->format->is_json)
        weir_buf_printf(&with->text, "null");
    else
        for (size_t i = first_column + 1; i < with->columns; i++) weir_put_u8(&with->text, ',');
    with->steps.items[first_step - 1].absent = keep_text(with);
    with->steps.items[first_step - 1].inner_steps = with->steps.count - first_step;
}

static void add_value(compiler *with, const weir_type *type, size_t offset, const char *path) {
    if (type->kind == WEIR_KIND_RECORD) {
        add_record(with, type, offset, path);
        return;
    }
    if (type->kind == WEIR_KIND_OPTIONAL) {
        add_optional(with, type, offset, path);
        return;
    }
    weir_output_step step = {.kind = type->kind, .offset = offset};
    if (type->kind == WEIR_KIND_DOUBLE && !with->non_finite)
        step.not_finite = checked(
            with,
            weir_arena_printf(
                with->arena,
                "%s is NaN or infinite, and cannot be written; make the field optional and leave it absent", path));
    if (type->kind == WEIR_KIND_STRING)
        step.not_utf8 = checked(
            with, weir_arena_printf(
                      with->arena,
                      "%s is not UTF-8, and cannot be written; cut strings between characters, or make the field bytes",
                      path));
    with->all_text &= type->kind == WEIR_KIND_STRING || type->kind == WEIR_KIND_BYTES;
    weir_buf_printf(&with->header, "%s%s", with->columns++ > 0 ? "," : "", path);
    add_step(with, step);
}

static void compile(compiler *with, const weir_type *type) {
    weir_output_format *format = with->format;
    const char *line_end = format->is_excel ? "\r\n" : "\n";
    if (format->is_excel) weir_buf_printf(&with->header, WEIR_BYTE_ORDER_MARK);
    add_value(with, type, 0, type->kind == WEIR_KIND_RECORD ? NULL : "value");
    /* A blank line would be no record. */
    if (!with->failed && !format->is_json && with->columns == 1)
        for (size_t i = 0; i < with->steps.count; i++) with->steps.items[i].absent = weir_text("\"\"");
    weir_buf_printf(&with->text, "%s", line_end);
    weir_buf_printf(&with->header, "%s", line_end);
    add_step(with, (weir_output_step){0});
    if (with->failed || with->text.failed || with->header.failed) return;
    format->step_count = with->steps.count;
    format->steps = weir_arena_copy(with->arena, with->steps.items, with->steps.count * sizeof *with->steps.items);
    format->header.data = weir_arena_copy(with->arena, with->header.data, with->header.size);
    format->header.size = format->is_json ? 0 : with->header.size;
    format->may_equal_header = with->all_text && !format->is_json;
}

weir_status weir_output_format_new(const weir_format_options *options, weir_format_kind kind, const weir_type *type,
                                   weir_arena *arena, const weir_output_format **out, weir_error *err) {
    int dialect;
    weir_status status = weir_format_choice("--dialect", "exact|excel", options->dialect, &dialect, err);
    if (status != WEIR_OK) return status;
    weir_output_format *format = weir_arena_zeroed(arena, 1, sizeof *format);
    if (format == NULL) return weir_out_of_memory(err);
    format->is_json = kind == WEIR_FORMAT_JSONL;
    format->is_excel = dialect == 2 && !format->is_json;
    compiler with = {.format = format, .non_finite = options->non_finite, .arena = arena, .all_text = true};
    compile(&with, type);
    free(with.steps.items);
    weir_buf_destroy(&with.text);
    weir_buf_destroy(&with.header);
    if (format->steps == NULL || format->header.data == NULL) return weir_out_of_memory(err);
    *out = format;
    return WEIR_OK;
}

weir_bytes weir_format_header(const weir_output_format *format) {
    return format->header;
}
