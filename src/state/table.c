#include <assert.h>

#include "base/error.h"
#include "state/heap/capture.h"
#include "state/heap/strips.h"
#include "state/table_upkeep.h"

enum { BLOB_SIZE_MAX = 1 << 30 };

static uint32_t whole_words(size_t size) {
    return (uint32_t)(size + 7) / 8 * 8;
}

static void lay_out(weir_table *table) {
    const weir_table_spec *spec = &table->spec;
    uint32_t offset = sizeof(weir_row);
    for (uint32_t slot = 0; slot < spec->slot_count; slot++) {
        table->offsets[slot] = offset;
        if (spec->slots[slot].size == 0) table->blob_slots |= UINT32_C(1) << slot;
        offset += whole_words(spec->slots[slot].size != 0 ? spec->slots[slot].size : sizeof(weir_blob));
    }
    table->offsets[spec->slot_count] = offset;
    table->row_size = offset + whole_words(spec->transient_size);
}

weir_status weir_table_new(weir_store *store, const weir_table_spec *spec, weir_table **out, weir_error *err) {
    assert(spec->slot_count <= WEIR_SLOTS_MAX);
    *out = NULL;
    weir_table *table = calloc(1, sizeof *table);
    if (table == NULL) return weir_out_of_memory(err);
    table->store = store;
    table->spec = *spec;
    lay_out(table);
    table->groups = calloc(WEIR_MAX(store->group_count, 1), sizeof *table->groups);
    bool made = table->groups != NULL && weir_index_init(&table->index, 0) && weir_strips_init(table) &&
                weir_vector_reserve(&store->tables, 1);
    weir_status status = made ? store->ops->attach(table, err) : weir_out_of_memory(err);
    if (status != WEIR_OK) {
        weir_table_free(table);
        return status;
    }
    *out = store->tables.items[store->tables.count++] = table;
    return WEIR_OK;
}

void weir_table_free(weir_table *table) {
    if (table->durable != NULL) table->store->ops->detach(table);
    for (uint32_t i = 0; table->groups != NULL && i < table->store->group_count; i++)
        weir_blocks_free(table->groups[i].tombstones);
    weir_strips_destroy(table);
    weir_index_destroy(&table->index);
    free(table->groups);
    free(table);
}

uint32_t weir_table_offset(const weir_table *table, uint32_t slot) {
    return table->offsets[slot];
}

uint64_t weir_table_count(const weir_table *table) {
    return table->keys;
}

bool weir_table_let_go(weir_table *table, weir_row *row) {
    return table->store->ops->let_go != NULL && table->store->ops->let_go(table, row);
}

bool weir_blob_reserve(weir_table *table, weir_blob *blob, size_t size) {
    if (size <= blob->capacity) return true;
    if (size > BLOB_SIZE_MAX) return false;
    size_t capacity = weir_blob_capacity(size);
    uint8_t *data = weir_blobs_take(&table->blobs, capacity);
    if (data == NULL) return false;
    if (blob->data != NULL) {
        memcpy(data, blob->data, blob->size);
        weir_blobs_give(&table->blobs, blob->data, blob->capacity);
    }
    blob->data = data;
    blob->capacity = (uint32_t)capacity;
    table->store->grew = true;
    return true;
}

void weir_blob_clear(weir_table *table, weir_blob *blob) {
    if (blob->data != NULL) weir_blobs_give(&table->blobs, blob->data, blob->capacity);
    *blob = (weir_blob){0};
}

weir_status weir_table_load(weir_table *table, const weir_table_restore *restore, weir_error *err) {
    assert(table->index.entries == 0);
    return table->store->ops->load(table, restore, err);
}

weir_status weir_table_each(weir_table *table, weir_row_visitor *visit, void *context, weir_error *err) {
    return table->store->ops->each(table, visit, context, err);
}

/* False if there is no memory. */
static bool settle_row(weir_table *table, weir_strip *strip, weir_row *row) {
    uint64_t bit = weir_row_bit(row->id);
    int64_t change = (row->present != 0) - ((strip->counted & bit) != 0);
    table->keys += (uint64_t)change;
    table->groups[strip->group].keys += (uint64_t)change;
    if (change != 0) strip->counted ^= bit;
    if (row->present != 0) return true;
    if (table->store->ops->fetch != NULL) {
        /* Until the disk has the removal, only this row keeps a lookup from finding the old one there. */
        uint64_t unwritten = table->head.dirty[row->id / WEIR_STRIP_ROWS] | strip->captured;
        if (strip->saved & unwritten & bit) {
            weir_row_clear(table, row); /* Its marks must go too, since a rebuild of the queues passes over it. */
            return true;
        }
    } else if ((strip->saved & bit) != 0 && !weir_capture_removal(table, row)) {
        return false;
    }
    weir_row_drop(table, row);
    return true;
}

weir_status weir_table_settle(weir_table *table, weir_error *err) {
    while (table->first_suspect != 0) {
        weir_strip *strip = &table->strips[table->first_suspect];
        for (strip->suspect &= strip->used; strip->suspect != 0; strip->suspect &= strip->suspect - 1)
            if (!settle_row(table, strip, weir_first_row(table, table->first_suspect, strip->suspect)))
                return weir_out_of_memory(err);
        table->first_suspect = strip->next_suspect;
    }
    return WEIR_OK;
}
