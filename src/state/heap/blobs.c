#include "state/heap/blobs.h"

#include <sanitizer/asan_interface.h>

#include "base/bytes.h"
#include "state/heap/mapping.h"

enum {
    SLAB_SIZE = 64 << 10,
    SLAB_HEADER = 64,
    REGION_SIZE = 32 << 20,
    REGION_SLABS = REGION_SIZE / SLAB_SIZE,
    SMALL_MAX = 8192,
    SPARE_SLABS = 16, /* Kept, so that state that comes and goes makes no system calls. */
    TIDY_SLABS = 32,
};

struct weir_slab {
    weir_slab *next;
    weir_slab *previous;
    uint8_t *given; /* A list through the first bytes of blobs that came back. */
    uint32_t cut;   /* Bytes up to which it has been handed out. */
    uint32_t used;
    uint32_t room; /* In blobs, like `used`. */
};

/* Classes are 8 bytes apart up to 64, and then four to each doubling. */
static unsigned step_bits(size_t size) {
    return size <= 64 ? 3 : 61 - (unsigned)__builtin_clzll(size - 1);
}

size_t weir_blob_capacity(size_t size) {
    return ((WEIR_MAX(size, 1) - 1) | (((size_t)1 << step_bits(size)) - 1)) + 1;
}

static weir_slab **list_for(weir_blobs *blobs, size_t capacity) {
    unsigned bits = step_bits(capacity);
    return &blobs->open[(size_t)(bits - 3) * 4 + ((capacity - 1) >> bits)];
}

static weir_slab *slab_of(uint8_t *data) {
    return (weir_slab *)(data - (uintptr_t)data % SLAB_SIZE);
}

static void link_slab(weir_slab **list, weir_slab *slab) {
    slab->previous = NULL;
    slab->next = *list;
    if (*list != NULL) (*list)->previous = slab;
    *list = slab;
}

static void unlink_slab(weir_slab **list, weir_slab *slab) {
    *(slab->previous != NULL ? &slab->previous->next : list) = slab->next;
    if (slab->next != NULL) slab->next->previous = slab->previous;
}

static weir_slab *empty_slab(weir_blobs *blobs) {
    if (blobs->empty.count != 0) {
        blobs->empty.count--;
        blobs->discarded = WEIR_MIN(blobs->discarded, blobs->empty.count);
        return blobs->empty.items[blobs->empty.count];
    }
    if (blobs->slabs_cut == blobs->regions.count * REGION_SLABS) {
        /* With room to list every slab as empty, giving back cannot fail. */
        if (!weir_vector_reserve(&blobs->regions, 1) ||
            !weir_vector_reserve(&blobs->empty, blobs->slabs_cut + REGION_SLABS))
            return NULL;
        uint8_t *region = weir_map_memory(REGION_SIZE, blobs->slabs_cut == 0 ? 2 * WEIR_HUGE_PAGE : 0);
        if (region == NULL) return NULL;
        blobs->regions.items[blobs->regions.count++] = region;
    }
    return (weir_slab *)(blobs->regions.items[blobs->regions.count - 1] +
                         blobs->slabs_cut++ % REGION_SLABS * SLAB_SIZE);
}

uint8_t *weir_blobs_take(weir_blobs *blobs, size_t capacity) {
    if (capacity > SMALL_MAX) {
        uint8_t *large = malloc(capacity);
        if (large == NULL) return NULL;
        blobs->used_bytes += capacity;
        blobs->large_bytes += capacity;
        return large;
    }
    weir_slab **list = list_for(blobs, capacity);
    weir_slab *slab = *list;
    if (slab == NULL) {
        if ((slab = empty_slab(blobs)) == NULL) return NULL;
        *slab = (weir_slab){.cut = SLAB_HEADER, .room = (uint32_t)((SLAB_SIZE - SLAB_HEADER) / capacity)};
        link_slab(list, slab);
    }
    uint8_t *data = slab->given != NULL ? slab->given : (uint8_t *)slab + slab->cut;
    ASAN_UNPOISON_MEMORY_REGION(data, capacity);
    if (slab->given != NULL) {
        memcpy(&slab->given, data, sizeof slab->given);
        __builtin_prefetch(slab->given, 1);
    } else {
        slab->cut += (uint32_t)capacity;
        __builtin_prefetch(data + 4 * capacity, 1);
    }
    if (++slab->used == slab->room) unlink_slab(list, slab);
    blobs->used_bytes += capacity;
    return data;
}

void weir_blobs_give(weir_blobs *blobs, uint8_t *data, size_t capacity) {
    blobs->used_bytes -= capacity;
    if (capacity > SMALL_MAX) {
        blobs->large_bytes -= capacity;
        free(data);
        return;
    }
    weir_slab *slab = slab_of(data);
    memcpy(data, &slab->given, sizeof slab->given);
    ASAN_POISON_MEMORY_REGION(data, capacity);
    slab->given = data;
    if (slab->used-- == slab->room) link_slab(list_for(blobs, capacity), slab);
    if (slab->used != 0) return;
    unlink_slab(list_for(blobs, capacity), slab);
    blobs->empty.items[blobs->empty.count++] = slab;
}

static bool is_sparse(const weir_slab *slab) {
    return slab->used * 4 < slab->room * 3;
}

uint8_t *weir_blobs_repack(weir_blobs *blobs, uint8_t *data, size_t capacity) {
    if (capacity > SMALL_MAX || !is_sparse(slab_of(data)) || slab_of(data) == *list_for(blobs, capacity)) return data;
    uint8_t *moved = weir_blobs_take(blobs, capacity);
    if (moved == NULL) return data;
    memcpy(moved, data, capacity);
    weir_blobs_give(blobs, data, capacity);
    return moved;
}

void weir_blobs_tidy(weir_blobs *blobs, bool *more) {
    for (int i = 0; blobs->empty.count - blobs->discarded > SPARE_SLABS; i++) {
        if (i == TIDY_SLABS) {
            *more = true;
            return;
        }
        weir_discard_memory(blobs->empty.items[blobs->discarded++], SLAB_SIZE);
    }
}

uint64_t weir_blobs_bytes(const weir_blobs *blobs) {
    return (blobs->slabs_cut - blobs->discarded) * SLAB_SIZE + blobs->large_bytes;
}

uint64_t weir_blobs_wasted_bytes(const weir_blobs *blobs) {
    return (blobs->slabs_cut - blobs->empty.count) * SLAB_SIZE - (blobs->used_bytes - blobs->large_bytes);
}

void weir_blobs_destroy(weir_blobs *blobs) {
    for (size_t i = 0; i < blobs->regions.count; i++) {
        ASAN_UNPOISON_MEMORY_REGION(blobs->regions.items[i], REGION_SIZE);
        weir_unmap_memory(blobs->regions.items[i], REGION_SIZE);
    }
    free(blobs->regions.items);
    free(blobs->empty.items);
}
