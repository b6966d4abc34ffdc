/* pin.c: finding rows, which is the store's hot path. */
#include <assert.h>

#include "base/error.h"
#include "state/heap/capture.h"
#include "state/heap/strips.h"

weir_row *weir_table_find(const weir_table *table, const weir_hashed_key *key) {
    uint32_t tag = weir_tag_of(key->hash);
    const weir_buckets *buckets = weir_index_side(&table->index, tag);
    for (weir_bucket *bucket = weir_home_bucket(buckets, tag);; bucket = weir_bucket_after(buckets, bucket)) {
        for (unsigned left = weir_bucket_match(bucket, tag); left != 0; left &= left - 1) {
            weir_row *row = weir_row_at(table, bucket->ids[__builtin_ctz(left)]);
            if (weir_key_equal(&row->key, &key->key)) return row;
        }
        if (weir_bucket_match(bucket, 0) != 0) return NULL;
    }
}

/* The first row with the key's tag, which is nearly always the right one; or row 0. Reads no row. */
static inline weir_row *guess(const weir_table *table, uint64_t hash) {
    uint32_t tag = weir_tag_of(hash);
    const weir_buckets *buckets = weir_index_side(&table->index, tag);
    for (weir_bucket *bucket = weir_home_bucket(buckets, tag);; bucket = weir_bucket_after(buckets, bucket)) {
        unsigned matches = weir_bucket_match(bucket, tag);
        /* Whether a key is new is often a toss-up, so no branch asks. */
        uint32_t id = bucket->ids[__builtin_ctz(matches | 1U << (WEIR_BUCKET_SIZE - 1))] & -(uint32_t)(matches != 0);
        if (WEIR_LIKELY((matches | weir_bucket_match(bucket, 0)) != 0)) return weir_row_at(table, id);
    }
}

static inline const weir_hashed_key *key_at(const weir_hashed_key *keys, size_t stride, size_t i) {
    return (const weir_hashed_key *)((const uint8_t *)keys + i * stride);
}

void weir_table_recount(weir_table *table, weir_row *row) {
    weir_strip *strip = weir_strip_of(table, row->id);
    if (strip->suspect == 0) {
        strip->next_suspect = table->first_suspect;
        table->first_suspect = row->id / WEIR_STRIP_ROWS;
    }
    strip->suspect |= weir_row_bit(row->id);
}

/* Settles the keys at the positions in `unsure`, whose guess was wrong or has not been checked. */
static weir_status find_or_make(weir_table *table, const weir_hashed_key *keys, size_t stride, const uint8_t *unsure,
                                size_t count, weir_row **rows, weir_error *err) {
    weir_row *made[WEIR_PIN_MAX];
    size_t made_count = 0;
    for (size_t i = 0; i < count; i++) {
        const weir_hashed_key *key = key_at(keys, stride, unsure[i]);
        weir_row *row = weir_table_find(table, key);
        if (row == NULL) {
            if (made_count == 0 && !weir_index_reserve(&table->index, count - i)) return weir_out_of_memory(err);
            if ((row = weir_row_new(table, key)) == NULL) return weir_out_of_memory(err);
            weir_index_add(&table->index, weir_tag_of(key->hash), row->id);
            weir_table_recount(table, row);
            made[made_count++] = row;
        }
        rows[unsure[i]] = row;
    }
    if (made_count == 0) return WEIR_OK;
    weir_store *store = table->store;
    store->grew = true;
    return store->ops->fetch != NULL ? store->ops->fetch(table, made, made_count, err) : WEIR_OK;
}

static void prefetch_blobs(const weir_table *table, weir_row **rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (uint32_t left = table->blob_slots; left != 0; left &= left - 1)
            __builtin_prefetch(weir_blob_at(table, rows[i], __builtin_ctz(left))->data);
}

static void copy_pending(weir_table *table, weir_row **rows, size_t count) {
    uint8_t pending[WEIR_PIN_MAX];
    size_t pending_count = 0;
    for (size_t i = 0; i < count; i++) {
        pending[pending_count] = (uint8_t)i;
        pending_count += (weir_strip_of(table, rows[i]->id)->pending & weir_row_bit(rows[i]->id)) != 0;
    }
    table->store->grew |= pending_count != 0;
    for (size_t i = 0; i < pending_count; i++) {
        weir_row *row = rows[pending[i]]; /* NOLINT(clang-analyzer-core.uninitialized.ArraySubscript) */
        if (weir_strip_of(table, row->id)->pending & weir_row_bit(row->id)) weir_capture_row(table, row);
    }
}

/* A cache also holds rows of removed keys, which may come back. A row's first use does not protect it from eviction. */
static void touch(weir_table *table, weir_row **rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        weir_strip *strip = weir_strip_of(table, rows[i]->id);
        strip->touched |= weir_row_bit(rows[i]->id) & ~strip->suspect;
        if (rows[i]->present == 0) weir_table_recount(table, rows[i]);
    }
}

static inline void prepare_for_change(weir_table *table, weir_row **rows, size_t count) {
    if (table->capturing) copy_pending(table, rows, count);
    if (table->store->ops->fetch != NULL) touch(table, rows, count);
}

/* Each pass starts the loads that the next one needs, so a batch waits for memory twice, not twice for each key. */
weir_status weir_table_pin_all(weir_table *table, const weir_hashed_key *keys, size_t stride, size_t count,
                               weir_row **rows, weir_error *err) {
    _Static_assert(WEIR_PIN_MAX <= UINT8_MAX + 1, "positions are bytes");
    assert(count <= WEIR_PIN_MAX);
    for (size_t i = 0; i < count; i++) {
        uint32_t tag = weir_tag_of(key_at(keys, stride, i)->hash);
        __builtin_prefetch(weir_home_bucket(weir_index_side(&table->index, tag), tag));
    }
    size_t last_byte = WEIR_MIN(table->row_size, 128) - 1;
    for (size_t i = 0; i < count; i++) {
        weir_row *row = guess(table, key_at(keys, stride, i)->hash);
        __builtin_prefetch(row, 1);
        __builtin_prefetch((uint8_t *)row + last_byte / 2, 1);
        __builtin_prefetch((uint8_t *)row + last_byte, 1);
        rows[i] = row;
    }
    uint8_t unsure[WEIR_PIN_MAX];
    size_t unsure_count = 0;
    for (size_t i = 0; i < count; i++) {
        const weir_packed_key *wanted = &key_at(keys, stride, i)->key;
        const weir_row *row = rows[i];
        __builtin_prefetch(&table->head.dirty[row->id / WEIR_STRIP_ROWS], 1);
        if (weir_key_is_long(&row->key)) __builtin_prefetch(row->key.data);
        unsure[unsure_count] = (uint8_t)i;
        unsure_count += ((row->key.low ^ wanted->low) | (row->key.high ^ wanted->high)) != 0;
    }
    if (unsure_count != 0) {
        weir_status status = find_or_make(table, keys, stride, unsure, unsure_count, rows, err);
        if (status != WEIR_OK) return status;
    }
    if (table->blob_slots != 0) prefetch_blobs(table, rows, count);
    prepare_for_change(table, rows, count);
    return WEIR_OK;
}

weir_status weir_table_pin(weir_table *table, const weir_hashed_key *key, weir_row **row, weir_error *err) {
    if ((*row = weir_table_find(table, key)) == NULL) return weir_table_pin_all(table, key, 0, 1, row, err);
    prepare_for_change(table, row, 1);
    return WEIR_OK;
}
