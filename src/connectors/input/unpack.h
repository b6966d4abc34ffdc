/* unpack.h: gzip and zstd as streams. Both may have several members, one after another. */
#ifndef WEIR_CONNECTORS_INPUT_UNPACK_H
#define WEIR_CONNECTORS_INPUT_UNPACK_H

#include <weir/buffer.h>
#include <weir/error.h>

typedef struct weir_unpacker weir_unpacker;

enum { WEIR_MAGIC_SIZE = 4 };

/* Whether `start`, which is shorter than WEIR_MAGIC_SIZE, may yet turn out to be compressed. */
bool weir_may_be_packed(weir_bytes start);
/* Gives NULL if `start` does not begin compressed data. */
weir_status weir_unpacker_new(weir_bytes start, weir_unpacker **out, weir_error *err);
void weir_unpacker_free(weir_unpacker *unpacker); /* Accepts NULL. */

/* Appends up to `size` bytes and advances `*in`. WEIR_REFUSED if the data is damaged. */
weir_status weir_unpack(weir_unpacker *unpacker, weir_bytes *in, size_t size, weir_buf *out, weir_error *err);
/* Whether the data may end where it has got to. */
bool weir_unpacker_is_whole(const weir_unpacker *unpacker);

#endif
