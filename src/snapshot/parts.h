/* parts.h: a snapshot that Flink took of a hosted job. Each subtask of each stage leaves one part: a manifest of its
 * share. Flink names the files, so the parts of a savepoint are found by how they start. */
#ifndef WEIR_SNAPSHOT_PARTS_H
#define WEIR_SNAPSHOT_PARTS_H

#include "snapshot/snapshot.h"

typedef struct weir_part_place {
    uint32_t stage;
    uint32_t stages;
    uint32_t subtask;
    uint32_t subtasks; /* Of this stage. */
} weir_part_place;

void weir_part_encode(weir_part_place place, const weir_manifest *share, weir_buf *out);
weir_status weir_part_decode(weir_bytes bytes, weir_part_place *place, weir_manifest **share, weir_error *err);

/* Adds a share to `*whole`, which it makes if that is NULL. The caller frees it whatever happens. */
weir_status weir_part_join(weir_manifest **whole, const weir_manifest *share, weir_error *err);
/* Points the tables at the names that their files were stored under: `renamed` has old names and new. */
weir_status weir_manifest_rename_files(weir_manifest *manifest, weir_settings renamed, weir_error *err);

/* The manifest of the savepoint in `storage`. WEIR_NOT_FOUND if that holds no part. */
weir_status weir_parts_read(weir_storage *storage, weir_manifest **out, weir_error *err);

#endif
