#include "state/heap/heap.h"

#include <assert.h>
#include <inttypes.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "state/heap/capture.h"
#include "state/heap/chains.h"
#include "state/heap/load.h"
#include "state/heap/strips.h"

enum { MEASURE_NS = 2 * 1000 * 1000, TRIMMED_KEYS_MIN = 1 << 16 };

typedef struct heap {
    int64_t measured_ns;
    weir_rota rota;
    uint64_t most_keys; /* At the end of a snapshot, since memory was last trimmed. */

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

static bool is_over_budget(const weir_store *store) {
    const weir_store_options *options = &store->options;
    if (options->owns_process) return weir_resident_bytes() > options->memory_bytes;
    return weir_store_measure(store).memory_bytes > options->memory_bytes / options->stores;
}

/* Rows that were copied for a slow storage are no reason to stop: the worker waits for it instead. A failure sticks,
 * and the next step reports it. */
static void ship_everything(weir_store *store) {
    heap *self = store->backend;
    const weir_executor *executor = &store->options.executor;
    while (self->shipment != NULL && self->table < store->tables.count) {
        weir_error failure;
        if (ship_block(store, &failure) != WEIR_OK) {
            store->capture_error = failure;
            break;
        }
        if (weir_shipment_is_busy(self->shipment)) executor->drain(executor->context);
    }
}

static weir_status fit(weir_store *store, weir_error *err) {
    heap *self = store->backend;
    if (store->options.memory_bytes == 0) return WEIR_OK;
    if (store->options.owns_process) {
        int64_t now = weir_monotonic_ns();
        if (now - self->measured_ns < MEASURE_NS) return WEIR_OK;
        self->measured_ns = now;
    }
    if (!is_over_budget(store)) return WEIR_OK;
    ship_everything(store);
    malloc_trim(0);
    if (!is_over_budget(store)) return WEIR_OK;
    return weir_fail(
        err, WEIR_REFUSED,
        "the state has outgrown the memory budget of %" PRIu64 " MiB; run the same command with "
        "--state-backend rocksdb, which keeps state on disk and resumes from the same checkpoints, or with "
        "a larger --memory",
        store->options.memory_bytes >> 20);
}

static weir_status snapshot_step(weir_store *store, weir_manifest *share, weir_progress *progress, weir_error *err) {
    heap *self = store->backend;
    *progress = WEIR_PROGRESS_WAITING;
    for (int64_t until = weir_monotonic_ns() + WEIR_SLICE_NS; self->table < store->tables.count;) {
        if (store->capture_error.status != WEIR_OK)
            return weir_fail(err, store->capture_error.status, "%s", store->capture_error.message);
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

/* When most keys have gone, so have their tombstones, but malloc keeps that memory unless it is asked. */
static void trim_if_shrunk(weir_store *store) {
    heap *self = store->backend;
    uint64_t keys = 0;
    for (size_t i = 0; i < store->tables.count; i++) keys += store->tables.items[i]->keys;
    self->most_keys = WEIR_MAX(self->most_keys, keys);
    if (self->most_keys < TRIMMED_KEYS_MIN || keys > self->most_keys / 4) return;
    malloc_trim(0);
    self->most_keys = keys;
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
    trim_if_shrunk(store);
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
