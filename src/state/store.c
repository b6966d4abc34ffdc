#include <assert.h>

#include "base/error.h"
#include "state/heap/heap.h"
#include "state/heap/strips.h"
#include "state/rocksdb/rocksdb.h"
#include "state/table_upkeep.h"

enum { TIDY_INTERVAL_MS = 500 };

weir_status weir_store_new(const weir_store_options *options, weir_store **out, weir_error *err) {
    *out = NULL;
    weir_store *store = calloc(1, sizeof *store);
    if (store == NULL) return weir_out_of_memory(err);
    store->options = *options;
    if (options->executor.submit == NULL) store->options.executor = weir_inline_executor();
    store->options.stores = WEIR_MAX(options->stores, 1);
    store->group_count = options->range.end - options->range.first;
    weir_status status =
        options->backend == WEIR_BACKEND_HEAP ? weir_heap_open(store, err) : weir_rocksdb_open(store, err);
    if (status != WEIR_OK) {
        free(store);
        return status;
    }
    *out = store;
    return WEIR_OK;
}

void weir_store_free(weir_store *store) {
    if (store == NULL) return;
    weir_store_snapshot_end(store, false);
    store->options.executor.drain(store->options.executor.context);
    for (size_t i = 0; i < store->tables.count; i++) weir_table_free(store->tables.items[i]);
    store->ops->close(store);
    free(store->tables.items);
    free(store);
}

weir_status weir_store_release(weir_store *store, weir_error *err) {
    for (size_t i = 0; i < store->tables.count; i++) {
        weir_table *table = store->tables.items[i];
        table->head.releases++;
        weir_status status = table->first_suspect != 0 ? weir_table_settle(table, err) : WEIR_OK;
        if (status != WEIR_OK) return status;
    }
    if (store->overflow != NULL && store->overflow->error.status != WEIR_OK)
        return weir_fail(err, store->overflow->error.status, "%s", store->overflow->error.message);
    if (!store->grew) return WEIR_OK;
    store->grew = false;
    return store->ops->fit(store, err);
}

void weir_store_keep_room(weir_store *store, bool keeps) {
    store->keeps_room = keeps;
}

weir_status weir_store_tidy(weir_store *store, bool *more, weir_error *err) {
    *more = false;
    weir_status status = weir_store_release(store, err);
    if (status != WEIR_OK) return status;
    for (size_t i = 0; i < store->tables.count && !*more && !store->keeps_room; i++) {
        weir_table *table = store->tables.items[i];
        weir_strips_tidy(table, 2, more);
        if (!weir_index_tidy(&table->index, more)) return weir_out_of_memory(err);
    }
    return store->ops->tidy != NULL ? store->ops->tidy(store, more, err) : WEIR_OK;
}

weir_duration weir_store_tidy_interval(const weir_store *store) {
    return store->ops->tidy != NULL ? TIDY_INTERVAL_MS : 0;
}

weir_overflow *weir_store_overflow(weir_store *store) {
    return store->overflow;
}

weir_status weir_store_snapshot_begin(weir_store *store, const weir_snapshot_request *request, weir_error *err) {
    assert(request->is_savepoint || store->options.tracks_changes);
    weir_status status = weir_store_release(store, err);
    return status == WEIR_OK ? store->ops->snapshot_begin(store, request, err) : status;
}

weir_status weir_store_snapshot_step(weir_store *store, weir_manifest *share, weir_progress *progress,
                                     weir_error *err) {
    weir_status status = store->ops->snapshot_step(store, share, progress, err);
    if (status != WEIR_OK) weir_store_snapshot_end(store, false);
    return status;
}

void weir_store_snapshot_end(weir_store *store, bool completed) {
    store->ops->snapshot_end(store, completed);
}

weir_store_stats weir_store_measure(const weir_store *store) {
    weir_store_stats stats = {.memory_bytes = store->copied_bytes, .snapshot_bytes = store->snapshot_bytes};
    for (size_t i = 0; i < store->tables.count; i++) stats.memory_bytes += weir_table_bytes(store->tables.items[i]);
    return stats;
}

weir_disk_stats weir_store_measure_disk(const weir_store *store) {
    return store->ops->measure_disk != NULL ? store->ops->measure_disk(store) : (weir_disk_stats){0};
}
