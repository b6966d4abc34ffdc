/* text.h: single values as plain text, for arguments, messages and tools. Files go through formats/. */
#ifndef WEIR_RECORD_TEXT_H
#define WEIR_RECORD_TEXT_H

#include <stdatomic.h>
#include <weir/buffer.h>
#include <weir/error.h>
#include <weir/record.h>

#include "base/number.h"
#include "base/time_text.h"

/* Any type but a record. Strings and bytes point into `text`; an empty optional is absent.
 * Fails with WEIR_BAD_RECORD, saying what was expected. */
weir_status weir_value_parse(const weir_type *type, weir_string text, void *value, weir_error *err);
/* Any type; a record as {name: value, ...}. Keeps a NUL after the end. */
void weir_value_print(const weir_type *type, const void *value, weir_buf *out);

/* The part of both that formats share, for kinds other than string, bytes, record and optional. */

/* The decimal marks that an input's numbers were taken to have, where none was stated. Threads share it. */
typedef struct weir_marks {
    _Atomic weir_decimal_mark first; /* WEIR_MARK_USUALLY_POINT until there is one. */
    atomic_bool are_mixed;
} weir_marks;

void weir_marks_add(weir_marks *marks, weir_decimal_mark mark);

typedef struct weir_value_style {
    weir_marks *marks; /* Or NULL. */
    weir_decimal_mark mark;
    weir_time_style time;
    bool non_finite; /* NaN and the infinities are doubles too. */
} weir_value_style;

/* Returns NULL, or what is wrong, in words that follow the text. */
const char *weir_scalar_read(weir_kind kind, weir_string text, const weir_value_style *style, void *value);

/* Needs WEIR_NUMBER_ROOM, and returns the end of the text. */
WEIR_INLINE char *weir_scalar_write(char *to, weir_kind kind, const void *value) {
    if (kind == WEIR_KIND_INT64) return weir_write_int64(to, *(const int64_t *)value);
    if (kind == WEIR_KIND_DECIMAL) return weir_write_decimal(to, *(const weir_decimal *)value);
    if (kind == WEIR_KIND_DOUBLE) return weir_write_double(to, *(const double *)value);
    if (kind == WEIR_KIND_TIME) return weir_write_time(to, *(const weir_time *)value);
    if (kind == WEIR_KIND_INT32) return weir_write_int64(to, *(const int32_t *)value);
    return stpcpy(to, *(const bool *)value ? "true" : "false");
}

#endif
