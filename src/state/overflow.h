/* overflow.h: chains of pages in a local file, for the queues of timers and expiry once they outgrow their part of the
 * memory. One for each store on RocksDB. Memory holds eight bytes for each page. */
#ifndef WEIR_STATE_OVERFLOW_H
#define WEIR_STATE_OVERFLOW_H

#include <weir/error.h>

#include "base/vector.h"

enum { WEIR_OVERFLOW_PAGE = 4096 };

/* All-zero is empty. */
typedef struct weir_overflowed {
    uint32_t first;
    uint32_t last;
} weir_overflowed;

typedef struct weir_overflow_link {
    uint32_t next;
    uint32_t checksum;
} weir_overflow_link;

typedef struct weir_overflow {
    int64_t room_pages; /* How many more its users may keep in memory. They count it down and up. */
    const char *path;
    int fd;
    WEIR_VECTOR(weir_overflow_link) links; /* Of page 1 and on. */
    weir_overflowed unused;
    size_t used_pages;
    weir_error error; /* The store's next release fails with it. */
} weir_overflow;

/* `path` is borrowed. */
weir_status weir_overflow_init(weir_overflow *overflow, const char *path, uint64_t room_bytes, weir_error *err);
void weir_overflow_destroy(weir_overflow *overflow);

/* These two return false, and set `error`, if the disk fails. */
bool weir_overflow_push(weir_overflow *overflow, weir_overflowed *chain, const void *page);
bool weir_overflow_pop(weir_overflow *overflow, weir_overflowed *chain, void *page);
void weir_overflow_join(weir_overflow *overflow, weir_overflowed *chain, weir_overflowed more);
void weir_overflow_drop(weir_overflow *overflow, weir_overflowed *chain);

#endif
