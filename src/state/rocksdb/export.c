#include "state/rocksdb/export.h"

#include "base/clock.h"
#include "base/error.h"
#include "state/heap/capture.h"
#include "state/heap/shipment.h"
#include "state/rocksdb/shards.h"

typedef struct source {
    size_t table;
    weir_rocks_cursor *cursor;
} source;

struct weir_export {
    weir_store *store;
    weir_shipment *shipment;
    WEIR_VECTOR(source) sources;
    size_t current;
    weir_rocks_entry held; /* Read from the current source, and not yet in a block, unless its value is empty. */
};

weir_status weir_export_new(weir_store *store, const weir_snapshot_request *request, weir_export **out,
                            weir_error *err) {
    weir_export *export = *out = calloc(1, sizeof *export);
    if (export == NULL) return weir_out_of_memory(err);
    export->store = store;
    weir_status status = weir_shipment_new(store, request, &export->shipment, err);
    for (size_t table = 0; table < store->tables.count; table++) {
        const weir_shards *shards = weir_shards_of(store->tables.items[table]);
        for (size_t i = 0; i < shards->all.count && status == WEIR_OK; i++) {
            const weir_shard *shard = &shards->all.items[i];
            if (!weir_vector_push(&export->sources, (source){table, NULL})) return weir_out_of_memory(err);
            status = weir_rocks_cursor_new(shard->family, shard->groups.first, shard->groups.end,
                                           &export->sources.items[export->sources.count - 1].cursor, err);
        }
    }
    return status;
}

static weir_status ship_block(weir_export *export, weir_error *err) {
    const source *from = &export->sources.items[export->current];
    weir_rocks_entry *entry = &export->held;
    weir_status status = entry->value.size == 0 ? weir_rocks_cursor_next(from->cursor, entry, err) : WEIR_OK;
    if (status != WEIR_OK) return status;
    if (entry->value.size == 0) {
        export->current++;
        return WEIR_OK;
    }
    weir_block *block = calloc(1, sizeof *block);
    if (block == NULL) return weir_out_of_memory(err);
    uint32_t group = entry->group;
    while (status == WEIR_OK && entry->value.size != 0 && entry->group == group &&
           block->bytes.size < WEIR_BLOCK_SIZE) {
        weir_put_sized(&block->bytes, (weir_bytes){entry->key.data, entry->key.size});
        weir_buf_append(&block->bytes, entry->value.data, entry->value.size);
        block->rows++;
        status = block->bytes.failed ? weir_out_of_memory(err) : weir_rocks_cursor_next(from->cursor, entry, err);
    }
    if (status == WEIR_OK) return weir_shipment_add(export->shipment, from->table, group, block, err);
    weir_blocks_free(block);
    return status;
}

weir_status weir_export_step(weir_export *export, weir_manifest *share, weir_progress *progress, weir_error *err) {
    *progress = WEIR_PROGRESS_WAITING;
    for (int64_t until = weir_monotonic_ns() + WEIR_SLICE_NS; export->current < export->sources.count;) {
        if (weir_shipment_is_busy(export->shipment)) return WEIR_OK;
        weir_status status = ship_block(export, err);
        if (status != WEIR_OK) return status;
        if (weir_monotonic_ns() < until) continue;
        *progress = WEIR_PROGRESS_MORE;
        return WEIR_OK;
    }
    const weir_shipped *shipped;
    weir_status status = weir_shipment_finish(export->shipment, &shipped, err);
    if (status != WEIR_OK || shipped == NULL) return status;
    *progress = WEIR_PROGRESS_DONE;
    export->store->snapshot_bytes = shipped->bytes;
    return weir_describe_shipped(export->store, shipped, share, err);
}

void weir_export_free(weir_export *export) {
    if (export == NULL) return;
    for (size_t i = 0; i < export->sources.count; i++) weir_rocks_cursor_free(export->sources.items[i].cursor);
    weir_shipment_free(export->shipment);
    free(export->sources.items);
    free(export);
}
