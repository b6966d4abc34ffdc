#include "state/heap/heap.h"

#include <assert.h>

#include "base/clock.h"
#include "base/error.h"
#include "state/heap/capture.h"
#include "state/heap/chains.h"
#include "state/heap/load.h"
#include "state/heap/strips.h"

typedef struct heap {
    weir_rota rota;

    weir_shipment *shipment; /* Set while a snapshot runs. */
    bool is_savepoint;
    weir_rota next_rota;
    size_t table; /* Being captured. */
    const weir_shipped *shipped;
} heap;

static weir_status load(weir_table *table, const weir_table_restore *restore, weir_error *err) {
    bool builds_on_it =
        restore->resumed && table->store->options.tracks_changes && weir_restore_is_verbatim(table, restore);
    if (builds_on_it && !weir_chains_adopt(table, restore->saved)) return weir_out_of_memory(err);
    return weir_load_rows(table, restore, builds_on_it, err);
}

static weir_status fit(WEIR_UNUSED weir_store *store, WEIR_UNUSED weir_error *err) {
    return WEIR_OK;
}

static weir_status snapshot_begin(weir_store *store, const weir_snapshot_request *request, weir_error *err) {
    heap *self = store->backend;
    assert(self->shipment == NULL);
    weir_status status = weir_shipment_new(store, request, &self->shipment, err);
    if (status != WEIR_OK) return status;
    self->is_savepoint = request->is_savepoint;
    self->next_rota = self->rota;
    self->table = 0;
    self->shipped = NULL;
    if (!request->is_savepoint) weir_chains_plan(store, &self->next_rota, request->full);
    for (size_t i = 0; i < store->tables.count; i++)
        (request->is_savepoint ? weir_capture_for_savepoint : weir_capture_changes)(store->tables.items[i]);
    return WEIR_OK;
}

static weir_status ship_block(weir_store *store, weir_error *err) {
    heap *self = store->backend;
    weir_block *block;
    uint32_t group;
    weir_status status = weir_capture_next(store->tables.items[self->table], &block, &group, err);
    if (status != WEIR_OK) return status;
    if (block != NULL) return weir_shipment_add(self->shipment, self->table, group, block, err);
    self->table++;
    return WEIR_OK;
}

static weir_status snapshot_step(weir_store *store, weir_manifest *share, weir_progress *progress, weir_error *err) {
    heap *self = store->backend;
    *progress = WEIR_PROGRESS_WAITING;
    for (int64_t until = weir_monotonic_ns() + WEIR_SLICE_NS; self->table < store->tables.count;) {
        if (weir_shipment_is_busy(self->shipment)) return WEIR_OK;
        weir_status status = ship_block(store, err);
        if (status != WEIR_OK) return status;
        if (weir_monotonic_ns() < until) continue;
        *progress = WEIR_PROGRESS_MORE;
        return WEIR_OK;
    }
    weir_status status = weir_shipment_finish(self->shipment, &self->shipped, err);
    if (status != WEIR_OK || self->shipped == NULL) return status;
    *progress = WEIR_PROGRESS_DONE;
    store->snapshot_bytes = self->shipped->bytes;
    return (self->is_savepoint ? weir_describe_shipped(store, self->shipped, share, err)
                               : weir_chains_prepare(store, self->shipped, share, err));
}

static void snapshot_end(weir_store *store, bool completed) {
    heap *self = store->backend;
    if (self->shipment == NULL) return;
    if (completed && !self->is_savepoint) {
        assert(self->shipped != NULL);
        weir_chains_commit(store, self->shipped);
        self->rota = self->next_rota;
    }
    for (size_t i = 0; i < store->tables.count; i++) weir_capture_end(store->tables.items[i], completed);
    weir_shipment_free(self->shipment);
    self->shipment = NULL;
}

static void close_heap(weir_store *store) {
    free(store->backend);
}

weir_status weir_heap_open(weir_store *store, weir_error *err) {
    static const weir_backend_ops ops = {
        .attach = weir_chains_attach,
        .detach = weir_chains_detach,
        .load = load,
        .each = weir_strips_each,
        .fit = fit,
        .snapshot_begin = snapshot_begin,
        .snapshot_step = snapshot_step,
        .snapshot_end = snapshot_end,
        .close = close_heap,
    };
    store->ops = &ops;
    store->backend = calloc(1, sizeof(heap));
    return store->backend != NULL ? WEIR_OK : weir_out_of_memory(err);
}
