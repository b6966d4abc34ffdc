#include "state/rocksdb/flush.h"

#include "base/clock.h"
#include "base/error.h"
#include "state/heap/capture.h"
#include "state/table_upkeep.h"

/* Ordinary compaction takes most of the rows that were overwritten. */
#define GARBAGE_OF_AN_OVERWRITE 0.125

void weir_flush_begin(weir_flush *flush, weir_store *store) {
    *flush = (weir_flush){.running = store->tables.count != 0};
    for (size_t i = 0; i < store->tables.count; i++) {
        weir_table *table = store->tables.items[i];
        weir_shards *shards = weir_shards_of(table);
        int64_t now = weir_monotonic_ns();
        for (uint32_t number = 1; number < table->strip_count; number++) {
            const weir_strip *strip = &table->strips[number];
            uint64_t replaced = table->head.dirty[number] & strip->saved;
            if (replaced == 0 || shards->all.count == 0) continue;
            weir_shard *shard = weir_shard_at(shards, store->options.range.first + strip->group);
            if (shard->garbage == 0) shard->littered_ns = now;
            shard->garbage += __builtin_popcountll(replaced & ~strip->counted) +
                              __builtin_popcountll(replaced & strip->counted) * GARBAGE_OF_AN_OVERWRITE;
        }
        weir_capture_changes(table);
    }
}

static weir_status write_group(weir_flush *flush, weir_table *table, weir_rocks *rocks, weir_error *err) {
    size_t count = 0;
    for (const weir_block *block = flush->blocks; block != NULL; block = block->next) count += block->rows;
    if (count == 0) return WEIR_OK;
    weir_rocks_entry *entries = malloc(count * sizeof *entries);
    if (entries == NULL) return weir_out_of_memory(err);
    weir_rocks_entry *entry = entries;
    for (const weir_block *block = flush->blocks; block != NULL; block = block->next) {
        weir_saved_row row = {0};
        for (weir_reader in = weir_reader_of(weir_buf_bytes(&block->bytes)); in.left != 0;) {
            weir_row_decode(&in, table->spec.slots, table->spec.slot_count, &row);
            const uint8_t *value = row.key.data + row.key.size;
            *entry++ = (weir_rocks_entry){
                flush->group, {row.key.data, row.key.size}, {value, row.present != 0 ? (size_t)(in.next - value) : 0}};
        }
    }
    weir_status status = weir_shards_make(table, rocks, err);
    if (status == WEIR_OK)
        status = weir_family_write(weir_shard_at(weir_shards_of(table), flush->group)->family, entries, count,
                                   weir_shards_of(table)->is_loading, err);
    free(entries);
    weir_blocks_free(flush->blocks);
    flush->blocks = NULL;
    return status;
}

static weir_status commit_table(weir_table *table, weir_error *err) {
    const weir_shards *shards = weir_shards_of(table);
    for (size_t i = 0; i < shards->all.count; i++) {
        weir_status status = weir_family_commit(shards->all.items[i].family, err);
        if (status != WEIR_OK) return status;
    }
    /* The rows of removed keys have done their job. */
    for (uint32_t number = 1; number < table->strip_count; number++)
        for (uint64_t left = table->strips[number].captured & ~table->strips[number].counted; left != 0;
             left &= left - 1)
            weir_table_recount(table, weir_first_row(table, number, left));
    weir_capture_end(table, true);
    return weir_table_settle(table, err);
}

static weir_status take_block(weir_flush *flush, weir_store *store, weir_rocks *rocks, weir_error *err) {
    weir_table *table = store->tables.items[flush->table];
    weir_block *block;
    uint32_t group = 0;
    weir_status status = weir_capture_next(table, &block, &group, err);
    if (status == WEIR_OK && (block == NULL || group != flush->group)) status = write_group(flush, table, rocks, err);
    if (block != NULL) {
        block->next = flush->blocks;
        flush->blocks = block;
        flush->group = group;
    } else if (status == WEIR_OK && (status = commit_table(table, err)) == WEIR_OK) {
        flush->running = ++flush->table < store->tables.count;
    }
    return status;
}

weir_status weir_flush_step(weir_flush *flush, weir_store *store, weir_rocks *rocks, weir_error *err) {
    weir_status status = WEIR_OK;
    int64_t until = weir_monotonic_ns() + WEIR_SLICE_NS;
    while (flush->running && status == WEIR_OK) {
        status = take_block(flush, store, rocks, err);
        if (weir_monotonic_ns() > until) break;
    }
    if (status != WEIR_OK) weir_flush_cancel(flush, store);
    return status;
}

void weir_flush_cancel(weir_flush *flush, weir_store *store) {
    for (; flush->running && flush->table < store->tables.count; flush->table++) {
        weir_table *table = store->tables.items[flush->table];
        const weir_shards *shards = weir_shards_of(table);
        for (size_t i = 0; i < shards->all.count; i++) weir_family_abandon(shards->all.items[i].family);
        weir_capture_end(table, false);
    }
    weir_blocks_free(flush->blocks);
    *flush = (weir_flush){0};
}
