/* format.h: records from and to CSV and JSON Lines. It does no I/O, and its messages name no file: callers add that.
 *
 * A source reads a file's head into a layout, cuts the rest into runs of whole records, and has any worker decode them.
 * How a record is read depends only on its text, the layout and the options, never on where the cuts fall. */
#ifndef WEIR_FORMATS_FORMAT_H
#define WEIR_FORMATS_FORMAT_H

#include <weir/connector.h>

#include "base/arena.h"
#include "formats/options.h"

enum {
    WEIR_RECORD_TEXT_MAX = 16 << 20, /* Bytes of one record. */
    WEIR_FORMAT_FIELDS_MAX = 256,    /* Fields of a type, with those of nested records. */
    WEIR_COLUMNS_MAX = 16384,
    WEIR_JSON_DEPTH_MAX = 128,
    WEIR_TITLE_LINES_MAX = 50, /* Lines with text above a header. */
};

/* Reading */

/* How to read one type. Immutable, so threads share it. It lives in `arena`, and borrows `options` and `type`.
 * `input_name` picks the INPUT.FIELD entries of --column. Fails with WEIR_USAGE. */
typedef struct weir_input_format weir_input_format;
weir_status weir_input_format_new(const weir_format_options *options, const char *input_name, const weir_type *type,
                                  weir_arena *arena, const weir_input_format **out, weir_error *err);

/* What a file's head says about its records. It holds no pointers and needs no alignment: copy it into each chunk. */
typedef struct __attribute__((packed)) weir_layout {
    uint8_t kind;      /* A weir_format_kind, never AUTO. */
    uint8_t delimiter; /* A space stands for aligned columns. */
    uint8_t newline;   /* LF, or CR where that stands alone. */
    uint8_t flags;
    uint16_t column_count;
    uint16_t named_count; /* Rows may leave out the columns after these. */
    uint32_t header_size;
    uint64_t header_start; /* Its first bytes. */
    uint64_t header_hash;
    uint16_t column_of[WEIR_FORMAT_FIELDS_MAX];
    uint16_t column_start[64]; /* Of aligned columns, in characters. */
} weir_layout;

/* A run of whole lines at the start of some bytes. */
typedef struct weir_cut {
    size_t size;
    uint64_t lines;
} weir_cut;

/* Reads what precedes the first record: byte order mark, title and header. `bytes` start the file, and `at_end` says
 * that no more follow. WEIR_FORMAT_AUTO goes by the content. WEIR_NOT_FOUND asks for more bytes or, with `at_end`,
 * means that the file is blank. WEIR_REFUSED if it cannot be read as this type. */
weir_status weir_format_head(const weir_input_format *format, weir_format_kind kind, weir_bytes bytes, bool at_end,
                             weir_layout *layout, weir_cut *head, weir_error *err);

/* Finds the last end of a record in `bytes`, which start at a record. A size of 0 asks for more bytes. With `at_end`,
 * their end is one. A cut is at most WEIR_RECORD_TEXT_MAX: WEIR_REFUSED if the first record is longer. No padding. */
weir_status weir_format_cut(const weir_layout *layout, weir_bytes bytes, bool at_end, weir_cut *cut, weir_error *err);

/* One thread's working memory, for any format. All-zero is ready. */
typedef struct weir_decoder {
    struct weir_json_reader *json;
    weir_buf memory;
    struct weir_bookmark {
        weir_layout layout;
        weir_buf passed; /* The text before the record that was located last. */
        size_t records;
        uint64_t lines;
    } bookmark;
} weir_decoder;

void weir_decoder_destroy(weir_decoder *decoder);

/* Adds the records of `text`, which is a cut followed by WEIR_CHUNK_PADDING readable bytes, and rejects the bad ones.
 * Blank rows and repeated headers give no record. Strings point into `text` or `scratch`. False if out of memory. */
bool weir_format_decode(const weir_input_format *format, const weir_layout *layout, weir_decoder *decoder,
                        weir_bytes text, weir_arena *scratch, weir_records *records);

/* Appends the text of the record that decoding added as `number`, from 0, to `raw`, with \xNN for bytes that are not
 * UTF-8. Returns how many lines precede it in `text`. */
uint64_t weir_format_locate(const weir_layout *layout, weir_decoder *decoder, weir_bytes text, size_t number,
                            weir_buf *raw);

/* A message that is one JSON value, or one CSV row with the fields in their order. It needs the same padding.
 * Fails with WEIR_BAD_RECORD or WEIR_NO_MEMORY. */
weir_status weir_format_decode_one(const weir_input_format *format, weir_format_kind kind, weir_decoder *decoder,
                                   weir_bytes message, weir_arena *scratch, void *record, weir_error *err);

/* Writing */

/* How to write one type. Immutable, and in `arena`. WEIR_FORMAT_AUTO is CSV. A type that is no record is the CSV
 * column "value", or a bare JSON value; it is read the same way. Fails with WEIR_USAGE. */
typedef struct weir_output_format weir_output_format;
weir_status weir_output_format_new(const weir_format_options *options, weir_format_kind kind, const weir_type *type,
                                   weir_arena *arena, const weir_output_format **out, weir_error *err);

/* What starts each file. Empty for JSON Lines. */
weir_bytes weir_format_header(const weir_output_format *format);

/* Appends one record, whose last byte is a line feed. Returns NULL, or appends nothing and returns why the record
 * cannot be written. A lack of memory shows in `out->failed`. */
const char *weir_format_encode(const weir_output_format *format, const void *record, weir_buf *out);

#endif
