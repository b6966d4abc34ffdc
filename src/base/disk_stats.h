/* disk_stats.h: what a store that keeps state on disk has done. All zero for one that does not. */
#ifndef WEIR_BASE_DISK_STATS_H
#define WEIR_BASE_DISK_STATS_H

#include <stdint.h>

typedef struct weir_disk_stats {
    uint64_t bytes;
    uint64_t written_bytes; /* Of changed rows. */
    uint64_t compacted_bytes;
    uint64_t lookups; /* Rows that memory did not have. */
    uint64_t cache_hits;
    uint64_t cache_misses;
    uint64_t stalled_us;
} weir_disk_stats;

#endif
