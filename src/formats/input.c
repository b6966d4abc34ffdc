#include "formats/input.h"

#include <strings.h>

#include "base/base64.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/nearest.h"
#include "formats/csv.h"
#include "formats/encoding.h"
#include "formats/utf8.h"

/* Names */

/* 0 for a character that does not count. */
static uint8_t folded(char c) {
    if (c == ' ' || c == '_' || c == '-' || c == '.' || c == '\t' || c == '\n' || c == '\r') return 0;
    return (uint8_t)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

uint64_t weir_name_hash(uint64_t hash, weir_string name) {
    for (size_t i = 0; i < name.size; i++) {
        uint8_t c = folded(name.data[i]);
        if (c != 0) hash = (hash + c) * 0x9E3779B97F4A7C15U;
    }
    return hash;
}

static bool names_are_alike(weir_string a, weir_string b) {
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < a.size && folded(a.data[i]) == 0) i++;
        while (j < b.size && folded(b.data[j]) == 0) j++;
        if (i == a.size || j == b.size) return i == a.size && j == b.size;
        if (folded(a.data[i]) != folded(b.data[j])) return false;
    }
}

weir_match weir_target_match(const weir_target *target, weir_string name) {
    if (target->column.size == 0) return WEIR_NO_MATCH;
    if (weir_string_equal(target->column, name)) return WEIR_EXACT_MATCH;
    return !target->exact && names_are_alike(target->column, name) ? WEIR_LOOSE_MATCH : WEIR_NO_MATCH;
}

/* Flattening */

typedef struct builder {
    weir_input_format *format;
    weir_settings columns;
    const char *input_name;
    weir_arena *arena;
    weir_error *err;
} builder;

/* What follows "INPUT." in the FIELD of a --column, or NULL. */
static const char *after_input_name(const builder *build, const char *name) {
    size_t size = strlen(build->input_name);
    return strncmp(name, build->input_name, size) == 0 && name[size] == '.' ? name + size + 1 : NULL;
}

static const char *stated_column(const builder *build, const char *path) {
    for (size_t i = build->columns.count; i-- > 0;) {
        const char *own = after_input_name(build, build->columns.items[i].name);
        if (own != NULL && strcmp(own, path) == 0) return build->columns.items[i].value;
    }
    return weir_settings_find(build->columns, path);
}

static const char *joined(weir_arena *arena, const char *outer, const char *inner) {
    return outer[0] == '\0' ? inner : weir_arena_printf(arena, "%s.%s", outer, inner);
}

static weir_status add_target(builder *build, const weir_type *type, weir_target target);

static weir_status add_fields(builder *build, const weir_type *type, const weir_target *nest) {
    bool is_left_out = nest->path[0] != '\0' && nest->column.size == 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const weir_field *field = &type->fields[i];
        weir_target target = {.offset = nest->offset + field->offset, .presence = nest->presence};
        target.path = joined(build->arena, nest->path, field->name);
        if (target.path == NULL) return weir_out_of_memory(build->err);
        const char *column = is_left_out ? "" : stated_column(build, target.path);
        if (column == NULL)
            column = joined(build->arena, nest->column.data, field->column != NULL ? field->column : field->name);
        if (column == NULL) return weir_out_of_memory(build->err);
        target.column = weir_text(column);
        weir_status status = add_target(build, field->type, target);
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

static weir_status add_target(builder *build, const weir_type *type, weir_target target) {
    weir_input_format *format = build->format;
    for (; type->kind == WEIR_KIND_OPTIONAL; type = type->inner) {
        weir_presence presence = {target.offset + type->inner->size, target.presence};
        target.presence = weir_arena_copy(build->arena, &presence, sizeof presence);
        if (target.presence == NULL) return weir_out_of_memory(build->err);
        format->has_optionals = target.optional = true;
    }
    if (target.column.size == 0 && target.presence == NULL)
        return weir_fail(build->err, WEIR_USAGE, "--column leaves '%s' with no column, but it is not optional",
                         target.path);
    if (WEIR_MAX(format->field_count, format->nest_count) == WEIR_FORMAT_FIELDS_MAX)
        return weir_fail(build->err, WEIR_USAGE, "'%s' has more than %d fields, which is the most that can be read",
                         format->type->name, WEIR_FORMAT_FIELDS_MAX);
    target.kind = type->kind;
    target.name_hash = weir_name_hash(0, target.column);
    uint64_t place[] = {format->fingerprint, target.kind, target.offset, target.presence ? target.presence->offset : 0,
                        weir_hash(weir_string_bytes(target.column))};
    format->fingerprint = weir_hash((weir_bytes){(const uint8_t *)place, sizeof place});
    if (type->kind != WEIR_KIND_RECORD) {
        format->fields[format->field_count++] = target;
        return WEIR_OK;
    }
    format->nests[format->nest_count++] = target;
    return add_fields(build, type, &target);
}

static bool has_path(const weir_input_format *format, const char *path, weir_nearest *nearest) {
    for (size_t i = 0; i < format->field_count + format->nest_count; i++) {
        const char *each = (i < format->field_count ? format->fields[i] : format->nests[i - format->field_count]).path;
        if (strcmp(each, path) == 0) return true;
        weir_nearest_offer(nearest, each);
    }
    return false;
}

/* A dotted name may be meant for another input, unless it starts with this one's name or one of its records. */
static weir_status check_columns(const builder *build) {
    for (size_t i = 0; i < build->columns.count; i++) {
        const char *name = build->columns.items[i].name;
        const char *own = after_input_name(build, name);
        weir_nearest nearest = {.wanted = own != NULL ? own : name};
        if (has_path(build->format, nearest.wanted, &nearest) || has_path(build->format, name, &nearest)) continue;
        bool is_ours = own != NULL || strchr(name, '.') == NULL;
        for (size_t n = 0; n < build->format->nest_count; n++)
            is_ours |= strncmp(name, build->format->nests[n].path, strcspn(name, ".")) == 0 &&
                       build->format->nests[n].path[strcspn(name, ".")] == '\0';
        if (is_ours)
            return weir_fail(build->err, WEIR_USAGE,
                             "--column %s names no field of '%s', whose nearest is '%s'. The form is FIELD=HEADER, or "
                             "INPUT.FIELD=HEADER for one of several inputs",
                             name, build->format->type->name, nearest.best != NULL ? nearest.best : "");
    }
    return WEIR_OK;
}

static weir_status flatten(builder *build) {
    weir_input_format *format = build->format;
    format->is_bare = format->type->kind != WEIR_KIND_RECORD;
    const char *stated = stated_column(build, "value");
    weir_target bare = {.path = "value", .column = weir_text(stated != NULL ? stated : "value")};
    weir_status status = format->is_bare
                             ? add_target(build, format->type, bare)
                             : add_fields(build, format->type, &(weir_target){.path = "", .column = {"", 0}});
    if (status != WEIR_OK) return status;
    for (weir_target *a = format->fields; a < format->fields + format->field_count; a++)
        for (const weir_target *b = format->fields; b < format->fields + format->field_count; b++)
            a->exact |= a->name_hash == b->name_hash && !weir_string_equal(a->column, b->column);
    return check_columns(build);
}

/* Options */

static weir_status read_delimiter(const char *text, uint8_t *out, weir_error *err) {
    if (text == NULL) return WEIR_OK;
    if (strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0) text = "\t";
    if (strcasecmp(text, "spaces") == 0) text = " ";
    *out = (uint8_t)text[0];
    if (strlen(text) == 1 && weir_csv_can_delimit(text[0])) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "--delimiter cannot be '%s'; it is tab, spaces or a character such as , ; or |",
                     text);
}

static weir_status read_style(const weir_format_options *options, weir_value_style *style, weir_error *err) {
    int mark;
    int order;
    int unit;
    if (weir_format_choice("--decimal-mark", "point|comma", options->decimal_mark, &mark, err) != WEIR_OK ||
        weir_format_choice("--date-order", "dmy|mdy", options->date_order, &order, err) != WEIR_OK ||
        weir_format_choice("--epoch-unit", "s|ms|us|ns", options->epoch_unit, &unit, err) != WEIR_OK)
        return WEIR_USAGE;
    style->mark = mark == 0 ? WEIR_MARK_USUALLY_POINT : mark == 1 ? WEIR_MARK_POINT : WEIR_MARK_COMMA;
    style->marks = options->marks;
    style->non_finite = options->non_finite;
    style->time.order = (weir_date_order)order;
    style->time.unit = (weir_epoch_unit)unit;
    style->time.zone_is_missing = options->zone_is_required && options->time_zone == NULL;
    if (options->time_zone == NULL || weir_zone_load(options->time_zone, &style->time.zone)) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE,
                     "--time-zone '%s' is not in the tz database; write one such as Europe/Paris or UTC",
                     options->time_zone);
}

static weir_status check_encoding(const char *encoding, weir_error *err) {
    weir_transcoder *transcoder;
    weir_status status = weir_transcoder_new(encoding, &transcoder, err);
    weir_transcoder_free(transcoder);
    return status;
}

weir_status weir_input_format_new(const weir_format_options *options, const char *input_name, const weir_type *type,
                                  weir_arena *arena, const weir_input_format **out, weir_error *err) {
    weir_input_format *format = weir_arena_zeroed(arena, 1, sizeof *format);
    weir_target *targets = weir_arena_alloc(arena, sizeof *targets * 2 * WEIR_FORMAT_FIELDS_MAX);
    if (format == NULL || targets == NULL) return weir_out_of_memory(err);
    format->type = type;
    format->fields = targets;
    format->nests = targets + WEIR_FORMAT_FIELDS_MAX;
    weir_status status = read_delimiter(options->delimiter, &format->delimiter, err);
    if (status == WEIR_OK) status = read_style(options, &format->style, err);
    if (status == WEIR_OK) status = check_encoding(options->encoding, err);
    if (status == WEIR_OK)
        status = flatten(&(builder){format, options->columns, input_name != NULL ? input_name : "input", arena, err});
    if (status != WEIR_OK) return status;
    weir_csv_layout_in_order(format, &format->message_layout);
    *out = format;
    return WEIR_OK;
}

/* Values */

weir_status weir_target_read(const weir_target *target, weir_string text, const weir_value_style *style,
                             weir_arena *scratch, uint8_t *record, weir_error *err) {
    void *value = record + target->offset;
    const char *problem = NULL;
    if (target->kind == WEIR_KIND_STRING) {
        *(weir_string *)value = text;
    } else if (target->kind == WEIR_KIND_BYTES) {
        uint8_t *data = weir_arena_alloc(scratch, text.size);
        if (data == NULL) return weir_out_of_memory(err);
        ((weir_bytes *)value)->data = data;
        if (!weir_base64_decode(text, data, &((weir_bytes *)value)->size)) problem = "is not Base64";
    } else {
        problem = weir_scalar_read(target->kind, weir_string_trim(text), style, value);
        if (problem != NULL && !weir_is_utf8(text.data, text.size)) problem = WEIR_NOT_UTF8;
    }
    if (problem != NULL)
        return weir_fail(err, WEIR_BAD_RECORD, "%s: '%s' %s", target->column.data, weir_excerpt_of(text).text, problem);
    weir_mark_present(target->presence, record);
    return WEIR_OK;
}

bool weir_settle_record(weir_records *records, void *record, weir_status status, const weir_error *err) {
    if (status == WEIR_OK) return true;
    memset(record, 0, records->record_size);
    weir_records_reject(records, "%s", err->message);
    return status != WEIR_NO_MEMORY;
}
