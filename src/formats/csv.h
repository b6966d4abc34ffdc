/* csv.h: the parts of the CSV reader: cells (csv_cells.c), the head (csv_head.c) and records (csv_decode.c). */
#ifndef WEIR_FORMATS_CSV_H
#define WEIR_FORMATS_CSV_H

#include "formats/cut.h"
#include "formats/input.h"

enum { WEIR_NO_COLUMN = UINT16_MAX };

/* The flags of a layout. */
enum {
    WEIR_CSV_QUOTES_ALL = 1,    /* Every cell is quoted, so "" is just an empty cell. */
    WEIR_CSV_KEEPS_EMPTY = 2,   /* Every field is optional, so a row of bare delimiters is a record. */
    WEIR_CSV_MAY_GROUP = 4,     /* Points may separate thousands. */
    WEIR_CSV_SINGLE_SPACES = 8, /* In aligned columns, one space separates cells. Otherwise it takes two. */
    WEIR_CSV_ENDS_FILLED = 16,  /* The last column is never empty, so empty cells after it show no shifted row. */
};

typedef struct weir_cell {
    weir_string text; /* Without padding or outer quotes. Inner ones are still doubled. */
    bool quoted;
    uint32_t first; /* In aligned columns, the places of its first and last characters in the row. */
    uint32_t last;
} weir_cell;

typedef struct weir_row {
    weir_cell *cells;
    size_t capacity;
    size_t count;  /* Also of those that did not fit. */
    size_t filled; /* Up to the last that is not empty. */
} weir_row;

static inline bool weir_csv_can_delimit(char c) {
    return c == '\t' || (c >= ' ' && c <= '~' && !weir_is_digit(c) && c != '"' && c != '.' && c != '-');
}

/* Returns NULL, or what is wrong with its quotes. */
const char *weir_csv_split(const weir_layout *layout, weir_string record, weir_row *row);
/* False for blank rows, ruled lines and the header again. */
bool weir_csv_is_record(const weir_layout *layout, weir_string record);

/* `bytes` follow any byte order mark. The kind and line break of `layout` are set. */
weir_status weir_csv_head(const weir_input_format *format, weir_string bytes, bool at_end, weir_layout *layout,
                          size_t *size, weir_error *err);
/* For rows with no header. */
void weir_csv_layout_in_order(const weir_input_format *format, weir_layout *layout);

/* Reads any one record. `cells` has room for the layout's columns. */
weir_status weir_csv_read(const weir_input_format *format, const weir_layout *layout, weir_string text,
                          weir_cell *cells, weir_arena *scratch, uint8_t *record, weir_error *err);
bool weir_csv_decode(const weir_input_format *format, const weir_layout *layout, weir_decoder *decoder,
                     weir_string text, weir_arena *scratch, weir_records *records);

#endif
