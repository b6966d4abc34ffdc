#include "state/heap/strips.h"

#include <assert.h>

#include "state/heap/mapping.h"

enum {
    EXTENT_STRIPS = WEIR_EXTENT_ROWS / WEIR_STRIP_ROWS,
    STRIPS_MAX = 1 << 26, /* Ids have 32 bits. */
    WASTE_IGNORED = 256 << 10,
    TIDY_ROWS = 2048,
};

static size_t extent_size(const weir_table *table) {
    return WEIR_EXTENT_ROWS * table->row_size;
}

static bool resize_marks(weir_table *table, uint32_t capacity) {
    weir_strip *strips = realloc(table->strips, capacity * sizeof *strips);
    if (strips == NULL) return false;
    table->strips = strips;
    table->strip_capacity = WEIR_MIN(table->strip_capacity, capacity);
    uint64_t *dirty = realloc(table->head.dirty, capacity * sizeof *dirty);
    if (dirty == NULL) return false;
    table->head.dirty = dirty;
    table->strip_capacity = capacity;
    return true;
}

static bool append_strip(weir_table *table) {
    uint32_t count = table->strip_count;
    if (count == STRIPS_MAX) return false;
    if (count == table->strip_capacity && !resize_marks(table, WEIR_MAX(count * 2, 16))) return false;
    if (count == table->extents.count * EXTENT_STRIPS) {
        if (!weir_vector_reserve(&table->extents, 1)) return false;
        uint8_t *extent = weir_map_memory(extent_size(table), count == 0 ? WEIR_HUGE_PAGE : 0);
        if (extent == NULL) return false;
        table->extents.items[table->extents.count++] = extent;
    }
    table->strips[count] = (weir_strip){0};
    table->head.dirty[count] = 0;
    table->strip_count++;
    return true;
}

bool weir_strips_init(weir_table *table) {
    if (!append_strip(table)) return false;
    weir_row_at(table, 0)->key.high = (uint64_t)(WEIR_SHORT_KEY_MAX + 1) << 56; /* Equal to no key. */
    return true;
}

static void open_strip(weir_table *table, uint32_t number) {
    weir_group *group = &table->groups[table->strips[number].group];
    table->strips[number].next_open = group->first_open;
    group->first_open = number;
}

/* New rows need more strips than packing has freed, so the holes that it has not reached are wanted after all. */
static void stop_packing(weir_table *table) {
    for (uint32_t number = table->swept; number < table->strip_count; number++)
        if (table->strips[number].used != UINT64_MAX) open_strip(table, number);
    table->packing = false;
    table->packed = table->swept = 0;
}

/* 0 if there is no memory. */
static inline uint32_t take_id(weir_table *table, uint32_t group_number) {
    weir_group *group = &table->groups[group_number];
    if (group->first_open == 0 && table->packing && table->packed == table->swept) stop_packing(table);
    if (group->first_open == 0) {
        bool reuses = table->packing;
        if (!reuses && !append_strip(table)) return 0;
        uint32_t fresh = reuses ? table->packed++ : table->strip_count - 1;
        table->strips[fresh].group = group_number;
        open_strip(table, fresh);
    }
    weir_strip *strip = &table->strips[group->first_open];
    uint32_t id = group->first_open * WEIR_STRIP_ROWS + (uint32_t)__builtin_ctzll(~strip->used);
    strip->used |= weir_row_bit(id);
    if (strip->used == UINT64_MAX) group->first_open = strip->next_open;
    /* Each group fills its own strip, which is more streams than the processor follows unaided. */
    __builtin_prefetch((uint8_t *)weir_row_at(table, id) + 2 * table->row_size, 1);
    return id;
}

static size_t long_key_capacity(const weir_row *row) {
    return weir_blob_capacity(weir_key_bytes(&row->key).size);
}

weir_row *weir_row_new(weir_table *table, const weir_hashed_key *key) {
    const weir_store_options *options = &table->store->options;
    uint32_t group = weir_key_group(key->hash, options->key_groups) - options->range.first;
    assert(group < table->store->group_count);
    weir_packed_key own = key->key;
    weir_bytes bytes = weir_key_bytes(&key->key);
    uint8_t *copy = NULL;
    if (weir_key_is_long(&own)) {
        if ((copy = weir_blobs_take(&table->blobs, weir_blob_capacity(bytes.size))) == NULL) return NULL;
        own.data = memcpy(copy, bytes.data, bytes.size);
    }
    uint32_t id = take_id(table, group);
    if (id == 0) {
        if (copy != NULL) weir_blobs_give(&table->blobs, copy, weir_blob_capacity(bytes.size));
        return NULL;
    }
    weir_row *row = weir_row_at(table, id);
    row->id = id;
    row->key = own;
    return row;
}

void weir_row_clear(weir_table *table, weir_row *row) {
    for (uint32_t left = table->blob_slots; left != 0; left &= left - 1)
        weir_blob_clear(table, weir_blob_at(table, row, __builtin_ctz(left)));
    row->present = 0;
    memset(row->slots, 0, table->row_size - sizeof *row);
}

static void free_contents(weir_table *table, weir_row *row) {
    if (weir_key_is_long(&row->key)) weir_blobs_give(&table->blobs, (uint8_t *)row->key.data, long_key_capacity(row));
    weir_row_clear(table, row);
}

void weir_row_drop(weir_table *table, weir_row *row) {
    uint32_t number = row->id / WEIR_STRIP_ROWS;
    weir_strip *strip = &table->strips[number];
    uint64_t others = ~weir_row_bit(row->id);
    assert((strip->pending & ~others) == 0);
    weir_index_remove(&table->index, weir_tag_of(weir_hash_of_row(table, row)), row->id);
    free_contents(table, row);
    if (strip->used == UINT64_MAX && (!table->packing || number < table->packed)) open_strip(table, number);
    strip->used &= others;
    strip->counted &= others;
    strip->saved &= others;
    strip->captured &= others;
    strip->touched &= others;
    table->head.dirty[number] &= others;
}

bool weir_row_fill(weir_table *table, weir_row *row, const weir_saved_row *saved) {
    for (uint32_t left = saved->present; left != 0; left &= left - 1) {
        int slot = __builtin_ctz(left);
        weir_blob *blob = weir_blob_at(table, row, slot);
        uint8_t *to = (uint8_t *)blob;
        if (table->blob_slots >> slot & 1) {
            if (!weir_blob_reserve(table, blob, saved->slots[slot].size)) return false;
            blob->size = (uint32_t)saved->slots[slot].size;
            to = blob->data;
        } else {
            assert(saved->slots[slot].size == table->spec.slots[slot].size);
        }
        weir_copy_small(to, saved->slots[slot]);
    }
    row->present = saved->present;
    return true;
}

weir_status weir_strips_each(weir_table *table, weir_row_visitor *visit, void *context, weir_error *err) {
    for (uint32_t number = 1; number < table->strip_count; number++) {
        for (uint64_t left = table->strips[number].used; left != 0; left &= left - 1) {
            weir_row *row = weir_first_row(table, number, left);
            weir_status status = row->present != 0 ? visit(context, row, err) : WEIR_OK;
            if (status != WEIR_OK) return status;
        }
    }
    return WEIR_OK;
}

void weir_strips_destroy(weir_table *table) {
    for (uint32_t number = 1; number < table->strip_count && table->blobs.large_bytes != 0; number++)
        for (uint64_t left = table->strips[number].used; left != 0; left &= left - 1)
            free_contents(table, weir_first_row(table, number, left));
    weir_blobs_destroy(&table->blobs);
    for (size_t i = 0; i < table->extents.count; i++) weir_unmap_memory(table->extents.items[i], extent_size(table));
    free(table->extents.items);
    free(table->strips);
    free(table->head.dirty);
}

uint64_t weir_table_bytes(const weir_table *table) {
    size_t strip_size = WEIR_STRIP_ROWS * table->row_size + sizeof(weir_strip) + sizeof *table->head.dirty;
    return table->strip_count * strip_size + weir_index_bytes(&table->index) + weir_blobs_bytes(&table->blobs);
}

uint64_t weir_table_wasted_bytes(const weir_table *table) {
    uint64_t holes = (uint64_t)table->strip_count * WEIR_STRIP_ROWS - table->index.entries;
    return holes * table->row_size + weir_blobs_wasted_bytes(&table->blobs);
}

static void repack_blobs(weir_table *table, weir_row *row) {
    if (weir_key_is_long(&row->key))
        row->key.data = weir_blobs_repack(&table->blobs, (uint8_t *)row->key.data, long_key_capacity(row));
    for (uint32_t left = table->blob_slots; left != 0; left &= left - 1) {
        weir_blob *blob = weir_blob_at(table, row, __builtin_ctz(left));
        if (blob->data != NULL) blob->data = weir_blobs_repack(&table->blobs, blob->data, blob->capacity);
    }
}

static void move_row(weir_table *table, weir_row *row, uint32_t id) {
    const weir_strip *from = weir_strip_of(table, row->id);
    weir_strip *to = weir_strip_of(table, id);
    uint64_t old_bit = weir_row_bit(row->id);
    uint64_t bit = weir_row_bit(id);
    if (from->counted & old_bit) to->counted |= bit;
    if (from->saved & old_bit) to->saved |= bit;
    if (from->captured & old_bit) to->captured |= bit;
    if (from->touched & old_bit) to->touched |= bit;
    if (table->head.dirty[row->id / WEIR_STRIP_ROWS] & old_bit) table->head.dirty[id / WEIR_STRIP_ROWS] |= bit;
    weir_index_renumber(&table->index, weir_tag_of(weir_hash_of_row(table, row)), row->id, id);
    row->id = id;
    memcpy(weir_row_at(table, id), row, table->row_size);
    memset(row, 0, table->row_size);
}

/* Empties the next strip into lower ones. Where those lack the room, it stays and takes rows itself. */
static void sweep_strip(weir_table *table) {
    uint32_t number = table->swept;
    weir_strip *strip = &table->strips[number];
    const weir_strip *open = &table->strips[table->groups[strip->group].first_open];
    int room = open == table->strips ? 0 : __builtin_popcountll(~open->used);
    bool stays = table->packed == number && __builtin_popcountll(strip->used) > room;
    for (uint64_t left = strip->used; left != 0; left &= left - 1) {
        weir_row *row = weir_first_row(table, number, left);
        repack_blobs(table, row);
        if (!stays) move_row(table, row, take_id(table, strip->group));
    }
    table->swept++;
    if (stays) {
        table->packed++;
        if (strip->used != UINT64_MAX) open_strip(table, number);
    } else {
        *strip = (weir_strip){0};
        table->head.dirty[number] = 0;
    }
}

static void finish_packing(weir_table *table) {
    uint32_t count = table->strip_count = table->packed;
    while ((table->extents.count - 1) * EXTENT_STRIPS >= count)
        weir_unmap_memory(table->extents.items[--table->extents.count], extent_size(table));
    size_t kept = (size_t)(count % EXTENT_STRIPS) * WEIR_STRIP_ROWS * table->row_size;
    if (kept != 0) weir_discard_memory(table->extents.items[count / EXTENT_STRIPS] + kept, extent_size(table) - kept);
    resize_marks(table, count);
    table->packing = false;
    table->packed = table->swept = 0;
    table->waste_after_packing = weir_table_wasted_bytes(table);
}

static bool worth_packing(weir_table *table, unsigned waste_divisor) {
    uint64_t waste = weir_table_wasted_bytes(table);
    uint64_t in_open_strips = WEIR_MIN(table->store->group_count, table->keys) * WEIR_STRIP_ROWS * table->row_size;
    table->waste_after_packing = WEIR_MIN(table->waste_after_packing, waste);
    return waste > WEIR_MAX(table->waste_after_packing, in_open_strips) + WASTE_IGNORED +
                       (weir_table_bytes(table) - weir_index_bytes(&table->index)) / waste_divisor;
}

void weir_strips_tidy(weir_table *table, unsigned waste_divisor, bool *more) {
    weir_blobs_tidy(&table->blobs, more);
    if (table->capturing) return; /* Its lists hold strip numbers. */
    if (!table->packing) {
        if (!worth_packing(table, waste_divisor)) return;
        for (uint32_t i = 0; i < table->store->group_count; i++) table->groups[i].first_open = 0;
        table->packing = true;
        table->packed = table->swept = 1;
    }
    *more = true;
    for (int work = 0; work < TIDY_ROWS && table->swept < table->strip_count;) {
        work += 1 + __builtin_popcountll(table->strips[table->swept].used);
        sweep_strip(table);
    }
    if (table->swept == table->strip_count) finish_packing(table);
}
