/* output.h: a type, compiled for writing, as steps that each put fixed text and then a value. */
#ifndef WEIR_FORMATS_OUTPUT_H
#define WEIR_FORMATS_OUTPUT_H

#include "formats/format.h"

enum { WEIR_STEP_PADDING = 16 };

typedef struct weir_output_step {
    weir_string before; /* WEIR_STEP_PADDING more bytes are readable. */
    weir_kind kind;     /* 0 if there is no value. */
    size_t offset;      /* Of the value, or of an optional's flag. */
    weir_string absent; /* What stands for an absent optional, in place of the next `inner_steps`. */
    size_t inner_steps;
    const char *not_finite; /* Why such a double is refused, or NULL if it is written. */
    const char *not_utf8;
} weir_output_step;

struct weir_output_format {
    const weir_output_step *steps;
    size_t step_count;
    size_t room; /* For everything but long strings. */
    bool is_json;
    bool is_excel;
    weir_bytes header;
    bool may_equal_header; /* All columns are text. */
};

#endif
