/* fence.h: one writer at a time, on storage that has no locks.
 *
 * A claim replaces the writer file, so the last to claim wins and a crashed writer blocks nobody. A writer reads that
 * file before each change, and again after finishing a file. If it still finds its own text then, any later claimant
 * will see the finished file. So nothing is ever committed for a checkpoint that the next writer does not know of. */
#ifndef WEIR_STORAGE_FENCE_H
#define WEIR_STORAGE_FENCE_H

#include "storage/backends.h"

#define WEIR_WRITER_FILE WEIR_PRIVATE_PREFIX "writer"

/* All-zero is a storage that was never claimed, whose changes are not checked. */
typedef struct weir_fence {
    char text[sizeof(weir_token) + sizeof(weir_holder)];
} weir_fence;

/* Gives the bytes that the claim must store in WEIR_WRITER_FILE. */
weir_bytes weir_fence_raise(weir_fence *fence);
/* WEIR_REFUSED if another writer has claimed `storage` since. */
weir_status weir_fence_check(const weir_fence *fence, weir_storage *storage, weir_error *err);

#endif
