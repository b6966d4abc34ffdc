#include "state/stock.h"

#include "base/hash.h"
#include "state/heap/strips.h"
#include "state/list.h"
#include "state/node.h"

typedef struct weir_slot_tally slot_tally;

void weir_stock_destroy(weir_stock *stock) {
    for (size_t i = 0; i < WEIR_TOP_KEYS; i++) weir_buf_destroy(&stock->largest[i].key);
}

static bool is_in_memory(const weir_table *table) {
    return table->store->ops->fetch == NULL;
}

static bool varies(const weir_part *part) {
    return (part->table->blob_slots & part->bit) != 0;
}

void weir_states_count_slots(weir_states *states, uint32_t before, uint32_t after) {
    for (uint32_t left = before ^ after; left != 0; left &= left - 1)
        states->slot_keys[__builtin_ctz(left)] += (after & left & -left) != 0 ? 1 : UINT64_MAX;
    states->keys_created += before == 0;
}

static weir_status count_row(void *states, weir_row *row, WEIR_UNUSED weir_error *err) {
    weir_states_count_slots(states, 0, row->present);
    return WEIR_OK;
}

void weir_stock_recount(weir_states *states) {
    weir_table *table = states->head.table;
    if (table == NULL) return;
    memset(states->slot_keys, 0, sizeof states->slot_keys);
    weir_error ignored;
    weir_strips_each(table, count_row, states, &ignored);
    states->has_uncounted_keys = !is_in_memory(table) && table->keys != 0;
    states->keys_created = 0;
}

/* One row */

/* Of a part that is present. Its bytes leave out the pages. */
static slot_tally weigh_root(const weir_part *part, const weir_row *row) {
    if (!varies(part)) return (slot_tally){1, 1, part->table->spec.slots[part->form.slot].size};
    const weir_blob *root = (const weir_blob *)((const uint8_t *)row + part->offset);
    uint64_t entries = part->form.container == WEIR_CELL   ? 1
                       : part->form.container == WEIR_LIST ? ((const weir_list_header *)root->data)->count
                                                           : ((const weir_node *)root->data)->total;
    return (slot_tally){1, entries, root->size};
}

static bool has_pages(const weir_part *part, const weir_row *row) {
    const void *root = ((const weir_blob *)((const uint8_t *)row + part->offset))->data;
    if (part->form.container == WEIR_TREE) return ((const weir_node *)root)->level != 0;
    const weir_list_header *list = root;
    return part->form.container == WEIR_LIST && list->first_page != list->end_page;
}

/* Adds the row to `tally`, unless that is NULL. Pages count at the state's average for an entry. */
static slot_tally weigh_row(const weir_stock *stock, const weir_states *states, const weir_row *row,
                            weir_tally *tally) {
    slot_tally all = {0};
    for (const weir_part *part = states->parts; part < states->parts + states->layout.count; part++) {
        if (!part->form.keyed || (row->present & part->bit) == 0) continue;
        slot_tally own = weigh_root(part, row);
        uint64_t paged = varies(part) && has_pages(part, row)
                             ? (uint64_t)((double)own.entries * WEIR_MAX(stock->entry_bytes[part->form.slot], 1.0))
                             : 0;
        all.entries += own.entries;
        all.bytes += WEIR_MAX(own.bytes, paged);
        if (tally == NULL) continue;
        slot_tally *sum = &tally->slots[part->form.slot];
        *sum = (slot_tally){sum->keys + 1, sum->entries + own.entries, sum->bytes + own.bytes};
    }
    return all;
}

/* The largest keys */

static weir_large_key *smallest_of(weir_stock *stock) {
    weir_large_key *smallest = stock->largest;
    for (size_t i = 1; i < WEIR_TOP_KEYS; i++)
        if (stock->largest[i].bytes < smallest->bytes) smallest = &stock->largest[i];
    return smallest;
}

static void rank(weir_stock *stock, const weir_row *row, slot_tally weight) {
    if (WEIR_LIKELY(weight.bytes <= stock->smallest_large)) return;
    weir_bytes key = weir_key_bytes(&row->key);
    uint64_t hash = weir_hash(key);
    weir_large_key *place = smallest_of(stock);
    for (size_t i = 0; i < WEIR_TOP_KEYS; i++)
        if (stock->largest[i].bytes != 0 && stock->largest[i].hash == hash) place = &stock->largest[i];
    place->key.size = 0;
    weir_buf_append(&place->key, key.data, key.size);
    *place = (weir_large_key){place->key, hash, weight.entries, place->key.failed ? 0 : weight.bytes};
    if (place->key.failed) weir_buf_destroy(&place->key);
    stock->smallest_large = smallest_of(stock)->bytes;
}

void weir_stock_consider(weir_stock *stock, const weir_states *states, const weir_row *row) {
    if (states->blob_count != 0) rank(stock, row, weigh_row(stock, states, row, NULL));
}

/* A key that has left a cache keeps the size that it had. */
static void reweigh_largest(weir_stock *stock, const weir_states *states) {
    for (weir_large_key *large = stock->largest; large < stock->largest + WEIR_TOP_KEYS; large++) {
        if (large->bytes == 0) continue;
        weir_hashed_key key = {weir_key_pack(weir_buf_bytes(&large->key)), large->hash};
        const weir_row *row = weir_table_find(states->head.table, &key);
        if (row == NULL && !is_in_memory(states->head.table) && states->head.table->keys != 0) continue;
        slot_tally weight = row != NULL ? weigh_row(stock, states, row, NULL) : (slot_tally){0};
        large->entries = weight.entries;
        large->bytes = weight.bytes;
    }
    stock->smallest_large = smallest_of(stock)->bytes;
}

/* The walk */

static void walk(weir_stock *stock, const weir_states *states, uint64_t activity, size_t rows) {
    const weir_table *table = states->head.table;
    if (stock->next_strip == 0) {
        if (stock->has_walked && activity == stock->activity) return;
        stock->activity = table->packing ? activity - 1 : activity; /* Packing moves rows past the walk. */
    }
    uint32_t end = (uint32_t)WEIR_MIN((size_t)table->strip_count, stock->next_strip + rows / WEIR_STRIP_ROWS + 1);
    for (; stock->next_strip < end; stock->next_strip++) {
        for (uint64_t left = table->strips[stock->next_strip].used; left != 0; left &= left - 1) {
            const weir_row *row = weir_first_row(table, stock->next_strip, left);
            if (row->present == 0) continue;
            stock->running.rows++;
            stock->running.key_bytes += weir_key_bytes(&row->key).size;
            slot_tally weight = weigh_row(stock, states, row, &stock->running);
            if (states->blob_count != 0) rank(stock, row, weight);
        }
    }
    if (stock->next_strip < table->strip_count) return;
    stock->finished = stock->running;
    stock->running = (weir_tally){0};
    stock->next_strip = 0;
    stock->has_walked = true;
}

static uint64_t scale(uint64_t seen, uint64_t among, uint64_t all) {
    return among == 0 ? 0 : (uint64_t)((double)seen / (double)among * (double)all + 0.5);
}

static uint64_t page_bytes(const weir_table *pages) {
    if (pages == NULL) return 0;
    return is_in_memory(pages) ? pages->blobs.used_bytes : pages->keys * WEIR_PAGE_SIZE;
}

static weir_holdings estimate_keyed(weir_stock *stock, const weir_tally *tally, const weir_part *part) {
    const weir_states *states = part->states;
    const slot_tally *seen = &tally->slots[part->form.slot];
    weir_holdings held = {.keys = states->slot_keys[part->form.slot],
                          .keys_estimated = states->has_uncounted_keys,
                          .size_estimated = states->has_uncounted_keys || varies(part)};
    if (held.keys_estimated)
        held.keys = tally->rows != 0                           ? scale(seen->keys, tally->rows, part->table->keys)
                    : part->form.info != NULL || !varies(part) ? part->table->keys
                                                               : 0;
    held.entries = WEIR_MAX(scale(seen->entries, seen->keys, held.keys), held.keys);
    held.bytes = varies(part) ? scale(seen->bytes, seen->keys, held.keys) + page_bytes(part->pages)
                              : held.keys * part->table->spec.slots[part->form.slot].size;
    stock->entry_bytes[part->form.slot] = held.entries != 0 ? (double)held.bytes / (double)held.entries : 0;
    return held;
}

static weir_holdings weigh_operator_state(const weir_part *part) {
    if (!weir_part_present(part)) return (weir_holdings){0};
    slot_tally root = weigh_root(part, weir_part_row(part));
    return (weir_holdings){.entries = root.entries, .bytes = root.bytes + page_bytes(part->pages)};
}

void weir_stock_take(weir_stock *stock, const weir_states *states, uint64_t activity, size_t rows,
                     weir_stock_result *out) {
    *out = (weir_stock_result){.keys = weir_states_key_count(states), .keys_created = states->keys_created};
    for (uint32_t i = 0; i < states->layout.count; i++) activity += states->parts[i].expired;
    if (states->head.table != NULL) walk(stock, states, activity, rows);
    const weir_tally *tally = stock->finished.rows * 2 >= stock->running.rows ? &stock->finished : &stock->running;
    out->bytes = scale(tally->key_bytes, tally->rows, out->keys);
    for (uint32_t i = 0; i < states->layout.count; i++) {
        const weir_part *part = &states->parts[i];
        if (part->table == NULL) continue;
        weir_holdings held = part->form.keyed ? estimate_keyed(stock, tally, part) : weigh_operator_state(part);
        held.expired = part->expired;
        out->bytes += held.bytes;
        if (part->form.info != NULL) out->states[i] = held;
        for (int domain = 0; domain < 2; domain++) {
            if (i - states->layout.timers[domain] > 1) continue;
            out->timers[domain].entries += held.entries;
            out->timers[domain].bytes += held.bytes;
        }
    }
    if (states->head.table != NULL) reweigh_largest(stock, states);
}
