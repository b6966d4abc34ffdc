/* shards.h: a table's rows on disk.
 *
 * A shard is a column family for a range of key groups. A new table has one. A restored table has one for each saved
 * shard that meets its range, made of links to that shard's files, so rescaling copies no row. */
#ifndef WEIR_STATE_ROCKSDB_SHARDS_H
#define WEIR_STATE_ROCKSDB_SHARDS_H

#include "snapshot/blocks.h"
#include "snapshot/sorted/reader.h"
#include "state/heap/layout.h"

/* A live file, and its copy in checkpoint storage. */
typedef struct weir_stored_file {
    uint64_t number; /* RocksDB's. */
    char name[WEIR_FILE_NAME_SIZE];
    weir_sorted_file info; /* Less its `file`. */
} weir_stored_file;

typedef WEIR_VECTOR(weir_stored_file) weir_stored_files;

typedef struct weir_shard {
    weir_group_range groups;
    weir_family *family;
    weir_stored_files stored; /* Of the last completed checkpoint. */
    double garbage;           /* About how many dead rows were left on disk since `littered_ns`. */
    int64_t littered_ns;
} weir_shard;

/* A table's `durable`. */
typedef struct weir_shards {
    WEIR_VECTOR(weir_shard) all; /* In order, and with no gaps, once there are any. */
    bool has_uncached;           /* Until a key is on disk alone, no miss needs a lookup. */
    bool is_loading;
    uint32_t clock_hand; /* The strip that eviction looks at next. */
} weir_shards;

static inline weir_shards *weir_shards_of(const weir_table *table) {
    return table->durable;
}

static inline weir_shard *weir_shard_at(const weir_shards *shards, uint32_t group) {
    weir_shard *shard = shards->all.items;
    while (shard->groups.end <= group) shard++;
    return shard;
}

weir_status weir_shards_attach(weir_table *table, weir_error *err);
void weir_shards_detach(weir_table *table);
/* Takes over the snapshot's sorted files, whose rows and key groups are the table's. */
weir_status weir_shards_import(weir_table *table, weir_rocks *rocks, const weir_table_restore *restore,
                               weir_error *err);
/* Makes the table's shard if it has none yet. */
weir_status weir_shards_make(weir_table *table, weir_rocks *rocks, weir_error *err);

/* The backend's `fetch` and `each`. */
weir_status weir_shards_fetch(weir_table *table, weir_row **rows, size_t count, weir_error *err);
weir_status weir_shards_each(weir_table *table, weir_row_visitor *visit, void *context, weir_error *err);
/* Compacts the shards whose garbage has been there long enough. */
weir_status weir_shards_tidy(weir_table *table, int64_t now_ns, weir_error *err);

#endif
