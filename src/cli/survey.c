#include "cli/survey.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "formats/csv.h"
#include "formats/encoding.h"
#include "formats/utf8.h"

enum { SAMPLE_BYTES = 8 << 20, SHAPE_ROWS = 200, WIDTH_MAX = 1024 };

typedef struct sample {
    const weir_input_format *format;
    weir_layout layout;
    weir_string text; /* Whole records. */
    weir_row row;
    weir_cell cells[WIDTH_MAX];
} sample;

/* With no column to look for, the reader of a head still checks the file and finds its line breaks. */
WEIR_RECORD(anything, (optional(string), nothing, .column = ""));

static weir_status read_start(const char *path, const char *encoding, weir_buf *text, bool *at_end, weir_error *err) {
    weir_buf raw = {0};
    if (weir_buf_reserve(&raw, SAMPLE_BYTES) == NULL) return weir_out_of_memory(err);
    FILE *file = fopen(path, "re");
    if (file != NULL) raw.size = fread(raw.data, 1, SAMPLE_BYTES, file);
    weir_status status = file == NULL || ferror(file) ? weir_fail(err, WEIR_USAGE, "%s", strerror(errno)) : WEIR_OK;
    if (file != NULL) fclose(file);
    *at_end = raw.size < SAMPLE_BYTES;

    weir_bytes bytes = weir_buf_bytes(&raw);
    weir_transcoder *transcoder = NULL;
    if (status == WEIR_OK) status = weir_transcoder_new(encoding, &transcoder, err);
    if (status == WEIR_OK && transcoder != NULL) status = weir_transcode(transcoder, &bytes, text, err);
    if (transcoder == NULL) weir_buf_append(text, bytes.data, bytes.size);
    if (status == WEIR_OK && weir_buf_reserve(text, WEIR_CHUNK_PADDING) == NULL) status = weir_out_of_memory(err);
    weir_transcoder_free(transcoder);
    weir_buf_destroy(&raw);
    return status;
}

/* Splits the next row that is neither blank nor malformed. */
static bool next_row(sample *s, weir_string *rest) {
    while (rest->size > 0) {
        weir_string line = weir_take_record(&s->layout, rest);
        if (weir_csv_is_record(&s->layout, line) && weir_csv_split(&s->layout, line, &s->row) == NULL &&
            s->row.count <= WIDTH_MAX)
            return true;
    }
    return false;
}

/* The delimiter that gives the most cells in rows of one width. Returns that width. */
static size_t choose_delimiter(sample *s) {
    const char stated[] = {(char)s->format->delimiter, '\0'}, *choices = stated[0] != '\0' ? stated : ",;\t|";
    size_t best_width = 1, best_rows = 0;
    char best = choices[0];
    for (const char *delimiter = choices; *delimiter != '\0'; delimiter++) {
        s->layout.delimiter = (uint8_t)*delimiter;
        size_t rows_of_width[WIDTH_MAX + 1] = {0};
        weir_string rest = s->text;
        for (int i = 0; i < SHAPE_ROWS && next_row(s, &rest); i++) rows_of_width[s->row.count]++;
        for (size_t width = 2; width <= WIDTH_MAX; width++) {
            size_t rows = rows_of_width[width];
            if (rows == 0 || rows < best_rows || (rows == best_rows && width <= best_width)) continue;
            best = *delimiter;
            best_width = width;
            best_rows = rows;
        }
    }
    s->layout.delimiter = (uint8_t)best;
    return best_width;
}

static bool reads_as(const sample *s, weir_kind kind, weir_string text) {
    weir_decimal room;
    return weir_scalar_read(kind, text, &s->format->style, &room) == NULL;
}

/* A title above it has fewer cells, or empty ones. */
static weir_status take_header(sample *s, weir_string *rest, size_t width, weir_survey *survey, weir_error *err) {
    size_t named = 0;
    while (named * 2 <= width) {
        if (!next_row(s, rest)) return weir_fail(err, WEIR_REFUSED, "no line looks like a header");
        named = 0;
        for (size_t i = 0; i < s->row.count; i++) named += s->cells[i].text.size > 0;
    }
    for (size_t i = 0; i < s->row.count; i++) {
        weir_string name = weir_string_trim(s->cells[i].text);
        if (!weir_is_utf8(name.data, name.size)) return weir_fail(err, WEIR_REFUSED, "the header " WEIR_NOT_UTF8);
        weir_column column = {.header = weir_arena_text(&survey->arena, name), .kinds = ~0U};
        if (column.header == NULL || !weir_vector_push(&survey->columns, column)) return weir_out_of_memory(err);
    }
    return WEIR_OK;
}

static void observe(const sample *s, weir_column *column, weir_string text) {
    if (text.size == 0) {
        column->has_gaps = true;
        return;
    }
    column->values++;
    column->numbers += reads_as(s, WEIR_KIND_DECIMAL, text);
    column->has_leading_zero |= text.size > 1 && text.data[0] == '0' && weir_is_digit(text.data[1]);
    for (weir_kind kind = WEIR_KIND_BOOL; kind <= WEIR_KIND_TIME; kind++)
        if (weir_column_reads_as(column, kind) && !reads_as(s, kind, text)) column->kinds &= ~(1U << kind);
}

/* The reader finds a column by its header, so one without a header of its own is of no use. */
static weir_status keep_named(const sample *s, weir_survey *survey, weir_error *err) {
    weir_column *columns = survey->columns.items;
    bool is_shared[WIDTH_MAX] = {false};
    size_t numbers = 0, numeric_headers = 0, kept = 0;
    for (size_t i = 0; i < survey->columns.count; i++) {
        for (size_t j = 0; j < survey->columns.count; j++)
            is_shared[i] |= i != j && strcmp(columns[i].header, columns[j].header) == 0;
        if (!weir_column_reads_as(&columns[i], WEIR_KIND_DECIMAL)) continue;
        numbers++;
        numeric_headers += reads_as(s, WEIR_KIND_DECIMAL, weir_text(columns[i].header));
    }
    if (numbers > 0 && numeric_headers == numbers)
        return weir_fail(err, WEIR_REFUSED, "the first row holds values; add a header that names the columns");
    for (size_t i = 0; i < survey->columns.count; i++)
        if (!is_shared[i] && *columns[i].header != '\0') columns[kept++] = columns[i];
    survey->columns.count = kept;
    return kept > 0 ? WEIR_OK : weir_fail(err, WEIR_REFUSED, "no column has a header of its own");
}

static weir_status survey_text(sample *s, weir_bytes bytes, bool at_end, weir_survey *survey, weir_error *err) {
    weir_layout found;
    weir_cut cut;
    weir_status status = weir_format_head(s->format, WEIR_FORMAT_AUTO, bytes, at_end, &found, &cut, err);
    if (status == WEIR_NOT_FOUND && at_end) return weir_fail(err, WEIR_REFUSED, "the file is empty");
    if (status != WEIR_OK) return weir_fail(err, WEIR_REFUSED, "%s", err->message);
    if (found.kind != WEIR_FORMAT_CSV) return weir_fail(err, WEIR_REFUSED, "this is JSON, and --from reads CSV");
    s->layout = (weir_layout){.kind = WEIR_FORMAT_CSV, .newline = found.newline};
    s->text = weir_without_mark(weir_bytes_string(bytes));
    s->row = (weir_row){.cells = s->cells, .capacity = WIDTH_MAX};
    size_t width = choose_delimiter(s);
    if (weir_format_cut(&s->layout, weir_string_bytes(s->text), at_end, &cut, err) != WEIR_OK) return err->status;
    weir_string rest = {s->text.data, cut.size};
    if (take_header(s, &rest, width, survey, err) != WEIR_OK) return err->status;
    while (next_row(s, &rest)) {
        if (weir_string_is(weir_string_trim(s->cells[0].text), survey->columns.items[0].header)) continue;
        for (size_t i = 0; i < survey->columns.count; i++)
            observe(s, &survey->columns.items[i],
                    i < s->row.count ? weir_string_trim(s->cells[i].text) : weir_text(""));
    }
    return keep_named(s, survey, err);
}

weir_status weir_survey_file(const char *path, const weir_format_options *options, weir_survey *survey,
                             weir_error *err) {
    sample s = {0};
    if (weir_input_format_new(options, NULL, WEIR_TYPE(anything), &survey->arena, &s.format, err) != WEIR_OK)
        return err->status;
    weir_buf text = {0};
    bool at_end = false;
    weir_status status = read_start(path, options->encoding, &text, &at_end, err);
    if (status == WEIR_OK) status = survey_text(&s, weir_buf_bytes(&text), at_end, survey, err);
    weir_buf_destroy(&text);
    return status == WEIR_OK ? WEIR_OK : weir_error_prefix(err, "%s", path);
}

void weir_survey_destroy(weir_survey *survey) {
    free(survey->columns.items);
    weir_arena_destroy(&survey->arena);
}
