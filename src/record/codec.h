/* codec.h: values as bytes, by their descriptor. The layouts are in docs/snapshot-format.md. */
#ifndef WEIR_RECORD_CODEC_H
#define WEIR_RECORD_CODEC_H

#include <weir/record.h>

#include "base/arena.h"
#include "base/bytes.h"

/* The size of every encoded value of `type`, or 0 if it varies, as with strings. */
size_t weir_encoded_size(const weir_type *type);
/* Whether a value's encoding is its bytes in memory. */
bool weir_type_is_plain(const weir_type *type);

void weir_value_encode(const weir_type *type, const void *value, weir_buf *out);
/* Strings point into the reader's bytes. Bad bytes set `reader->failed`. */
void weir_value_decode(const weir_type *type, weir_reader *reader, void *value);
/* Passes over one value, and gives its bytes. */
weir_bytes weir_value_skip(const weir_type *type, weir_reader *reader);
/* Copies the strings of `value` into `arena`, and points it at the copies. False if there is no memory. */
bool weir_value_own_strings(const weir_type *type, void *value, weir_arena *arena);

/* Keys, of streams and of maps. Equal values give equal bytes (1.0 and 1.00, 0.0 and -0.0, an int32 and an int64), and
 * bytes sort as the values do. A key that is one string is just its bytes. A record is its fields, in order. */
void weir_key_encode(const weir_type *type, const void *value, weir_buf *out);
/* Strings point into `bytes` or `arena`. False if the bytes are bad or there is no memory. */
bool weir_key_decode(const weir_type *type, weir_bytes bytes, weir_arena *arena, void *value);

/* The same for the commonest kinds, whose keys are eight bytes. */

static inline bool weir_is_wide_integer(const weir_type *type) {
    return type->kind == WEIR_KIND_INT64 || type->kind == WEIR_KIND_TIME;
}

static inline uint64_t weir_integer_key(int64_t value) {
    return __builtin_bswap64((uint64_t)value ^ UINT64_C(1) << 63);
}

static inline int64_t weir_integer_of_key(uint64_t key) {
    return (int64_t)(__builtin_bswap64(key) ^ UINT64_C(1) << 63);
}

#endif
