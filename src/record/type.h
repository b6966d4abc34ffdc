/* type.h: questions about descriptors, and descriptors as stored bytes. */
#ifndef WEIR_RECORD_TYPE_H
#define WEIR_RECORD_TYPE_H

#include <weir/error.h>
#include <weir/record.h>

#include "base/arena.h"
#include "base/bytes.h"

enum { WEIR_TYPE_DEPTH_MAX = 16 };

/* Same kinds and field names, in the same order. The names of records do not count. */
bool weir_type_equal(const weir_type *a, const weir_type *b);
bool weir_type_has_strings(const weir_type *type);
/* For messages: "decimal", "optional(string)", "order{id: string, price: decimal}". NULL if there is no memory. */
const char *weir_type_describe(const weir_type *type, weir_arena *arena);
void weir_type_print(const weir_type *type, weir_buf *out); /* The same text. */
/* Reads that text back. Fails with WEIR_BAD_RECORD. */
weir_status weir_type_parse(const char *text, weir_arena *arena, const weir_type **out, weir_error *err);

/* NULL if `kind` is not that of a scalar. */
const weir_type *weir_scalar_type(unsigned kind);
/* Each gives NULL if there is no memory. */
const weir_type *weir_type_optional_of(const weir_type *inner, weir_arena *arena);
const weir_type *weir_type_copy(const weir_type *type, weir_arena *arena);
/* A record of `fields`, laid out as C would: it sets their offsets. NULL if there is no memory. */
const weir_type *weir_type_compose(const char *name, weir_field *fields, size_t count, weir_arena *arena);

void weir_type_encode(const weir_type *type, weir_buf *out);
/* A usable descriptor, in `arena`. NULL, with `reader->failed` set, if the bytes are bad or there is no memory. */
const weir_type *weir_type_decode(weir_reader *reader, weir_arena *arena);

#endif
