/* manifest.h: what a snapshot holds, and where. Checkpoints and savepoints share it.
 * Each task describes its share in a manifest of its own, and the driver merges them. Strings, types and bytes
 * are in the manifest's arena, and it frees its vectors. */
#ifndef WEIR_SNAPSHOT_MANIFEST_H
#define WEIR_SNAPSHOT_MANIFEST_H

#include <weir/buffer.h>
#include <weir/state.h>

#include "base/arena.h"
#include "base/key.h"
#include "base/name_set.h"
#include "base/vector.h"

enum { WEIR_SLOTS_MAX = 32, WEIR_LEVELS = 7 };

/* One part of a row. */
typedef struct weir_slot_info {
    const char *name;
    uint32_t size; /* 0 for a run of bytes of any length. */
} weir_slot_info;

/* Blocks in one file that hold rows of one table and key group. */
typedef struct weir_segment {
    const char *file;
    uint64_t offset;
    uint64_t size;
    uint64_t rows;
    uint32_t group;
} weir_segment;

/* A file of RocksDB's. Those of one `shard` of a table make up one tree. */
typedef struct weir_sorted_file {
    const char *file;
    uint64_t size;
    uint64_t checksum;
    weir_group_range shard;
    weir_group_range groups; /* The part of the shard that it has keys of. Keys outside it do not count. */
    uint32_t level;
    uint64_t first_sequence;
    uint64_t last_sequence;
} weir_sorted_file;

typedef struct weir_group_size {
    uint32_t group;
    uint64_t keys;
} weir_group_size;

/* Its rows are either in segments or in sorted files. */
typedef struct weir_table_info {
    const char *name; /* "" for the rows of the operator's keys; otherwise the state whose pages it holds. */
    const weir_slot_info *slots;
    uint32_t slot_count;
    WEIR_VECTOR(weir_segment) segments; /* Each group's are in order: all its rows, then changes to them. */
    WEIR_VECTOR(weir_sorted_file) sorted;
    WEIR_VECTOR(weir_group_size) sizes; /* Of the groups that have keys in sorted files. */
} weir_table_info;

typedef struct weir_table_size {
    uint64_t bytes;
    uint64_t rows; /* With those that later ones replace. */
} weir_table_size;

weir_table_size weir_table_measure(const weir_table_info *table);

typedef struct weir_state_info {
    const char *name;
    const char *formerly; /* Only as a job declares it. */
    weir_state_kind kind;
    const weir_type *type;
    const weir_type *key_type;
    weir_duration ttl;
    weir_time_domain ttl_clock;
    bool retired; /* It was migrated, so a snapshot holds nothing of it. */
} weir_state_info;

static inline bool weir_state_is_keyed(weir_state_kind kind) {
    return kind < WEIR_STATE_SPLIT_LIST;
}

const char *weir_state_kind_name(weir_state_kind kind); /* "value", "split-list" */

/* One instance's operator state. */
typedef struct weir_instance_info {
    uint32_t subtask;
    weir_bytes bytes;
} weir_instance_info;

typedef struct weir_operator_info {
    const char *uid;
    const char *formerly;     /* Only as a job declares it. */
    const char *identity;     /* Of a source or sink, or NULL. */
    const char *key;          /* How the key is made, in words, or NULL if it is not keyed. */
    const char *same_keys_as; /* Only as a job declares it. */
    const weir_type *key_type;
    bool is_sink;
    bool event_timers;
    bool processing_timers;
    const weir_state_info *states;
    uint32_t state_count;

    weir_time watermark;
    bool advancing; /* Timers at or before `watermark` were still being fired. */
    WEIR_VECTOR(weir_table_info) tables;
    WEIR_VECTOR(weir_instance_info) instances;
    weir_bytes progress; /* Of a source: its splits' highest timestamps, and chunks that were read but held back. */
} weir_operator_info;

typedef struct weir_manifest {
    weir_arena arena;
    uint64_t id;
    weir_time created;
    bool is_savepoint;
    bool time_ended; /* End of input has fired all event-time timers. */
    const char *job_name;
    const char *lineage;
    const char *branch; /* New at each start from -s, --fresh or a rewind. Within a branch, a higher id is later. */
    uint64_t code_hash;
    uint32_t key_groups;
    uint32_t parallelism;
    WEIR_VECTOR(weir_operator_info) operators;
    uint64_t stored_size; /* Set when it is written. */
} weir_manifest;

weir_status weir_manifest_new(weir_manifest **out, weir_error *err);
void weir_manifest_free(weir_manifest *manifest); /* Accepts NULL. */

const weir_operator_info *weir_manifest_find(const weir_manifest *manifest, const char *uid);
/* The operator with that uid. If it is new, it is a deep copy of `declared`, less tables, instances and progress. Valid
 * until the next is added. NULL if there is no memory. */
weir_operator_info *weir_manifest_add(weir_manifest *manifest, const weir_operator_info *declared);
/* The table of that name, which is new if the operator has none, with copies of its slots and then its segments. False
 * if there is no memory. */
bool weir_manifest_add_table(weir_manifest *manifest, weir_operator_info *owner, const weir_table_info *table);
const weir_state_info *weir_operator_state(const weir_operator_info *owner, const char *name);
const weir_table_info *weir_operator_table(const weir_operator_info *owner, const char *name);
/* Copies the operators of `share` in. Joins tables, instances (in the order of their subtasks) and progress bytes, and
 * keeps the later watermark. */
weir_status weir_manifest_merge(weir_manifest *manifest, const weir_manifest *share, weir_error *err);

/* Adds the name of each data file. False if there is no memory. */
bool weir_manifest_files(const weir_manifest *manifest, weir_name_set *files);

void weir_manifest_encode(const weir_manifest *manifest, weir_buf *out);
weir_status weir_manifest_decode(weir_bytes bytes, weir_manifest **out, weir_error *err);

#endif
