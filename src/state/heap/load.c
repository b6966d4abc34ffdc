#include "state/heap/load.h"

#include "base/error.h"
#include "state/heap/strips.h"

/* Each key comes once, so nothing is looked up. Rows enter the index a batch at a time, after a prefetch. */
typedef struct loader {
    weir_table *table;
    const weir_table_restore *restore;
    bool have;
    size_t count;
    uint32_t tags[WEIR_PIN_MAX];
    uint32_t ids[WEIR_PIN_MAX];
} loader;

bool weir_restore_is_verbatim(const weir_table *table, const weir_table_restore *restore) {
    return restore->convert == NULL && restore->snapshot->manifest->key_groups == table->store->options.key_groups;
}

static weir_status index_batch(loader *load, weir_error *err) {
    weir_table *table = load->table;
    if (!weir_index_reserve(&table->index, load->count)) return weir_out_of_memory(err);
    for (size_t i = 0; i < load->count; i++) weir_index_add(&table->index, load->tags[i], load->ids[i]);
    load->count = 0;
    return table->store->ops->fit(table->store, err);
}

static weir_status load_row(void *context, weir_saved_row *saved, weir_error *err) {
    loader *load = context;
    weir_table *table = load->table;
    const weir_store *store = table->store;
    uint32_t group = weir_key_group(saved->hash, store->options.key_groups) - store->options.range.first;
    if (group >= store->group_count) return WEIR_OK;
    if (load->restore->convert != NULL) {
        weir_status status = load->restore->convert(load->restore->context, saved, err);
        if (status != WEIR_OK || saved->present == 0) return status;
    }
    uint32_t tag = weir_tag_of(saved->hash);
    __builtin_prefetch(weir_home_bucket(weir_index_side(&table->index, tag), tag), 1);
    weir_row *row = weir_row_new(table, &(weir_hashed_key){weir_key_pack(saved->key), saved->hash});
    if (row == NULL || !weir_row_fill(table, row, saved)) return weir_out_of_memory(err);
    weir_strip *strip = weir_strip_of(table, row->id);
    strip->counted |= weir_row_bit(row->id);
    *(load->have ? &strip->saved : &table->head.dirty[row->id / WEIR_STRIP_ROWS]) |= weir_row_bit(row->id);
    table->groups[group].keys++;
    table->keys++;
    load->tags[load->count] = tag;
    load->ids[load->count++] = row->id;
    return load->count == WEIR_PIN_MAX ? index_batch(load, err) : WEIR_OK;
}

/* Groups are equal cuts of the hashes, so with another number of them, a range maps to a range. */
static weir_group_range saved_groups(const weir_store_options *options, uint64_t groups) {
    return (weir_group_range){
        (uint32_t)(options->range.first * groups / options->key_groups),
        (uint32_t)((options->range.end * groups + options->key_groups - 1) / options->key_groups)};
}

/* Spares a large load its resizes. A group's first segment is about its size. */
static void size_index(weir_table *table, const weir_table_info *saved, weir_group_range range) {
    uint64_t expected = 0;
    for (size_t i = 0; i < saved->segments.count; i++) {
        const weir_segment *segment = &saved->segments.items[i];
        bool is_first = i == 0 || segment[-1].group != segment->group;
        if (is_first && segment->group >= range.first && segment->group < range.end)
            expected += WEIR_MIN(segment->rows, segment->size);
    }
    weir_index sized;
    if (!weir_index_init(&sized, WEIR_MIN(expected, UINT32_MAX))) return;
    weir_index_destroy(&table->index);
    table->index = sized;
}

weir_status weir_load_rows(weir_table *table, const weir_table_restore *restore, bool have, weir_error *err) {
    weir_group_range range = saved_groups(&table->store->options, restore->snapshot->manifest->key_groups);
    if (table->store->ops->fetch == NULL) size_index(table, restore->saved, range);
    loader load = {.table = table, .restore = restore, .have = have};
    weir_row_reader *reader;
    weir_status status = weir_row_reader_new(restore->snapshot, restore->saved, &reader, err);
    for (uint32_t group = range.first; group < range.end && status == WEIR_OK; group++)
        status = weir_row_reader_visit(reader, group, load_row, &load, err);
    weir_row_reader_free(reader);
    return status == WEIR_OK ? index_batch(&load, err) : status;
}
