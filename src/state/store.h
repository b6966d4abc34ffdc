/* store.h: one worker's tables of rows, and their snapshots. Everything that is keyed state is rows here: values,
 * timers, and the pages of large lists and maps. The store knows nothing of kinds or TTL. One thread at a time. */
#ifndef WEIR_STATE_STORE_H
#define WEIR_STATE_STORE_H

#include "base/disk_stats.h"
#include "base/executor.h"
#include "snapshot/sorted/local_dir.h"

typedef struct weir_store weir_store;

typedef enum weir_backend { WEIR_BACKEND_HEAP, WEIR_BACKEND_ROCKSDB } weir_backend;

typedef struct weir_store_options {
    weir_backend backend;
    uint32_t subtask;
    uint32_t key_groups;
    weir_group_range range;
    bool tracks_changes;    /* False if no checkpoint will be taken. Savepoints work either way. */
    weir_executor executor; /* May be all-zero if no snapshot will be taken. */

    uint64_t memory_bytes; /* The budget of all `stores` together. On the heap, 0 is no limit. */
    uint32_t stores;
    bool owns_process; /* The budget is for all that is resident in the process, and not for rows alone. */
    /* For RocksDB, and like the budget, for all stores together. */
    weir_local_dir *local;
    uint64_t cache_bytes; /* Caches fewer rows than the budget allows, or 0. */
    uint64_t disk_rate;   /* Bytes written a second, or 0 for no limit. */
} weir_store_options;

weir_status weir_store_new(const weir_store_options *options, weir_store **out, weir_error *err);
void weir_store_free(weir_store *store); /* Accepts NULL. */

/* Between records: unpins all rows, and removes those with no slot in use. Rows may move or leave memory from here on.
 */
weir_status weir_store_release(weir_store *store, weir_error *err);
/* A bounded slice of upkeep, such as giving memory back. Sets `*more` if it should be called again soon. */
weir_status weir_store_tidy(weir_store *store, bool *more, weir_error *err);
/* While this is on, upkeep keeps room that rows no longer need. */
void weir_store_keep_room(weir_store *store, bool keeps);
/* How often to call it even if nothing happens, or 0. */
weir_duration weir_store_tidy_interval(const weir_store *store);
/* Where queues may put what memory has no room for. NULL on the heap. */
struct weir_overflow *weir_store_overflow(weir_store *store);

typedef struct weir_snapshot_request {
    uint64_t id;
    weir_storage *storage;
    bool is_savepoint; /* All rows, with no effect on later checkpoints. */
    bool full;         /* Build on no earlier file. */
} weir_snapshot_request;

typedef enum weir_progress {
    WEIR_PROGRESS_MORE,    /* Call again. */
    WEIR_PROGRESS_WAITING, /* Call again once the executor has run something. */
    WEIR_PROGRESS_DONE,
} weir_progress;

/* Starts a snapshot of the rows as they are now, in a time that does not depend on their number. One at a time. */
weir_status weir_store_snapshot_begin(weir_store *store, const weir_snapshot_request *request, weir_error *err);
/* Writes for about a millisecond, with no row pinned. Once all is durable, adds the tables to their operators in
 * `share`. A failure, such as WEIR_IO from the storage, ends the snapshot and leaves the store usable. */
weir_status weir_store_snapshot_step(weir_store *store, weir_manifest *share, weir_progress *progress, weir_error *err);
/* Ends a snapshot, at any point. Unless it `completed`, its changes join the next. */
void weir_store_snapshot_end(weir_store *store, bool completed);

typedef struct weir_store_stats {
    uint64_t memory_bytes;
    uint64_t snapshot_bytes; /* Written for the latest snapshot. */
} weir_store_stats;

weir_store_stats weir_store_measure(const weir_store *store);
weir_disk_stats weir_store_measure_disk(const weir_store *store); /* Slower, as it asks RocksDB. */

#endif
