/* cache.h: which rows stay in memory. Eviction is by CLOCK, and takes only rows that the disk has as they are. */
#ifndef WEIR_STATE_ROCKSDB_CACHE_H
#define WEIR_STATE_ROCKSDB_CACHE_H

#include "state/heap/layout.h"

typedef struct weir_cache {
    uint64_t most_bytes;
    uint64_t limit_bytes; /* Less than that while the rest of the process takes more than was allowed for. */
    int64_t measured_ns;
    uint64_t evicted; /* Since changed rows were last counted. */
} weir_cache;

typedef enum weir_cache_need {
    WEIR_CACHE_FITS,
    WEIR_CACHE_WANTS_FLUSH, /* It fits, but little more can be evicted. */
    WEIR_CACHE_NEEDS_FLUSH, /* It cannot fit until one is done. */
} weir_cache_need;

/* Divides a store's part of the memory budget. Returns what RocksDB's block cache gets. */
uint64_t weir_cache_init(weir_cache *cache, const weir_store_options *options);
/* Evicts as needed. No row is pinned. */
weir_cache_need weir_cache_fit(weir_cache *cache, weir_store *store);

#endif
