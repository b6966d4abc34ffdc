/* layout.h: how a store keeps its tables in memory. On RocksDB the same tables are a write-back cache.
 *
 * Rows have dense ids, and lie in strips of 64 that each belong to one key group. What the store knows of a row is a
 * bit in its strip, so finding the changed rows of a group reads no row that did not change. */
#ifndef WEIR_STATE_HEAP_LAYOUT_H
#define WEIR_STATE_HEAP_LAYOUT_H

#include "state/heap/blobs.h"
#include "state/heap/index.h"
#include "state/overflow.h"
#include "state/table.h"

enum {
    WEIR_SLICE_NS = 1000000,
    WEIR_STRIP_ROWS = 64,
    WEIR_EXTENT_ROWS = 1 << 18, /* Whole huge pages, whatever the size of a row. */
};

/* Strip 0 holds no key, so 0 ends the lists and is no row's id. */
typedef struct weir_strip {
    uint64_t used;
    uint64_t counted;  /* Its key is present, as of the last release. */
    uint64_t suspect;  /* The next release looks whether that is still so. */
    uint64_t saved;    /* A checkpoint or the disk may hold its key, so a removal must be written too. */
    uint64_t captured; /* It was dirty when the running capture began. */
    uint64_t pending;  /* The running capture has yet to copy it. */
    uint64_t touched;  /* In a cache: it was used since eviction last came by. */
    uint32_t group;    /* Counted from the store's first. */
    uint32_t next_open;
    uint32_t next_suspect;
    uint32_t next_pending;
} weir_strip;

/* Encoded rows of one table and key group. */
typedef struct weir_block {
    struct weir_block *next;
    weir_buf bytes;
    uint64_t rows;
} weir_block;

typedef struct weir_group {
    uint32_t first_open; /* Of its strips that have room. */
    uint32_t first_pending;
    uint64_t keys;
    uint64_t removals;
    weir_block *tombstones; /* Of the `removals` since the last capture. */

    bool whole; /* The running capture takes all its rows, not only the changed. */
    uint64_t captured_removals;
    weir_block *captured_tombstones;
    weir_block *copied; /* Rows that the capture has copied and not yet handed on. */
} weir_group;

struct weir_table {
    weir_table_head head;
    weir_index index;
    WEIR_VECTOR(uint8_t *) extents;
    size_t row_size;
    uint32_t blob_slots; /* A bit for each slot of any length. */
    uint32_t offsets[WEIR_SLOTS_MAX + 1];
    weir_table_spec spec;
    weir_store *store;

    weir_strip *strips;
    uint32_t strip_count;
    uint32_t strip_capacity;
    uint32_t first_suspect;
    weir_group *groups;
    uint64_t keys;
    weir_blobs blobs;

    /* Packing moves rows down: the strips from `packed` up to `swept` are empty, and the rest are yet to come. */
    bool packing;
    uint32_t packed;
    uint32_t swept;
    uint64_t waste_after_packing;

    bool capturing;
    uint32_t capture_group;
    const weir_block *next_tombstones;

    void *durable; /* The backend's. */
};

/* What differs between backends. The snapshot calls are those of store.h. */
typedef struct weir_backend_ops {
    weir_status (*attach)(weir_table *table, weir_error *err);
    void (*detach)(weir_table *table);
    weir_status (*load)(weir_table *table, const weir_table_restore *restore, weir_error *err);
    weir_status (*each)(weir_table *table, weir_row_visitor *visit, void *context, weir_error *err);
    /* Fills rows that were made for keys that are not in memory. NULL if all keys are. */
    weir_status (*fetch)(weir_table *table, weir_row **rows, size_t count, weir_error *err);
    bool (*let_go)(weir_table *table, weir_row *row); /* NULL likewise. */
    /* With no row pinned: keeps the store inside its memory. */
    weir_status (*fit)(weir_store *store, weir_error *err);
    weir_status (*tidy)(weir_store *store, bool *more, weir_error *err); /* May be NULL. */
    weir_status (*snapshot_begin)(weir_store *store, const weir_snapshot_request *request, weir_error *err);
    weir_status (*snapshot_step)(weir_store *store, weir_manifest *share, weir_progress *progress, weir_error *err);
    void (*snapshot_end)(weir_store *store, bool completed);
    weir_disk_stats (*measure_disk)(const weir_store *store); /* May be NULL. */
    void (*close)(weir_store *store);
} weir_backend_ops;

struct weir_store {
    weir_store_options options;
    uint32_t group_count; /* In its range. */
    WEIR_VECTOR(weir_table *) tables;
    const weir_backend_ops *ops;
    void *backend;
    weir_overflow *overflow;
    bool keeps_room;
    bool grew;             /* Since the backend last looked. */
    uint64_t copied_bytes; /* In the `copied` blocks of all groups. */
    uint64_t snapshot_bytes;
    weir_error capture_error; /* Copying happens inside pins, which a failed snapshot must not fail. */
};

static inline uint64_t weir_row_bit(uint32_t id) {
    return UINT64_C(1) << id % WEIR_STRIP_ROWS;
}

static inline weir_strip *weir_strip_of(const weir_table *table, uint32_t id) {
    return &table->strips[id / WEIR_STRIP_ROWS];
}

static inline weir_row *weir_row_at(const weir_table *table, uint32_t id) {
    return (weir_row *)(table->extents.items[id / WEIR_EXTENT_ROWS] + id % WEIR_EXTENT_ROWS * table->row_size);
}

/* The row of the lowest bit of `bits`. */
static inline weir_row *weir_first_row(const weir_table *table, uint32_t strip, uint64_t bits) {
    return weir_row_at(table, strip * WEIR_STRIP_ROWS + (uint32_t)__builtin_ctzll(bits));
}

static inline weir_blob *weir_blob_at(const weir_table *table, weir_row *row, int slot) {
    return (weir_blob *)((uint8_t *)row + table->offsets[slot]);
}

static inline uint64_t weir_hash_of_row(const weir_table *table, const weir_row *row) {
    return weir_row_hash(weir_key_bytes(&row->key), table->spec.holds_pages);
}

/* `out` borrows from `row`. */
static inline void weir_row_view(const weir_table *table, weir_row *row, weir_saved_row *out) {
    out->key = weir_key_bytes(&row->key);
    out->present = row->present;
    for (uint32_t left = row->present; left != 0; left &= left - 1) {
        int slot = __builtin_ctz(left);
        const weir_blob *blob = weir_blob_at(table, row, slot);
        uint32_t size = table->spec.slots[slot].size;
        out->slots[slot] = size != 0 ? (weir_bytes){(const uint8_t *)blob, size} : (weir_bytes){blob->data, blob->size};
    }
}

#endif
