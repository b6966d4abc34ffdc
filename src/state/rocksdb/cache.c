#include "state/rocksdb/cache.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "state/heap/strips.h"
#include "state/rocksdb/shards.h"

enum {
    PROCESS_BYTES = 32 << 20, /* Code and libraries. */
    WORKER_BYTES = 12 << 20,  /* Records in flight, and the buffers of flushes, compactions and uploads. */
    SHARE_BYTES_MIN = 4 << 20,
    BLOCK_BYTES_MIN = 256 << 10,
    MEASURE_NS = 20 * 1000 * 1000,
    EVICTED_AT_ONCE = 1024,
    INDEX_MARGIN = 8 * WEIR_PIN_MAX,
    WASTE_DIVISOR = 16,
};

weir_status weir_divide_budget(const weir_store_options *options, weir_allowance *out, weir_error *err) {
    uint64_t stores = options->stores;
    uint64_t fixed = options->owns_process ? PROCESS_BYTES + stores * WORKER_BYTES : 0;
    if (options->owns_process && options->memory_bytes < fixed + stores * SHARE_BYTES_MIN)
        return weir_fail(err, WEIR_USAGE, "RocksDB needs --memory %" PRIu64 "M or more at a parallelism of %" PRIu64,
                         (fixed + stores * SHARE_BYTES_MIN) >> 20, stores);
    uint64_t share = (options->memory_bytes - fixed) / stores;
    uint64_t blocks = share / 10 * 3;
    *out = (weir_allowance){(share - blocks) / 8 * 7, WEIR_MAX(blocks, BLOCK_BYTES_MIN), share / 8};
    if (options->cache_bytes == 0) return WEIR_OK;
    out->row_bytes = WEIR_MIN(out->row_bytes, options->cache_bytes / stores);
    out->queue_bytes = WEIR_MIN(out->queue_bytes, options->cache_bytes / stores);
    return WEIR_OK;
}

/* Holes are not counted: new rows fill them, or packing gives them back. */
static uint64_t bytes_in_use(const weir_table *table) {
    return table->index.entries * (table->row_size + 2) + table->blobs.used_bytes +
           WEIR_MIN(weir_index_bytes(&table->index), table->index.entries * 4 * sizeof(uint64_t));
}

/* Whatever else grows, such as the job's own data or what the allocator holds back, takes its room from the rows. */
static void follow_resident_size(weir_cache *cache, const weir_store *store, uint64_t used) {
    int64_t now = weir_monotonic_ns();
    if (!store->options.owns_process || now - cache->measured_ns < MEASURE_NS) return;
    cache->measured_ns = now;
    uint64_t footprint = 0;
    for (size_t i = 0; i < store->tables.count; i++) footprint += weir_table_bytes(store->tables.items[i]);
    int64_t spare =
        ((int64_t)store->options.memory_bytes - (int64_t)weir_resident_bytes()) / (int64_t)store->options.stores;
    int64_t affordable = (int64_t)WEIR_MIN(footprint, used + used / 8) / 16 * 15 + spare;
    int64_t least = (int64_t)cache->most_bytes / 8;
    uint64_t rise = cache->limit_bytes + cache->most_bytes / 256;
    cache->limit_bytes = WEIR_MIN((uint64_t)WEIR_MAX(affordable, least), WEIR_MIN(rise, cache->most_bytes));
}

static uint64_t unwritten_in(const weir_table *table, uint32_t strip) {
    return table->head.dirty[strip] | table->strips[strip].captured;
}

/* Returns how many rows it found. The hand goes round twice at most, since the first round may only unmark. */
static uint64_t evict(weir_table *table, uint64_t wanted) {
    weir_shards *shards = weir_shards_of(table);
    uint64_t evicted = 0;
    for (uint64_t visits = 0; evicted < wanted && visits < 2 * (uint64_t)table->strip_count; visits++) {
        uint32_t number = shards->clock_hand = (shards->clock_hand + 1) % table->strip_count;
        weir_strip *strip = &table->strips[number];
        uint64_t victims = strip->used & ~strip->touched & ~unwritten_in(table, number);
        strip->touched &= unwritten_in(table, number);
        for (uint64_t left = victims; left != 0; left &= left - 1) {
            uint32_t tag = weir_tag_of(weir_hash_of_row(table, weir_first_row(table, number, left)));
            __builtin_prefetch(weir_home_bucket(weir_index_side(&table->index, tag), tag), 1);
        }
        for (; victims != 0; victims &= victims - 1, evicted++)
            weir_row_drop(table, weir_first_row(table, number, victims));
    }
    shards->has_uncached |= evicted != 0;
    return evicted;
}

static bool is_mostly_unwritten(const weir_store *store) {
    double unwritten_bytes = 0;
    double all_bytes = 0;
    for (size_t i = 0; i < store->tables.count; i++) {
        const weir_table *table = store->tables.items[i];
        uint64_t rows = 0;
        for (uint32_t strip = 1; strip < table->strip_count; strip++)
            rows += (uint64_t)__builtin_popcountll(unwritten_in(table, strip));
        unwritten_bytes += (double)bytes_in_use(table) * (double)rows / (double)WEIR_MAX(table->index.entries, 1);
        all_bytes += (double)bytes_in_use(table);
    }
    return unwritten_bytes > all_bytes * 0.8;
}

static uint64_t store_bytes_in_use(const weir_store *store) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < store->tables.count; i++) bytes += bytes_in_use(store->tables.items[i]);
    return bytes;
}

bool weir_cache_let_go(const weir_cache *cache, weir_table *table, weir_row *row) {
    if ((unwritten_in(table, row->id / WEIR_STRIP_ROWS) & weir_row_bit(row->id)) != 0 ||
        store_bytes_in_use(table->store) <= cache->limit_bytes)
        return false;
    weir_row_drop(table, row);
    return weir_shards_of(table)->has_uncached = true;
}

/* Each table gives the same share of its rows. */
static uint64_t evict_share(weir_store *store, double share) {
    uint64_t evicted = 0;
    for (size_t i = 0; i < store->tables.count; i++) {
        weir_table *table = store->tables.items[i];
        if (table->index.entries != 0) evicted += evict(table, (uint64_t)((double)table->index.entries * share) + 1);
    }
    return evicted;
}

/* An index grows by doubling. If there is no room for that, its table is full. */
static bool would_outgrow_index(const weir_table *table, uint64_t spare_bytes) {
    const weir_index *index = &table->index;
    return index->entries > 8 * INDEX_MARGIN && index->entries + INDEX_MARGIN > weir_index_capacity(index) &&
           spare_bytes < 2 * weir_index_bytes(index);
}

weir_cache_need weir_cache_fit(weir_cache *cache, weir_store *store) {
    uint64_t used = store_bytes_in_use(store);
    follow_resident_size(cache, store, used);
    uint64_t rows = 0;
    for (size_t i = 0; i < store->tables.count; i++) {
        weir_table *table = store->tables.items[i];
        rows += table->index.entries;
        if (would_outgrow_index(table, cache->limit_bytes - WEIR_MIN(used, cache->limit_bytes))) {
            uint64_t evicted = evict(table, EVICTED_AT_ONCE);
            if (evicted == 0) return WEIR_CACHE_NEEDS_FLUSH;
            cache->evicted += evicted;
        }
        bool more;
        weir_strips_tidy(table, WASTE_DIVISOR, &more);
    }
    while ((used = store_bytes_in_use(store)) > cache->limit_bytes) {
        uint64_t evicted = evict_share(store, (double)(used - cache->limit_bytes) / (double)used);
        if (evicted == 0) return WEIR_CACHE_NEEDS_FLUSH;
        cache->evicted += evicted;
    }
    if (cache->evicted <= rows / 32) return WEIR_CACHE_FITS;
    cache->evicted = 0;
    return is_mostly_unwritten(store) ? WEIR_CACHE_WANTS_FLUSH : WEIR_CACHE_FITS;
}
