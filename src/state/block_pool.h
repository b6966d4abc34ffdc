/* block_pool.h: 4 KiB blocks that go back to the system once they are not needed, which malloc does not promise.
 * All zero is an empty pool. */
#ifndef WEIR_STATE_BLOCK_POOL_H
#define WEIR_STATE_BLOCK_POOL_H

#include "base/vector.h"

enum { WEIR_POOL_BLOCK = 4096 };

typedef struct weir_block_pool {
    WEIR_VECTOR(struct weir_slab *) slabs;
    size_t first_with_room; /* No earlier slab has any. */
    size_t taken;
    size_t idle; /* About how many were given back but still take memory. */
} weir_block_pool;

void weir_block_pool_destroy(weir_block_pool *pool);
void *weir_block_take(weir_block_pool *pool); /* NULL if there is no memory. */
void weir_block_give(weir_block_pool *pool, void *block);

#endif
