/* cache.h: which rows stay in memory. Eviction is by CLOCK, and takes only rows that the disk has as they are. */
#ifndef WEIR_STATE_ROCKSDB_CACHE_H
#define WEIR_STATE_ROCKSDB_CACHE_H

#include "state/heap/layout.h"

/* Set both limits and zero the rest. */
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

/* A store's part of the memory budget, divided. */
typedef struct weir_allowance {
    uint64_t row_bytes;
    uint64_t block_bytes; /* RocksDB's cache of indexes and filters. */
    uint64_t queue_bytes;
} weir_allowance;

/* WEIR_USAGE if the budget cannot hold the process itself. */
weir_status weir_divide_budget(const weir_store_options *options, weir_allowance *out, weir_error *err);
/* As weir_table_let_go. */
bool weir_cache_let_go(const weir_cache *cache, weir_table *table, weir_row *row);
/* Evicts as needed. No row is pinned. */
weir_cache_need weir_cache_fit(weir_cache *cache, weir_store *store);

#endif
