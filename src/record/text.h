/* text.h: single values as plain text, for arguments, messages and tools. Files go through formats/. */
#ifndef WEIR_RECORD_TEXT_H
#define WEIR_RECORD_TEXT_H

#include <weir/buffer.h>
#include <weir/error.h>
#include <weir/record.h>

/* Any type but a record. Strings point into `text`. Fails with WEIR_BAD_RECORD, saying what was expected. */
weir_status weir_value_parse(const weir_type *type, weir_string text, void *value, weir_error *err);
/* Any type; a record as {name: value, ...}. */
void weir_value_print(const weir_type *type, const void *value, weir_buf *out);

#endif
