/* flush.h: writes the changed rows of all tables to disk, as they were at one moment, in slices between batches.
 * They stay in memory, and may be evicted once it is done. All-zero is a flush that is not running. */
#ifndef WEIR_STATE_ROCKSDB_FLUSH_H
#define WEIR_STATE_ROCKSDB_FLUSH_H

#include "state/rocksdb/shards.h"

typedef struct weir_flush {
    bool running;
    size_t table;
    uint32_t group;
    weir_block *blocks; /* Of that table and group, which are sorted together. */
} weir_flush;

void weir_flush_begin(weir_flush *flush, weir_store *store);
/* Works for a slice, with no row pinned. A failure cancels it. */
weir_status weir_flush_step(weir_flush *flush, weir_store *store, weir_rocks *rocks, weir_error *err);
/* Does nothing unless it is running. Its changes join the next. */
void weir_flush_cancel(weir_flush *flush, weir_store *store);

#endif
