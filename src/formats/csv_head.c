/* The header is the first line that, split at one of the usual delimiters, names a column for every field. */
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "formats/csv.h"
#include "formats/utf8.h"

enum { HEADER_MAX = 1 << 20, SAMPLE_ROWS = 100 };

typedef struct candidate {
    weir_layout layout;
    weir_string text;
    size_t found;                /* Fields that have their column. */
    const weir_target *missing;  /* The first that has none. */
    const weir_target *repeated; /* The first that has two. */
} candidate;

typedef struct search {
    const weir_input_format *format;
    weir_string bytes;
    bool at_end;
    bool wants_more; /* Some candidate ran past the bytes. */
    weir_row row;
    uint8_t stated_delimiter;
    candidate best;
} search;

static void set_field_flags(const weir_input_format *format, weir_layout *layout) {
    bool all_optional = true;
    for (size_t i = 0; i < format->field_count; i++) {
        const weir_target *field = &format->fields[i];
        all_optional &= field->presence != NULL;
        if (layout->column_of[i] + 1 == layout->column_count && field->presence == NULL &&
            weir_kind_is_numeric(field->kind))
            layout->flags |= WEIR_CSV_ENDS_FILLED;
    }
    if (all_optional) layout->flags |= WEIR_CSV_KEEPS_EMPTY;
    if (layout->delimiter == ';') layout->flags |= WEIR_CSV_MAY_GROUP;
}

void weir_csv_layout_in_order(const weir_input_format *format, weir_layout *layout) {
    *layout = (weir_layout){
        .kind = WEIR_FORMAT_CSV, .delimiter = format->delimiter != 0 ? format->delimiter : ',', .newline = '\n'};
    if (layout->delimiter == ' ') layout->flags = WEIR_CSV_SINGLE_SPACES;
    for (size_t i = 0; i < format->field_count; i++)
        layout->column_of[i] = format->fields[i].column.size != 0 ? layout->column_count++ : WEIR_NO_COLUMN;
    layout->named_count = layout->column_count;
    set_field_flags(format, layout);
}

static void find_column(const weir_row *row, const weir_target *field, size_t index, candidate *header) {
    weir_match best = WEIR_NO_MATCH;
    bool repeated = false;
    header->layout.column_of[index] = WEIR_NO_COLUMN;
    for (size_t i = 0; i < row->count; i++) {
        weir_match match = weir_target_match(field, weir_string_trim(row->cells[i].text));
        if (match == WEIR_NO_MATCH || match < best) continue;
        repeated = match == best;
        best = match;
        header->layout.column_of[index] = (uint16_t)i;
    }
    header->found += best != WEIR_NO_MATCH;
    if (best == WEIR_NO_MATCH && field->column.size != 0 && header->missing == NULL) header->missing = field;
    if (repeated && header->repeated == NULL) header->repeated = field;
}

static void describe_header(const search *find, candidate *header) {
    const weir_row *row = &find->row;
    weir_layout *layout = &header->layout;
    layout->column_count = (uint16_t)row->count;
    layout->named_count = (uint16_t)row->filled;
    bool all_quoted = true;
    for (size_t i = 0; i < row->filled; i++) all_quoted &= row->cells[i].quoted;
    if (all_quoted) layout->flags |= WEIR_CSV_QUOTES_ALL;
    for (size_t i = 0; i < WEIR_MIN(row->count, WEIR_LENGTH(layout->column_start)); i++)
        layout->column_start[i] = (uint16_t)row->cells[i].first;
    for (size_t i = 0; i < find->format->field_count; i++) find_column(row, &find->format->fields[i], i, header);
    set_field_flags(find->format, layout);

    weir_string text = header->text;
    if (text.data[text.size - 1] == '\r') text.size--;
    uint64_t start = 0;
    memcpy(&start, text.data, WEIR_MIN(text.size, sizeof start));
    layout->header_start = start;
    layout->header_size = (uint32_t)text.size;
    layout->header_hash = weir_hash(weir_string_bytes(text));
}

/* Of two that name as many fields, more columns win, but spaces never do: names have spaces too. */
static bool is_better(const candidate *next, const candidate *best) {
    if (best->text.data == NULL || next->found != best->found) return next->found >= best->found;
    return next->layout.delimiter != ' ' && next->layout.column_count > best->layout.column_count;
}

static void try_header(search *find, weir_layout layout, const char *line) {
    size_t left = (size_t)(find->bytes.data + find->bytes.size - line);
    const char *end = weir_record_end(&layout, line, line + WEIR_MIN(left, HEADER_MAX));
    if (end == NULL && (left > HEADER_MAX || !find->at_end)) {
        find->wants_more |= left <= HEADER_MAX;
        return;
    }
    candidate header = {.layout = layout, .text = {line, end != NULL ? (size_t)(end - line) : left}};
    if (weir_csv_split(&layout, header.text, &find->row) != NULL || find->row.count > WEIR_COLUMNS_MAX) return;
    describe_header(find, &header);
    if (is_better(&header, &find->best)) find->best = header;
}

static void try_delimiters(search *find, weir_layout layout, weir_string line) {
    weir_string text = weir_string_trim(line);
    if (text.size == 5 && memcmp(text.data, "sep=", 4) == 0 && weir_csv_can_delimit(text.data[4])) { /* Excel's hint. */
        if (find->stated_delimiter == 0) find->stated_delimiter = (uint8_t)text.data[4];
        return;
    }
    const char stated[] = {(char)find->stated_delimiter, '\0'};
    for (const char *each = stated[0] != '\0' ? stated : ",;\t| "; *each != '\0'; each++) {
        layout.delimiter = (uint8_t)*each;
        try_header(find, layout, line.data);
    }
    layout.flags = WEIR_CSV_SINGLE_SPACES;
    /* Words of a title or a name, as in "Amount due", are no header for a type of one field. */
    if (layout.delimiter == ' ' && (stated[0] != '\0' || find->format->field_count > 1))
        try_header(find, layout, line.data);
}

static weir_status explain_no_header(const search *find, weir_error *err) {
    const candidate *best = &find->best;
    if (best->text.data == NULL)
        return weir_fail(err, WEIR_REFUSED,
                         "there is no header: one has at most %d columns and 1 MB, and closes its quotes",
                         WEIR_COLUMNS_MAX);
    const weir_target *field = best->missing;
    if (weir_string_trim(find->bytes).data[0] == '{')
        return weir_fail(err, WEIR_REFUSED, "this is JSON, but is read as CSV; pass --input-format jsonl");
    if (best->found == 0) {
        weir_string first = weir_string_trim(find->bytes);
        weir_string_split(&(weir_string){first.data, first.size}, (char)best->layout.newline, &first);
        weir_fail(err, WEIR_REFUSED,
                  "no header names the column '%s', and the first line is '%s'. Add a header, or pass --delimiter if "
                  "it has an unusual one, or name",
                  field->column.data, weir_excerpt_of(weir_string_trim(first)).text);
    } else {
        weir_fail(err, WEIR_REFUSED, "the header '%s' has no column '%s'; name",
                  weir_excerpt_of(weir_string_trim(best->text)).text, field->column.data);
    }
    weir_fail(err, WEIR_REFUSED, "%s the right column with --column %s=HEADER", err->message, field->path);
    if (field->presence != NULL)
        weir_fail(err, WEIR_REFUSED, "%s, or say that there is none with --column %s=", err->message, field->path);
    if (!weir_is_utf8(best->text.data, best->text.size))
        weir_fail(err, WEIR_REFUSED, "%s. The line " WEIR_NOT_UTF8, err->message);
    return WEIR_REFUSED;
}

static weir_status find_header(search *find, const weir_layout *layout, weir_error *err) {
    weir_string rest = find->bytes;
    int tried = 0;
    for (weir_string line; tried <= WEIR_TITLE_LINES_MAX && weir_string_split(&rest, (char)layout->newline, &line);) {
        if (weir_string_trim(line).size == 0) continue;
        tried++;
        try_delimiters(find, *layout, line);
        if (find->best.text.data == NULL || find->best.missing != NULL) continue;
        const weir_target *field = find->best.repeated;
        if (field == NULL) return WEIR_OK;
        return weir_fail(
            err, WEIR_REFUSED,
            "the header '%s' has two columns for '%s'; rename one, or give the exact name with --column %s=HEADER",
            weir_excerpt_of(weir_string_trim(find->best.text)).text, field->column.data, field->path);
    }
    bool may_come = !find->at_end && (tried <= WEIR_TITLE_LINES_MAX || find->wants_more);
    return may_come && find->bytes.size <= WEIR_RECORD_TEXT_MAX ? WEIR_NOT_FOUND : explain_no_header(find, err);
}

/* A title is skipped, but records must not be. */
static weir_status check_title(const search *find, weir_error *err) {
    const weir_input_format *format = find->format;
    weir_string rest = {find->bytes.data, (size_t)(find->best.text.data - find->bytes.data)};
    weir_arena scratch = {0};
    uint8_t *record = weir_arena_alloc(&scratch, format->type->size);
    weir_status status = record != NULL ? WEIR_OK : weir_out_of_memory(err);
    while (status == WEIR_OK && rest.size > 0) {
        weir_string line = weir_take_record(&find->best.layout, &rest);
        if (weir_csv_read(format, &find->best.layout, line, find->row.cells, &scratch, record, err) != WEIR_OK)
            continue;
        for (size_t i = 0; i < format->field_count; i++) {
            size_t column = find->best.layout.column_of[i];
            if (weir_kind_is_numeric(format->fields[i].kind) && column != WEIR_NO_COLUMN &&
                find->row.cells[column].text.size > 0)
                status =
                    weir_fail(err, WEIR_REFUSED, "the record '%s' stands above the header; move the header to the top",
                              weir_excerpt_of(weir_string_trim(line)).text);
        }
    }
    weir_arena_destroy(&scratch);
    return status;
}

/* A spreadsheet's count of days, from 1995 to 2049. Round numbers are rather the milliseconds of a small test. */
static bool looks_like_a_serial_date(weir_string text) {
    int64_t number;
    return weir_read_int64(text, WEIR_MARK_POINT, &number) == NULL && number > 34700 && number < 54789 &&
           number % 100 != 0;
}

/* The first rows can only make the reader stricter, so no value depends on how many of them were at hand. */
static weir_status sample_rows(search *find, weir_string rest, weir_layout *layout, weir_error *err) {
    const weir_input_format *format = find->format;
    for (int rows = 0; rows < SAMPLE_ROWS && rest.size > 0;) {
        weir_string line = weir_take_record(layout, &rest);
        if (!find->at_end && line.data + line.size == rest.data) break;
        if (!weir_csv_is_record(layout, line)) continue;
        bool is_first = rows++ == 0;
        if (weir_csv_split(layout, line, &find->row) != NULL) continue;
        for (size_t i = 0; i < format->field_count; i++) {
            const weir_target *field = &format->fields[i];
            if (!weir_kind_is_numeric(field->kind) || layout->column_of[i] >= find->row.count) continue;
            weir_string text = find->row.cells[layout->column_of[i]].text;
            weir_decimal number;
            if (weir_read_decimal(text, WEIR_MARK_POINT, &number) != NULL &&
                weir_read_decimal(text, WEIR_MARK_COMMA, &number) == NULL)
                layout->flags |= WEIR_CSV_MAY_GROUP;
            if (is_first && field->kind == WEIR_KIND_TIME && format->style.time.unit == WEIR_EPOCH_UNKNOWN &&
                looks_like_a_serial_date(text))
                return weir_fail(err, WEIR_REFUSED,
                                 "%s: the first time, '%s', may be a spreadsheet's count of days; save the column as "
                                 "dates, or pass --epoch-unit ms",
                                 field->column.data, weir_excerpt_of(text).text);
        }
    }
    return WEIR_OK;
}

weir_status weir_csv_head(const weir_input_format *format, weir_string bytes, bool at_end, weir_layout *layout,
                          size_t *size, weir_error *err) {
    search find = {.format = format, .bytes = bytes, .at_end = at_end, .stated_delimiter = format->delimiter};
    find.row.capacity = WEIR_MIN(bytes.size + 1, WEIR_COLUMNS_MAX);
    find.row.cells = malloc(find.row.capacity * sizeof *find.row.cells);
    if (find.row.cells == NULL) return weir_out_of_memory(err);
    weir_status status = find_header(&find, layout, err);
    if (status == WEIR_OK) status = check_title(&find, err);
    if (status == WEIR_OK) {
        *layout = find.best.layout;
        *size = WEIR_MIN((size_t)(find.best.text.data - bytes.data) + find.best.text.size + 1, bytes.size);
        status = sample_rows(&find, (weir_string){bytes.data + *size, bytes.size - *size}, layout, err);
    }
    free(find.row.cells);
    return status;
}
