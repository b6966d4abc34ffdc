#include "state/block_pool.h"

#include "base/bytes.h"
#include "state/heap/mapping.h"

enum { SLAB_BLOCKS = WEIR_HUGE_PAGE / WEIR_POOL_BLOCK, SLAB_WORDS = SLAB_BLOCKS / 64, IDLE_ALLOWED = 256 };

/* It lies in the first block of a huge page. */
typedef struct weir_slab {
    size_t index;
    size_t taken;
    uint64_t vacant[SLAB_WORDS];
} slab;

void weir_block_pool_destroy(weir_block_pool *pool) {
    for (size_t i = 0; i < pool->slabs.count; i++) weir_unmap_memory(pool->slabs.items[i], WEIR_HUGE_PAGE);
    free((void *)pool->slabs.items);
    *pool = (weir_block_pool){0};
}

static bool add_slab(weir_block_pool *pool) {
    if (!weir_vector_reserve(&pool->slabs, 1)) return false;
    slab *fresh = weir_map_memory(WEIR_HUGE_PAGE, pool->slabs.count == 0 ? WEIR_HUGE_PAGE : 0);
    if (fresh == NULL) return false;
    fresh->index = pool->slabs.count;
    memset(fresh->vacant, 0xFF, sizeof fresh->vacant);
    fresh->vacant[0]--;
    pool->slabs.items[pool->slabs.count++] = fresh;
    return true;
}

void *weir_block_take(weir_block_pool *pool) {
    size_t *first = &pool->first_with_room;
    while (*first < pool->slabs.count && pool->slabs.items[*first]->taken == SLAB_BLOCKS - 1) ++*first;
    if (*first == pool->slabs.count && !add_slab(pool)) return NULL;
    slab *from = pool->slabs.items[*first];
    size_t word = 0;
    while (from->vacant[word] == 0) word++;
    size_t number = word * 64 + (size_t)__builtin_ctzll(from->vacant[word]);
    from->vacant[word] &= from->vacant[word] - 1;
    from->taken++;
    pool->taken++;
    pool->idle -= pool->idle > 0;
    return (uint8_t *)from + number * WEIR_POOL_BLOCK;
}

static void discard_vacant(slab *from) {
    for (size_t start = 1, end = 1; end <= SLAB_BLOCKS; end++) {
        if (end < SLAB_BLOCKS && (from->vacant[end / 64] >> end % 64 & 1) != 0) continue;
        weir_discard_memory((uint8_t *)from + start * WEIR_POOL_BLOCK, (end - start) * WEIR_POOL_BLOCK);
        start = end + 1;
    }
}

static void shrink(weir_block_pool *pool) {
    size_t kept = 0;
    for (size_t i = 0; i < pool->slabs.count; i++) {
        slab *each = pool->slabs.items[i];
        if (each->taken == 0 && i != 0) {
            weir_unmap_memory(each, WEIR_HUGE_PAGE);
            continue;
        }
        discard_vacant(each);
        each->index = kept;
        pool->slabs.items[kept++] = each;
    }
    pool->slabs.count = kept;
    pool->first_with_room = pool->idle = 0;
}

void weir_block_give(weir_block_pool *pool, void *block) {
    size_t offset = (uintptr_t)block % WEIR_HUGE_PAGE, number = offset / WEIR_POOL_BLOCK;
    slab *into = (slab *)((uint8_t *)block - offset);
    into->vacant[number / 64] |= UINT64_C(1) << number % 64;
    into->taken--;
    pool->taken--;
    pool->first_with_room = WEIR_MIN(pool->first_with_room, into->index);
    if (++pool->idle > pool->taken + IDLE_ALLOWED) shrink(pool);
}
