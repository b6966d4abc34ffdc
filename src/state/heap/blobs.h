/* blobs.h: memory for long keys and for slots of any length. Small sizes share slabs of one size class, with no header
 * for each; an empty slab serves any class, or goes back to the system. All-zero is an empty allocator. */
#ifndef WEIR_STATE_HEAP_BLOBS_H
#define WEIR_STATE_HEAP_BLOBS_H

#include <stdint.h>

#include "base/vector.h"

enum { WEIR_BLOB_CLASSES = 36 };

typedef struct weir_slab weir_slab;

typedef struct weir_blobs {
    weir_slab *open[WEIR_BLOB_CLASSES]; /* Lists of the slabs that have room. */
    WEIR_VECTOR(uint8_t *) regions;
    size_t slabs_cut;
    WEIR_VECTOR(weir_slab *) empty; /* The first `discarded` take no memory. */
    size_t discarded;
    uint64_t used_bytes;
    uint64_t large_bytes; /* The part of `used_bytes` that is not in slabs. */
} weir_blobs;

/* What a request for `size` bytes gets. Only such capacities may be passed below. */
size_t weir_blob_capacity(size_t size);
uint8_t *weir_blobs_take(weir_blobs *blobs, size_t capacity); /* NULL if there is no memory. */
void weir_blobs_give(weir_blobs *blobs, uint8_t *data, size_t capacity);
/* Moves a blob out of a slab that is mostly empty. Returns where it is now. */
uint8_t *weir_blobs_repack(weir_blobs *blobs, uint8_t *data, size_t capacity);

/* Gives some empty slabs back to the system, and sets `*more` if there are others. */
void weir_blobs_tidy(weir_blobs *blobs, bool *more);
uint64_t weir_blobs_bytes(const weir_blobs *blobs);
/* In slabs that are partly used. */
uint64_t weir_blobs_wasted_bytes(const weir_blobs *blobs);
/* Blobs too large for a slab must have been given back. */
void weir_blobs_destroy(weir_blobs *blobs);

#endif
