#include "base/hash.h"
#include "base/scanner.h"
#include "formats/csv.h"
#include "formats/utf8.h"

static void skip_padding(weir_scanner *text, uint8_t delimiter) {
    while (text->at < text->end && weir_is_padding(*text->at, delimiter)) text->at++;
}

static bool at_delimiter(const weir_layout *layout, const weir_scanner *text) {
    if (text->at == text->end) return true;
    if (*text->at != (char)layout->delimiter) return false;
    if (layout->delimiter != ' ' || (layout->flags & WEIR_CSV_SINGLE_SPACES)) return true;
    return text->at + 1 == text->end || text->at[1] == ' ';
}

static const char *take_cell(const weir_layout *layout, weir_scanner *text, weir_cell *cell) {
    skip_padding(text, layout->delimiter);
    cell->quoted = weir_skip(text, '"');
    const char *start = text->at;
    const char *end;
    if (cell->quoted) {
        end = weir_closing_quote(start, text->end);
        if (end == NULL) return "a quote opens and never closes; close it";
        text->at = end + 1;
        skip_padding(text, layout->delimiter);
        if (text->at < text->end && *text->at != (char)layout->delimiter)
            return "text follows a closing quote; write a quote inside quotes twice, as \"\"";
    } else {
        while (!at_delimiter(layout, text)) text->at++;
        for (end = text->at; end > start && weir_is_padding(end[-1], layout->delimiter);) end--;
    }
    cell->text = (weir_string){start, (size_t)(end - start)};
    return NULL;
}

/* Advances `*counted` to `to`, and gives the characters that it passed. */
static uint32_t count_characters(const char **counted, const char *to) {
    uint32_t count = 0;
    for (; *counted < to; ++*counted) count += (**counted & 0xC0) != 0x80;
    return count;
}

const char *weir_csv_split(const weir_layout *layout, weir_string record, weir_row *row) {
    weir_scanner text = weir_scanner_of(record);
    const char *counted = text.at;
    uint32_t place = 0;
    bool aligned = layout->delimiter == ' ';
    row->count = row->filled = 0;
    do {
        weir_cell cell = {0};
        if (aligned) {
            skip_padding(&text, 0);
            if (text.at == text.end) break;
            cell.first = place += count_characters(&counted, text.at);
        }
        const char *problem = take_cell(layout, &text, &cell);
        if (problem != NULL) return problem;
        if (aligned) cell.last = (place += count_characters(&counted, cell.text.data + cell.text.size)) - 1;
        if (row->count < row->capacity) row->cells[row->count] = cell;
        row->count++;
        if (cell.text.size > 0) row->filled = row->count;
    } while (weir_skip(&text, (char)layout->delimiter));
    return NULL;
}

static bool is_blank(const weir_layout *layout, weir_string record) {
    if (weir_string_trim(record).size == 0 &&
        (record.size == 0 || !memchr(record.data, layout->delimiter, record.size)))
        return true;
    if ((layout->flags & WEIR_CSV_KEEPS_EMPTY) && layout->delimiter != ' ') return false;
    weir_scanner text = weir_scanner_of(record);
    do {
        skip_padding(&text, layout->delimiter);
        if (layout->flags & WEIR_CSV_QUOTES_ALL) weir_skip_text(&text, "\"\"");
        skip_padding(&text, layout->delimiter);
    } while (weir_skip(&text, (char)layout->delimiter));
    return text.at == text.end;
}

/* As database clients and Markdown draw under a header. */
static bool is_ruled_line(const weir_layout *layout, weir_string record) {
    if (layout->delimiter != '|' && layout->delimiter != ' ') return false;
    for (size_t i = 0; i < record.size; i++)
        if (record.data[i] == '\0' || strchr("-=+|: \r", record.data[i]) == NULL) return false;
    return memmem(record.data, record.size, "---", 3) != NULL || memmem(record.data, record.size, "===", 3) != NULL;
}

bool weir_csv_is_record(const weir_layout *layout, weir_string record) {
    record = weir_without_mark(record);
    if (is_blank(layout, record) || is_ruled_line(layout, record)) return false;
    if (record.data[record.size - 1] == '\r') record.size--;
    return record.size != layout->header_size || weir_hash(weir_string_bytes(record)) != layout->header_hash;
}
