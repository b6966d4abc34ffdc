#include "state/rocksdb/rocksdb.h"

#include <assert.h>

#include "base/clock.h"
#include "base/error.h"
#include "state/heap/load.h"
#include "state/rocksdb/cache.h"
#include "state/rocksdb/export.h"
#include "state/rocksdb/flush.h"
#include "state/rocksdb/upload.h"

#define UPKEEP_NS INT64_C(250000000)
#define REMOVALS_WAIT_NS INT64_C(3000000000)
#define CHECKPOINT_WAIT_NS INT64_C(60000000000)

typedef enum phase {
    IDLE,
    FLUSHING, /* The running flush is the snapshot's. */
    STORING,
    FAILED,
} phase;

typedef struct backend {
    weir_local_path directory;
    weir_rocks *rocks;
    weir_local_path overflow_path;
    weir_overflow overflow;
    weir_cache cache;
    weir_flush flush;
    int64_t flushed_ns;
    int64_t upkeep_ns;

    phase phase;
    weir_snapshot_request request;
    weir_checkpoint_upload *upload;
    weir_export *export;
    weir_error failure;
} backend;

static void begin_flush(backend *self, weir_store *store) {
    if (!self->flush.running) weir_flush_begin(&self->flush, store);
    self->flushed_ns = weir_monotonic_ns();
}

/* Eviction drives flushes too, so a snapshot takes hold of the disk here, before the next flush can change it. */
static weir_status advance_flush(backend *self, weir_store *store, weir_error *err) {
    weir_status status = weir_flush_step(&self->flush, store, self->rocks, err);
    if (self->phase != FLUSHING || self->flush.running) return status;
    weir_status taken = status != WEIR_OK ? weir_fail(&self->failure, status, "%s", err->message)
                        : self->request.is_savepoint
                            ? weir_export_new(store, &self->request, &self->export, &self->failure)
                            : weir_upload_start(self->upload, &self->failure);
    self->phase = taken == WEIR_OK ? STORING : FAILED;
    return WEIR_OK;
}

static weir_status fit(weir_store *store, weir_error *err) {
    backend *self = store->backend;
    weir_status status = WEIR_OK;
    weir_cache_need need = WEIR_CACHE_NEEDS_FLUSH;
    /* The running flush may free too little, but after one more, every row can be evicted. */
    for (int flushes = 0; flushes <= 2 && need == WEIR_CACHE_NEEDS_FLUSH && status == WEIR_OK; flushes++) {
        need = weir_cache_fit(&self->cache, store);
        if (need != WEIR_CACHE_FITS) begin_flush(self, store);
        while (self->flush.running) {
            status = advance_flush(self, store, err);
            if (need != WEIR_CACHE_NEEDS_FLUSH) break;
        }
    }
    return status;
}

static bool let_go(weir_table *table, weir_row *row) {
    return weir_cache_let_go(&((backend *)table->store->backend)->cache, table, row);
}

static bool holds_removals(const weir_table *table) {
    for (uint32_t strip = 1; strip < table->strip_count; strip++)
        if (table->strips[strip].used != table->strips[strip].counted) return true;
    return false;
}

/* If no checkpoint comes, nothing else would take the removals of an idle job to the disk. */
static weir_status tidy(weir_store *store, bool *more, weir_error *err) {
    backend *self = store->backend;
    int64_t now = weir_monotonic_ns();
    if (now - self->upkeep_ns > UPKEEP_NS) {
        self->upkeep_ns = now;
        bool is_due = now - self->flushed_ns > (store->options.tracks_changes ? CHECKPOINT_WAIT_NS : REMOVALS_WAIT_NS);
        if (is_due) self->flushed_ns = now;
        for (size_t i = 0; i < store->tables.count; i++) {
            weir_status status = self->flush.running ? WEIR_OK : weir_shards_tidy(store->tables.items[i], now, err);
            if (status != WEIR_OK) return status;
            if (is_due && holds_removals(store->tables.items[i])) begin_flush(self, store);
        }
    }
    if (!self->flush.running || self->phase == FLUSHING) return WEIR_OK;
    *more = true;
    return advance_flush(self, store, err);
}

static weir_status load(weir_table *table, const weir_table_restore *restore, weir_error *err) {
    backend *self = table->store->backend;
    if (restore->saved->sorted.count != 0 && weir_restore_is_verbatim(table, restore))
        return weir_shards_import(table, self->rocks, restore, err);
    weir_shards_of(table)->is_loading = true;
    weir_status status = weir_load_rows(table, restore, false, err);
    weir_shards_of(table)->is_loading = false;
    return status;
}

static weir_status snapshot_begin(weir_store *store, const weir_snapshot_request *request, weir_error *err) {
    backend *self = store->backend;
    assert(self->phase == IDLE);
    weir_status status = request->is_savepoint ? WEIR_OK : weir_upload_new(store, request, &self->upload, err);
    if (status != WEIR_OK) return status;
    self->request = *request;
    self->phase = FLUSHING;
    weir_flush_cancel(&self->flush, store);
    begin_flush(self, store);
    return WEIR_OK;
}

static weir_status snapshot_step(weir_store *store, weir_manifest *share, weir_progress *progress, weir_error *err) {
    backend *self = store->backend;
    *progress = WEIR_PROGRESS_MORE;
    if (self->phase == FLUSHING) return advance_flush(self, store, err);
    if (self->phase == FAILED) return weir_fail(err, self->failure.status, "%s", self->failure.message);
    return self->request.is_savepoint ? weir_export_step(self->export, share, progress, err)
                                      : weir_upload_poll(self->upload, share, progress, err);
}

static void snapshot_end(weir_store *store, bool completed) {
    backend *self = store->backend;
    if (self->phase == FLUSHING) weir_flush_cancel(&self->flush, store);
    weir_upload_end(self->upload, completed);
    weir_export_free(self->export);
    self->upload = NULL;
    self->export = NULL;
    self->phase = IDLE;
}

static void detach(weir_table *table) {
    backend *self = table->store->backend;
    weir_flush_cancel(&self->flush, table->store);
    weir_shards_detach(table);
}

static weir_disk_stats measure_disk(const weir_store *store) {
    return weir_rocks_measure(((const backend *)store->backend)->rocks);
}

static void close_backend(weir_store *store) {
    backend *self = store->backend;
    weir_rocks_close(self->rocks);
    weir_remove_tree(self->directory.text);
    weir_overflow_destroy(&self->overflow);
    weir_remove_tree(self->overflow_path.text);
    free(self);
}

weir_status weir_rocksdb_open(weir_store *store, weir_error *err) {
    static const weir_backend_ops ops = {
        .attach = weir_shards_attach,
        .detach = detach,
        .load = load,
        .each = weir_shards_each,
        .fetch = weir_shards_fetch,
        .let_go = let_go,
        .fit = fit,
        .tidy = tidy,
        .snapshot_begin = snapshot_begin,
        .snapshot_step = snapshot_step,
        .snapshot_end = snapshot_end,
        .measure_disk = measure_disk,
        .close = close_backend,
    };
    const weir_store_options *options = &store->options;
    assert(options->local != NULL && options->memory_bytes != 0);
    weir_allowance allowed;
    weir_status status = weir_divide_budget(options, &allowed, err);
    if (status != WEIR_OK) return status;
    backend *self = store->backend = calloc(1, sizeof *self);
    if (self == NULL) return weir_out_of_memory(err);
    store->ops = &ops;
    store->overflow = &self->overflow;
    self->directory = weir_local_dir_fresh_path(options->local);
    self->overflow_path = weir_local_dir_fresh_path(options->local);
    self->cache = (weir_cache){.most_bytes = allowed.row_bytes, .limit_bytes = allowed.row_bytes};
    weir_rocks_options wanted = {self->directory.text, allowed.block_bytes,
                                 (options->disk_rate + options->stores - 1) / options->stores, options->stores};
    status = weir_overflow_init(&self->overflow, self->overflow_path.text, allowed.queue_bytes, err);
    if (status == WEIR_OK) status = weir_rocks_open(&wanted, &self->rocks, err);
    if (status != WEIR_OK) close_backend(store);
    return status;
}
