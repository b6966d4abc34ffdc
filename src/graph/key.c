#include "graph/key.h"

#include <ctype.h>

#include "base/nearest.h"
#include "graph/job.h"
#include "record/codec.h"
#include "record/text.h"

static void unwrap_optional(weir_field_path *path) {
    if (path->type->kind != WEIR_KIND_OPTIONAL) return;
    path->type = path->type->inner;
    path->presence[path->presence_count++] = path->offset + path->type->size;
}

bool weir_field_path_find(weir_job *job, const weir_type *record, const char *name, weir_site site,
                          weir_field_path *path) {
    *path = (weir_field_path){.type = record};
    unwrap_optional(path);
    weir_string rest = weir_text(name), part;
    while (weir_string_split(&rest, '.', &part)) {
        const weir_type *type = path->type;
        weir_nearest nearest = {.wanted = part.data};
        path->field = NULL;
        for (size_t i = 0; i < type->field_count; i++) {
            if (weir_string_is(part, type->fields[i].name)) path->field = &type->fields[i];
            weir_nearest_offer(&nearest, type->fields[i].name);
        }
        if (path->field == NULL || path->presence_count == WEIR_TYPE_DEPTH_MAX) {
            if (nearest.best != NULL)
                weir_job_fail(job, site, "%s has no field '%.*s'; the nearest is '%s'", type->name,
                              WEIR_STRING_ARGS(part), nearest.best);
            else
                weir_job_fail(job, site, "there is no field '%.*s': a %s has no fields", WEIR_STRING_ARGS(part),
                              type->name);
            return false;
        }
        path->offset += path->field->offset;
        path->type = path->field->type;
        unwrap_optional(path);
    }
    return true;
}

static bool find_function_result(weir_job *job, const weir_type *record, weir_key_selector *key) {
    const weir_function *function = key->options.function;
    if (!weir_job_check_function(job, function, WEIR_SHAPE_KEY, record, key->options.site)) return false;
    key->paths[key->path_count++] = (weir_field_path){.type = function->out};
    unwrap_optional(&key->paths[0]);
    return true;
}

static bool find_fields(weir_job *job, const weir_type *record, weir_key_selector *key) {
    for (; key->path_count < WEIR_MAX_KEY_FIELDS && key->options.fields[key->path_count] != NULL; key->path_count++)
        if (!weir_field_path_find(job, record, key->options.fields[key->path_count], key->options.site,
                                  &key->paths[key->path_count]))
            return false;
    if (key->path_count == 0) weir_job_fail(job, key->options.site, "a key needs a field or a WEIR_KEY");
    return key->path_count != 0;
}

static const weir_type *compose_type(weir_job *job, const weir_key_selector *key) {
    if (key->path_count == 1) return key->paths[0].type;
    weir_field *fields = weir_job_alloc(job, key->path_count * sizeof *fields);
    if (fields == NULL) return NULL;
    for (size_t i = 0; i < key->path_count; i++)
        fields[i] = (weir_field){.name = key->options.fields[i], .type = key->paths[i].type};
    const weir_type *type = weir_type_compose("key", fields, key->path_count, &job->arena);
    if (type == NULL) weir_job_fail(job, key->options.site, "out of memory");
    return type;
}

static bool can_be_missing(const weir_field_path *path) {
    return path->presence_count != 0 || path->type->kind == WEIR_KIND_STRING;
}

static void parse_defaults(weir_job *job, weir_key_selector *key) {
    for (size_t i = 0; key->options.default_key != NULL && i < key->path_count; i++) {
        if (!can_be_missing(&key->paths[i])) continue;
        void *value = weir_job_alloc(job, key->paths[i].type->size);
        weir_error problem;
        if (value != NULL &&
            weir_value_parse(key->paths[i].type, weir_text(key->options.default_key), value, &problem) != WEIR_OK)
            weir_job_fail(job, key->options.site, "the default key does not fit the key's type: %s", problem.message);
        key->defaults[i] = value;
    }
}

const weir_key_selector *weir_key_selector_new(weir_job *job, const weir_type *record,
                                               const weir_key_options *options) {
    weir_key_selector *key = weir_job_alloc(job, sizeof *key);
    if (key == NULL) return NULL;
    key->options = *options;
    if (!(options->function != NULL ? find_function_result(job, record, key) : find_fields(job, record, key)))
        return NULL;
    key->type = compose_type(job, key);
    parse_defaults(job, key);
    if (job->error.status != WEIR_OK) return NULL;
    key->is_string_field = options->function == NULL && key->type->kind == WEIR_KIND_STRING;

    key->is_integer_field =
        options->function == NULL && weir_is_wide_integer(key->type) && key->paths[0].presence_count == 0;
    return key;
}

/* An empty cell reads as an empty string, so that is a missing key too: otherwise all such records would share one
 * state. */
static const void *part_of(const weir_key_selector *key, size_t part, weir_context *ctx, const void *record) {
    const void *value = weir_field_at(&key->paths[part], record);
    if (value != NULL && (key->paths[part].type->kind != WEIR_KIND_STRING || ((const weir_string *)value)->size != 0))
        return value;
    if (key->defaults[part] == NULL)
        weir_reject(ctx, "its key '%s' is %s; to keep such records under one key, add .default_key = \"...\" at %s:%d",
                    key->options.function != NULL ? key->options.function->name : key->options.fields[part],
                    value != NULL ? "empty" : "absent", key->options.site.file, key->options.site.line);
    return key->defaults[part];
}

static const void *value_of(const weir_key_selector *key, weir_context *ctx, const void *record) {
    const weir_function *function = key->options.function;
    if (function != NULL) {
        void *result = weir_scratch(ctx, function->out->size);
        if (result == NULL) return NULL;
        function->call(ctx, record, result);
        if (ctx->failed) return NULL;
        record = result;
    }
    if (key->path_count == 1) return part_of(key, 0, ctx, record);
    uint8_t *parts = weir_scratch(ctx, key->type->size);
    for (size_t i = 0; parts != NULL && i < key->path_count; i++) {
        const void *part = part_of(key, i, ctx, record);
        if (part == NULL) return NULL;
        memcpy(parts + key->type->fields[i].offset, part, key->paths[i].type->size);
    }
    return parts;
}

weir_bytes weir_key_select(const weir_key_selector *key, weir_context *ctx, const void *record, weir_buf *buffer) {
    const void *value = value_of(key, ctx, record);
    if (value == NULL) return (weir_bytes){0};
    weir_bytes bytes;
    if (key->type->kind == WEIR_KIND_STRING) {
        bytes = weir_string_bytes(*(const weir_string *)value);
    } else {
        buffer->size = 0;
        weir_key_encode(key->type, value, buffer);
        if (buffer->failed) weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
        bytes = weir_buf_bytes(buffer);
    }
    if (bytes.size > WEIR_KEY_SIZE_MAX)
        weir_reject(ctx, "its key has %zu bytes, and the limit is %d; key by a shorter field", bytes.size,
                    WEIR_KEY_SIZE_MAX);
    return bytes;
}

static weir_kind key_kind(const weir_type *type) {
    return type->kind == WEIR_KIND_INT32 ? WEIR_KIND_INT64 : type->kind;
}

bool weir_key_types_match(const weir_type *a, const weir_type *b) {
    if (key_kind(a) != key_kind(b) || a->field_count != b->field_count) return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (!weir_key_types_match(a->fields[i].type, b->fields[i].type)) return false;
    return a->kind != WEIR_KIND_OPTIONAL || weir_key_types_match(a->inner, b->inner);
}

static bool is_separator(char c) {
    return c == ' ' || c == '_' || c == '-';
}

/* Headers match fields whatever their case and spacing, so such a column is no change. */
static bool names_match(const char *a, const char *b) {
    for (;; a++, b++) {
        while (is_separator(*a)) a++;
        while (is_separator(*b)) b++;
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
        if (*a == '\0') return true;
    }
}

static void describe_field(const weir_key_selector *key, size_t part, weir_settings columns, weir_buf *out) {
    const char *name = key->options.fields[part], *column = weir_settings_find(columns, name);
    if (column == NULL) column = key->paths[part].field->column;
    weir_buf_printf(out, "%s%s", part > 0 ? ", " : "", name);
    if (column != NULL && !names_match(column, name)) weir_buf_printf(out, " from column %s", column);
}

/* Without white space, which formatting the job's source may change. */
static void describe_expression(const char *text, weir_buf *out) {
    bool quoted = false;
    for (const char *next = text; *next != '\0'; next++) {
        if (*next == '\\' && next[1] != '\0')
            weir_put_u8(out, (uint8_t)*next++);
        else if (*next == '"' || *next == '\'')
            quoted = !quoted;
        if (quoted || *next != ' ') weir_put_u8(out, (uint8_t)*next);
    }
}

/* In the order of their fields, whatever order they were given in. */
static void describe_columns(weir_settings columns, const char *used_in, weir_buf *out) {
    for (const char *last = "";;) {
        const char *next = NULL;
        for (size_t i = 0; i < columns.count; i++) {
            const char *name = columns.items[i].name;
            if (strcmp(name, last) > 0 && (next == NULL || strcmp(name, next) < 0)) next = name;
        }
        if (next == NULL) return;
        const char *column = weir_settings_find(columns, next);
        if (!names_match(column, next) && (used_in == NULL || strstr(used_in, next) != NULL))
            weir_buf_printf(out, "; %s from column %s", next, column);
        last = next;
    }
}

/* An expression that passes `in` on whole may use any field. */
static bool names_its_fields(const char *text) {
    for (const char *in = strstr(text, "in"); in != NULL; in = strstr(in + 2, "in")) {
        bool starts = in == text || !(isalnum((unsigned char)in[-1]) || in[-1] == '_');
        bool ends = !(isalnum((unsigned char)in[2]) || in[2] == '_');
        if (starts && ends && strncmp(in + 2, "->", 2) != 0) return false;
    }
    return true;
}

void weir_key_describe(const weir_key_selector *key, weir_settings columns, bool from_input, weir_buf *out) {
    const weir_function *function = key->options.function;
    if (function != NULL) {
        const char *text = function->text != NULL ? function->text : function->name;
        describe_expression(text, out);
        describe_columns(columns, from_input && function->text != NULL && names_its_fields(text) ? text : NULL, out);
    } else {
        for (size_t i = 0; i < key->path_count; i++)
            describe_field(key, i, from_input ? columns : (weir_settings){0}, out);
        if (!from_input) describe_columns(columns, NULL, out);
    }
    if (key->options.version != 0) weir_buf_printf(out, "; version %d", key->options.version);
}
