/* json.h: the parts of the JSON reader.
 * simdjson reads a line of a new shape (json_read.c). The text between that line's strings and numbers then becomes a
 * pattern, and later lines of the same shape need only be compared with it (json_shape.c). */
#ifndef WEIR_FORMATS_JSON_H
#define WEIR_FORMATS_JSON_H

#include "base/vector.h"
#include "formats/input.h"
#include "formats/utf8.h"

enum { WEIR_JSON_SHAPES = 8, WEIR_SHAPE_VALUES_MAX = 1024 };

/* A string or word of the line in hand. */
typedef struct weir_json_value {
    weir_string raw;
    int field;     /* That is read from it, or -1. */
    bool is_fixed; /* It decides what else is present, so only the same text has the same shape. */
} weir_json_value;

typedef struct weir_json_slot {
    uint32_t before; /* The fixed text that precedes the value: its place in `texts`, and its size. */
    uint32_t before_size;
    weir_kind kind; /* 0 if the value is not read. */
    uint32_t offset;
    uint32_t present; /* The offset of the flag that null clears, or 0. */
} weir_json_slot;

typedef struct weir_json_shape {
    WEIR_VECTOR(weir_json_slot) slots; /* The last has only text. None if the shape is not in use. */
    weir_buf texts;                    /* First a record with this shape's flags. */
} weir_json_shape;

typedef struct weir_json_reader {
    weir_json_parser *parser;
    weir_buf path;
    WEIR_VECTOR(weir_json_value) values;
    bool can_learn; /* `values` describes the line that was read last. */
    uint64_t shapes_are_for;
    weir_json_shape shapes[WEIR_JSON_SHAPES];
    unsigned current;
    unsigned oldest;
} weir_json_reader;

void weir_json_reader_free(weir_json_reader *reader);

static inline bool weir_json_is_record(weir_string line) {
    return weir_string_trim(weir_without_mark(line)).size > 0;
}

/* Reads any one value, in padded text. */
weir_status weir_json_read(const weir_input_format *format, weir_json_reader *reader, weir_string text,
                           weir_arena *scratch, uint8_t *record, weir_error *err);
/* The end of the number, true, false or null at `at`, or NULL. */
const char *weir_json_word_end(const char *at, const char *end);

bool weir_json_decode(const weir_input_format *format, const weir_layout *layout, weir_decoder *decoder,
                      weir_string text, weir_arena *scratch, weir_records *records);
weir_status weir_json_decode_one(const weir_input_format *format, weir_decoder *decoder, weir_string text,
                                 weir_arena *scratch, uint8_t *record, weir_error *err);

#endif
