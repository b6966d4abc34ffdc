/* rows.h: a row as snapshots of either backend hold it. docs/snapshot-rows.md gives the bytes. */
#ifndef WEIR_SNAPSHOT_ROWS_H
#define WEIR_SNAPSHOT_ROWS_H

#include "snapshot/snapshot.h"

/* `slots[i]` is set for each bit of `present`. With no bit, it records that the key was removed. */
typedef struct weir_saved_row {
    weir_bytes key;
    uint64_t hash; /* Set by readers. */
    uint32_t present;
    weir_bytes slots[WEIR_SLOTS_MAX];
} weir_saved_row;

/* The hash for a table that holds pages. Its low half is the owner's, so both are in one key group. */
static inline uint64_t weir_page_hash(uint64_t owner_hash, uint64_t page) {
    return owner_hash ^ ((page + 1) * UINT64_C(0x9E3779B97F4A7C15) & ~(uint64_t)UINT32_MAX);
}

uint64_t weir_row_hash(weir_bytes key, bool holds_pages);

/* memcpy, without a call for the sizes that most keys and slots have. */
static inline uint8_t *weir_copy_small(uint8_t *to, weir_bytes from) {
    if (from.size != 0 && from.data == NULL) __builtin_unreachable();
    if (from.size >= 8 && from.size <= 16) {
        memcpy(to, from.data, 8);
        memcpy(to + from.size - 8, from.data + from.size - 8, 8);
    } else if (from.size >= 4 && from.size < 8) {
        memcpy(to, from.data, 4);
        memcpy(to + from.size - 4, from.data + from.size - 4, 4);
    } else if (from.size != 0) {
        memcpy(to, from.data, from.size);
    }
    return to + from.size;
}

static inline void weir_row_encode(const weir_saved_row *row, const weir_slot_info *slots, weir_buf *out) {
    size_t most = row->key.size + (size_t)WEIR_VARINT_MAX * (2 + WEIR_SLOTS_MAX);
    for (uint32_t left = row->present; left != 0; left &= left - 1) most += row->slots[__builtin_ctz(left)].size;
    uint8_t *to = weir_buf_reserve(out, most);
    if (to == NULL) return;
    to = weir_copy_small(weir_store_varint(to, row->key.size), row->key);
    to = weir_store_varint(to, row->present);
    for (uint32_t left = row->present; left != 0; left &= left - 1) {
        int slot = __builtin_ctz(left);
        if (slots[slot].size == 0) to = weir_store_varint(to, row->slots[slot].size);
        to = weir_copy_small(to, row->slots[slot]);
    }
    out->size = (size_t)(to - out->data);
}

/* What follows a row's key. `row` borrows from the reader's bytes. False if they are not a row of these slots. */
static inline bool weir_row_decode_slots(weir_reader *in, const weir_slot_info *slots, uint32_t slot_count,
                                         weir_saved_row *row) {
    uint64_t present = weir_take_varint(in);
    if (present >> slot_count != 0) return false;
    row->present = (uint32_t)present;
    for (; present != 0; present &= present - 1) {
        int slot = __builtin_ctzll(present);
        row->slots[slot] = weir_take(in, slots[slot].size != 0 ? slots[slot].size : weir_take_varint(in));
    }
    return !in->failed;
}

static inline bool weir_row_decode(weir_reader *in, const weir_slot_info *slots, uint32_t slot_count,
                                   weir_saved_row *row) {
    row->key = weir_take_sized(in);
    return weir_row_decode_slots(in, slots, slot_count, row);
}

/* Reads one table of a snapshot of either backend. Its memory is a few blocks, and the keys of one group that changed
 * since that group was last written in full. Every byte is checked against its checksum before it is used. */
typedef struct weir_row_reader weir_row_reader;

/* `row` is valid during the call, and the visitor may change it. Any status but WEIR_OK ends the reading. */
typedef weir_status weir_saved_row_visitor(void *context, weir_saved_row *row, weir_error *err);

/* `snapshot` and `table` are borrowed. */
weir_status weir_row_reader_new(const weir_snapshot *snapshot, const weir_table_info *table, weir_row_reader **out,
                                weir_error *err);
void weir_row_reader_free(weir_row_reader *reader); /* Accepts NULL. */
/* Visits the latest row of each key of `group` once, in any order. Fastest if groups are read in rising order.
 * WEIR_CORRUPT names a file that is damaged or missing. */
weir_status weir_row_reader_visit(weir_row_reader *reader, uint32_t group, weir_saved_row_visitor *visit, void *context,
                                  weir_error *err);

/* Reads every row of `table`, which checks every checksum and each key's group, and counts the keys. */
weir_status weir_rows_verify(const weir_snapshot *snapshot, const weir_table_info *table, uint64_t *keys,
                             weir_error *err);

#endif
