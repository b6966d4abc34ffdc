/* cutter.h: cuts one text into chunks of whole records, and decodes them. A chunk carries the text's name, its layout
 * and the number of its first line, so any worker can read it at any time. */
#ifndef WEIR_CONNECTORS_INPUT_CUTTER_H
#define WEIR_CONNECTORS_INPUT_CUTTER_H

#include "connectors/convention.h"
#include "connectors/input/digest.h"
#include "connectors/input/inflow.h"
#include "formats/format.h"

/* The `config` of the file and stream sources. */
typedef struct weir_text_input {
    const weir_endpoint *endpoint;
    const weir_input_format *format;
    weir_convention *convention;
    const char *identity;
} weir_text_input;

typedef struct weir_cutter {
    const weir_text_input *input;
    const char *name; /* As the user knows it. Borrowed. */
    weir_inflow inflow;
    bool dry;       /* The last read found no more. */
    weir_buf ahead; /* Read, and not yet passed. */
    bool has_layout;
    weir_layout layout;
    uint64_t lines;     /* Passed. */
    weir_digest digest; /* Of all that was passed. */
} weir_cutter;

/* Destroy it even if this fails. */
weir_status weir_cutter_init(weir_cutter *cutter, const weir_text_input *input, weir_origin origin, const char *name,
                             weir_error *err);
void weir_cutter_destroy(weir_cutter *cutter);

/* Adds about `size` bytes to `ahead`. */
weir_status weir_cutter_read_ahead(weir_cutter *cutter, size_t size, weir_error *err);
/* Passes what precedes the first record, and sets `has_layout`, unless the text is too short for that so far.
 * With `at_end`, what was read is taken for the whole text. */
weir_status weir_cutter_pass_head(weir_cutter *cutter, bool at_end, weir_error *err);
/* Fills the empty `chunk`, and points `*text` at the records in it. Leaves both empty if no whole record is there. */
weir_status weir_cutter_next(weir_cutter *cutter, bool at_end, weir_buf *chunk, weir_bytes *text, weir_error *err);

/* Passes the text up to `offset`, or to its end, without counting lines. */
weir_status weir_cutter_skip_to(weir_cutter *cutter, uint64_t offset, weir_error *err);
/* Likewise, but trusts an earlier digest's `chain` at that offset instead of reading all, where it can. */
weir_status weir_cutter_jump_to(weir_cutter *cutter, uint64_t offset, uint64_t chain, weir_error *err);

/* Fills in what decodes the chunks, and `config`. */
void weir_decode_chunks(weir_source *source, const weir_text_input *input);

#endif
