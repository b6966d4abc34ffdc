/* table.h: rows by key. One row holds all of an operator's small state for a key, so a record costs one lookup.
 * A row that was asked for is pinned: it stays where it is until weir_store_release. */
#ifndef WEIR_STATE_TABLE_H
#define WEIR_STATE_TABLE_H

#include "snapshot/rows.h"
#include "state/store.h"

typedef struct weir_table weir_table;

typedef struct weir_row {
    uint32_t present; /* Bit i is set while slot i is in use. A slot that is not is all zero. With none, the key is
                         absent. */
    uint32_t id;      /* The table's. */
    weir_packed_key key;
    uint8_t slots[];
} weir_row;

/* What a slot of size 0 holds. The table owns `data`. */
typedef struct weir_blob {
    uint8_t *data;
    uint32_t size;
    uint32_t capacity;
} weir_blob;

typedef struct weir_table_spec {
    const char *uid;
    const char *name;
    const weir_slot_info *slots;
    uint32_t slot_count;
    uint32_t transient_size; /* Bytes in each row that are never saved, and are zero when it is made or loaded. */
    bool holds_pages; /* Keys are an owner's key and then an 8-byte page number, and live in the owner's key group. */
} weir_table_spec;

/* The store owns the table. `spec`'s strings and slots are borrowed. */
weir_status weir_table_new(weir_store *store, const weir_table_spec *spec, weir_table **out, weir_error *err);
/* From the start of a row, aligned to 8 bytes. Slot `slot_count` is the transient part. */
uint32_t weir_table_offset(const weir_table *table, uint32_t slot);
uint64_t weir_table_count(const weir_table *table); /* Keys that were present at the last release. */

enum { WEIR_PIN_MAX = 256 };

/* Finds up to WEIR_PIN_MAX rows at once, with their cache misses overlapped, and makes empty ones for absent keys.
 * `keys` are `stride` bytes apart, and may repeat. */
weir_status weir_table_pin_all(weir_table *table, const weir_hashed_key *keys, size_t stride, size_t count,
                               weir_row **rows, weir_error *err);
weir_status weir_table_pin(weir_table *table, const weir_hashed_key *key, weir_row **row, weir_error *err);

/* For a walk over more rows than memory holds. If the store is short of memory and the disk has the row as it is, it is
 * gone at once, however often it was pinned, and this returns true. */
bool weir_table_let_go(weir_table *table, weir_row *row);

/* The start of every table, which lets the hottest calls be inlined. */
typedef struct weir_table_head {
    uint64_t *dirty; /* A bit for each row id. */
    uint64_t releases;
} weir_table_head;

/* While this stays the same, pinned rows are still pinned. */
static inline uint64_t weir_table_releases(const weir_table *table) {
    return ((const weir_table_head *)table)->releases;
}

void weir_table_recount(weir_table *table, weir_row *row); /* At the next release. For weir_table_changed. */

/* A pinned row may be changed at will: a running snapshot took its copy when it was pinned. Report changes before
 * release. */
static inline void weir_table_changed(weir_table *table, weir_row *row) {
    ((weir_table_head *)table)->dirty[row->id / 64] |= UINT64_C(1) << row->id % 64;
    if (WEIR_UNLIKELY(row->present == 0)) weir_table_recount(table, row);
}

/* Makes room for `size` bytes and keeps the contents; the caller sets `blob->size`. False if there is no memory. */
bool weir_blob_reserve(weir_table *table, weir_blob *blob, size_t size);
void weir_blob_clear(weir_table *table, weir_blob *blob);

typedef struct weir_table_restore {
    const weir_snapshot *snapshot;
    const weir_table_info *saved;
    bool resumed; /* Later checkpoints may build on its files, if rows and key groups are unchanged. */
    void *context;
    /* Turns a row of the saved slots into one of the table's, in place; new bytes are the caller's until the next call.
     * NULL if the slots and their meaning are the same. */
    weir_status (*convert)(void *context, weir_saved_row *row, weir_error *err);
} weir_table_restore;

/* Loads the rows of the store's key groups into an empty table. The snapshot may have any number of key groups. */
weir_status weir_table_load(weir_table *table, const weir_table_restore *restore, weir_error *err);

/* Visits every row, in any order. `visit` may change only the transient part. */
typedef weir_status weir_row_visitor(void *context, weir_row *row, weir_error *err);
weir_status weir_table_each(weir_table *table, weir_row_visitor *visit, void *context, weir_error *err);

#endif
