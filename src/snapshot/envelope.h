/* envelope.h: what surrounds each small stored file: eight bytes that say what it is, a version, and a checksum. */
#ifndef WEIR_SNAPSHOT_ENVELOPE_H
#define WEIR_SNAPSHOT_ENVELOPE_H

#include <weir/error.h>

#include "base/arena.h"
#include "base/bytes.h"

typedef struct weir_envelope {
    char magic[9];
    uint32_t version;
} weir_envelope;

/* Append the body between these two. `start` is what `begin` gave. */
size_t weir_envelope_begin(const weir_envelope *envelope, weir_buf *out);
void weir_envelope_end(size_t start, weir_buf *out);
/* WEIR_CORRUPT if it is damaged, and WEIR_REFUSED if it is of another version. */
weir_status weir_envelope_open(const weir_envelope *envelope, weir_bytes bytes, weir_reader *body, weir_error *err);

/* Text that may be NULL. Taking sets `reader->failed` if there is no memory. */
void weir_put_text(weir_buf *out, const char *text);
const char *weir_take_text(weir_reader *reader, weir_arena *arena);

#endif
