/* inflow.h: the UTF-8 text of a file, an object or a pipe, however it is compressed and encoded. Never waits for a
 * pipe.
 */
#ifndef WEIR_CONNECTORS_INPUT_INFLOW_H
#define WEIR_CONNECTORS_INPUT_INFLOW_H

#include "connectors/input/unpack.h"
#include "formats/encoding.h"
#include "storage/storage.h"

/* All is borrowed. */
typedef struct weir_origin {
    int fd;
    bool is_pipe;
    weir_storage *storage; /* If set, the bytes are the first `size` of its `name`. */
    const char *name;
    uint64_t size;
} weir_origin;

typedef struct weir_inflow {
    weir_origin origin;
    uint64_t position; /* In the origin. */
    bool closed;       /* A pipe's writer has left. */
    bool sniffed;      /* It is known whether the bytes are compressed. */
    weir_buf raw;
    weir_bytes raw_left;
    weir_unpacker *unpacker;
    weir_transcoder *transcoder;
    weir_buf encoded; /* Waits for the transcoder. */
} weir_inflow;

/* Destroy it even if this fails. */
weir_status weir_inflow_init(weir_inflow *inflow, weir_origin origin, const char *encoding, weir_error *err);
void weir_inflow_destroy(weir_inflow *inflow);

/* Appends about `size` bytes, and sets `*dry` if there are no more for now. Messages do not name the origin. */
weir_status weir_inflow_read(weir_inflow *inflow, size_t size, weir_buf *out, bool *dry, weir_error *err);
/* Goes to an offset in the text. False, and nothing changes, if only reading can get there. */
bool weir_inflow_seek(weir_inflow *inflow, uint64_t offset);
/* Whether it ran dry in the middle of compressed data or of a character. */
bool weir_inflow_is_cut_short(const weir_inflow *inflow);

#endif
