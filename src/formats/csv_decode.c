/* Each record is tried in one pass that converts cells as it finds them. That pass gives up at anything unusual, and
 * weir_csv_read, which defines the format and words the errors, starts over. */
#include "base/error.h"
#include "formats/csv.h"
#include "formats/lanes.h"
#include "formats/utf8.h"

static weir_value_style style_of(const weir_input_format *format, const weir_layout *layout) {
    weir_value_style style = format->style;
    if (style.mark == WEIR_MARK_USUALLY_POINT && (layout->flags & WEIR_CSV_MAY_GROUP)) style.mark = WEIR_MARK_UNKNOWN;
    if (layout->delimiter == ';')
        style.marks = NULL; /* Nothing is guessed there, and it says nothing of other files. */
    return style;
}

/* The careful way */

/* Aligned columns show an empty cell only as a gap, so each cell goes to the column that it stands under. */
static bool spread_under_header(const weir_layout *layout, weir_row *row) {
    if (layout->column_count > WEIR_LENGTH(layout->column_start)) return false;
    size_t left = row->count;
    for (size_t column = layout->column_count; column-- > 0;) {
        weir_cell cell = {.text = {"", 0}};
        if (left > 0 && (column == 0 || row->cells[left - 1].last >= layout->column_start[column])) {
            cell = row->cells[--left];
            if (column > 0 && cell.first <= layout->column_start[column - 1]) return false;
        }
        if (left > column) return false;
        row->cells[column] = cell;
    }
    row->count = layout->column_count;
    return true;
}

static weir_status check_width(const weir_layout *layout, weir_row *row, weir_error *err) {
    size_t wanted = layout->column_count;
    if (row->count >= layout->named_count && row->count <= wanted) return WEIR_OK;
    if (row->count > wanted && row->filled <= wanted && (layout->flags & WEIR_CSV_ENDS_FILLED)) return WEIR_OK;
    if (row->count < wanted && layout->delimiter == ' ' && !(layout->flags & WEIR_CSV_SINGLE_SPACES) &&
        spread_under_header(layout, row))
        return WEIR_OK;
    return weir_fail(err, WEIR_BAD_RECORD, "the row has %zu cell%s, but there %s %zu column%s; %s", row->count,
                     row->count == 1 ? "" : "s", wanted == 1 ? "is" : "are", wanted, wanted == 1 ? "" : "s",
                     row->count > wanted ? "put quotes around a value that holds the delimiter"
                                         : "complete the row or remove it");
}

static bool undouble_quotes(weir_string *text, weir_arena *scratch) {
    if (memchr(text->data, '"', text->size) == NULL) return true;
    char *copy = weir_arena_alloc(scratch, text->size);
    if (copy == NULL) return false;
    size_t size = 0;
    for (size_t i = 0; i < text->size; i += text->data[i] == '"' ? 2 : 1) copy[size++] = text->data[i];
    *text = (weir_string){copy, size};
    return true;
}

static bool holds_text(const weir_target *field) {
    return field->kind == WEIR_KIND_STRING || field->kind == WEIR_KIND_BYTES;
}

static bool has_value(const weir_layout *layout, const weir_target *field, const weir_cell *cell) {
    if (!holds_text(field)) return weir_string_trim(cell->text).size > 0;
    return cell->text.size > 0 || (cell->quoted && !(layout->flags & WEIR_CSV_QUOTES_ALL));
}

weir_status weir_csv_read(const weir_input_format *format, const weir_layout *layout, weir_string text,
                          weir_cell *cells, weir_arena *scratch, uint8_t *record, weir_error *err) {
    weir_row row = {.cells = cells, .capacity = layout->column_count};
    const char *problem = weir_csv_split(layout, weir_without_mark(text), &row);
    if (problem != NULL) return weir_fail(err, WEIR_BAD_RECORD, "%s", problem);
    weir_status status = check_width(layout, &row, err);
    if (status != WEIR_OK) return status;

    weir_value_style style = style_of(format, layout);
    memset(record, 0, format->type->size);
    for (size_t i = 0; i < format->field_count; i++) {
        const weir_target *field = &format->fields[i];
        if (layout->column_of[i] == WEIR_NO_COLUMN || !has_value(layout, field, &cells[layout->column_of[i]])) continue;
        weir_cell cell = cells[layout->column_of[i]];
        if (cell.quoted && !undouble_quotes(&cell.text, scratch)) return weir_out_of_memory(err);
        if (field->kind == WEIR_KIND_STRING && !weir_is_utf8(cell.text.data, cell.text.size))
            return weir_fail(err, WEIR_BAD_RECORD, "%s: '%s' " WEIR_NOT_UTF8, field->column.data,
                             weir_excerpt_of(cell.text).text);
        status = weir_target_read(field, cell.text, &style, scratch, record, err);
        if (status != WEIR_OK) return status;
    }
    for (size_t i = 0; i < format->field_count; i++) {
        const weir_target *field = &format->fields[i];
        if (!weir_target_is_needed(field, record)) continue;
        if (layout->column_of[i] != WEIR_NO_COLUMN && has_value(layout, field, &cells[layout->column_of[i]])) continue;
        if (!holds_text(field))
            return weir_fail(err, WEIR_BAD_RECORD, "%s is empty; fill it in, or make the field optional", field->path);
        memcpy(record + field->offset, &(weir_string){"", 0}, sizeof(weir_string));
    }
    return WEIR_OK;
}

/* The quick way */

typedef struct column {
    weir_kind kind; /* 0 if it is not read. */
    uint32_t offset;
    uint32_t present; /* The offset of its flag, or 0. */
} column;

typedef struct plan {
    const column *columns;
    const column *last;
    weir_value_style style;
    uint8_t delimiter;
    bool quotes_all;
} plan;

static bool plan_columns(const weir_input_format *format, const weir_layout *layout, column *columns) {
    if (layout->delimiter == ' ' || layout->newline != '\n') return false;
    memset(columns, 0, layout->column_count * sizeof *columns);
    for (size_t i = 0; i < format->field_count; i++) {
        const weir_target *field = &format->fields[i];
        if (field->presence != NULL && (!field->optional || field->presence->outer != NULL)) return false;
        if (layout->column_of[i] == WEIR_NO_COLUMN) continue;
        column *place = &columns[layout->column_of[i]];
        if (place->kind != 0 || field->kind == WEIR_KIND_BYTES) return false;
        *place =
            (column){field->kind, (uint32_t)field->offset, field->presence ? (uint32_t)field->presence->offset : 0};
    }
    return true;
}

/* The cell functions return where the next cell or row starts, less one, or NULL. */

static const char *read_any_cell(const plan *with, const column *place, const char *at, const char *end,
                                 uint8_t *record) {
    while (*at != '\n' && weir_is_padding(*at, with->delimiter)) at++;
    bool quoted = *at == '"';
    at += quoted;
    const char *next = weir_find_either(at, end, quoted ? '"' : with->delimiter, '\n');
    const char *stop = next;
    if (quoted) {
        if (*next++ != '"') return NULL;
        next += *next == '\r';
    } else {
        while (stop > at && weir_is_padding(stop[-1], with->delimiter)) stop--;
    }
    if (place->kind == 0) return next;
    weir_string text = {at, (size_t)(stop - at)};
    if (place->present != 0) {
        if (text.size == 0 && (!quoted || with->quotes_all)) return next;
        record[place->present] = true;
    }
    void *value = record + place->offset;
    if (place->kind == WEIR_KIND_STRING) {
        *(weir_string *)value = text;
        return next;
    }
    weir_plain_number number;
    if (weir_kind_is_numeric(place->kind) && weir_scan_plain(at, &number) == stop &&
        weir_store_plain(place->kind, &number, &with->style, value))
        return next;
    return weir_scalar_read(place->kind, text, &with->style, value) == NULL ? next : NULL;
}

WEIR_INLINE const char *read_plain_number(const plan *with, weir_kind kind, const char *at, uint8_t after,
                                          void *value) {
    weir_plain_number number;
    const char *next = weir_scan_plain(at, &number);
    if (WEIR_UNLIKELY(next == NULL)) return NULL;
    if (WEIR_UNLIKELY((uint8_t)*next != after) && (*next++ != '\r' || (uint8_t)*next != after)) return NULL;
    return weir_store_plain(kind, &number, &with->style, value) ? next : NULL;
}

WEIR_INLINE const char *read_plain_cell(const plan *with, const column *place, const char *at, const char *end,
                                        uint8_t after, uint8_t *record) {
    void *value = record + place->offset;
    if (place->kind == WEIR_KIND_STRING || place->kind == 0) {
        if (WEIR_UNLIKELY((uint8_t)*at <= '"' || *at == (char)with->delimiter)) return NULL;
        const char *next = weir_find_either(at, end, with->delimiter, '\n');
        if (place->kind == 0) return next;
        if (WEIR_UNLIKELY((uint8_t)next[-1] <= ' ')) return NULL;
        *(weir_string *)value = (weir_string){at, (size_t)(next - at)};
        return next;
    }
    /* A copy of the code for each kind lets the processor predict each column's branches apart. */
    if (place->kind == WEIR_KIND_DECIMAL) return read_plain_number(with, WEIR_KIND_DECIMAL, at, after, value);
    if (place->kind == WEIR_KIND_DOUBLE) return read_plain_number(with, WEIR_KIND_DOUBLE, at, after, value);
    return place->kind == WEIR_KIND_BOOL ? NULL : read_plain_number(with, place->kind, at, after, value);
}

/* A line feed precedes `end`, so no scan passes it. */
WEIR_INLINE const char *read_row(const plan *with, const char *at, const char *end, uint8_t *record) {
    for (const column *place = with->columns;; place++) {
        uint8_t after = place == with->last ? '\n' : with->delimiter;
        const char *next = read_plain_cell(with, place, at, end, after, record);
        if (WEIR_UNLIKELY(next == NULL)) {
            next = read_any_cell(with, place, at, end, record);
            if (next == NULL) return NULL;
        } else if (place->present != 0) {
            record[place->present] = true;
        }
        if (WEIR_UNLIKELY((uint8_t)*next != after)) return NULL;
        at = next + 1;
        if (place == with->last) return at;
    }
}

/* True of most rows, and of none that weir_csv_is_record refuses or that starts with a byte order mark. */
WEIR_INLINE bool is_surely_record(const weir_layout *layout, uint64_t header_mask, const char *at) {
    uint64_t start = weir_load_u64(at);
    uint8_t first = (uint8_t)start;
    if (first <= ' ' || first == layout->delimiter || first == 0xEF || (uint16_t)start == '"' * 0x101) return false;
    if (layout->delimiter == '|' && (first == '-' || first == '=' || first == '+' || first == ':')) return false;
    return (start & header_mask) != layout->header_start;
}

/* Reads from `at` for as long as the quick way works. `*failed` is the record that it added but could not fill. */
static const char *read_rows(const plan *with, const weir_layout *layout, bool clears, const char *at, const char *end,
                             weir_records *records, uint8_t **failed) {
    const plan local = *with; /* Stores to records cannot change a copy, so it stays in registers. */
    uint64_t header_mask = layout->header_size < 8 ? (UINT64_C(1) << layout->header_size * 8) - 1 : UINT64_MAX;
    do {
        uint8_t *record = weir_records_add(records, 1);
        if (WEIR_UNLIKELY(record == NULL)) return NULL;
        if (clears) memset(record, 0, records->record_size);
        const char *next = read_row(&local, at, end, record);
        if (WEIR_UNLIKELY(next == NULL)) {
            *failed = record;
            break;
        }
        at = next;
    } while (at < end && is_surely_record(layout, header_mask, at));
    return at;
}

bool weir_csv_decode(const weir_input_format *format, const weir_layout *layout, weir_decoder *decoder,
                     weir_string text, weir_arena *scratch, weir_records *records) {
    weir_cell *cells =
        (weir_cell *)weir_buf_reserve(&decoder->memory, layout->column_count * (sizeof(weir_cell) + sizeof(column)));
    if (cells == NULL) return false;
    column *columns = (column *)(cells + layout->column_count);
    plan with = {columns, columns + layout->column_count - 1, style_of(format, layout), layout->delimiter,
                 layout->flags & WEIR_CSV_QUOTES_ALL};
    const char *end = text.data + text.size;
    const char *last_line_feed = NULL;
    if (plan_columns(format, layout, columns) && weir_is_utf8(text.data, text.size))
        last_line_feed = memrchr(text.data, '\n', text.size);

    while (text.size > 0) {
        const char *at = text.data;
        weir_string row = weir_take_record(layout, &text);
        if (!weir_csv_is_record(layout, row)) continue;
        uint8_t *record = NULL;
        if (last_line_feed != NULL && at < last_line_feed && (uint8_t)*at != 0xEF) {
            at = read_rows(&with, layout, format->has_optionals, at, last_line_feed + 1, records, &record);
            if (at == NULL) return false;
            text = (weir_string){at, (size_t)(end - at)};
            if (record == NULL) continue;
            row = weir_take_record(layout, &text);
        } else if ((record = weir_records_add(records, 1)) == NULL) {
            return false;
        }
        weir_error err;
        if (!weir_settle_record(records, record, weir_csv_read(format, layout, row, cells, scratch, record, &err),
                                &err))
            return false;
    }
    return true;
}
