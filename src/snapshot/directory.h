/* directory.h: what a checkpoint directory holds. Only files with these names are ever read or removed:
 *
 *     start-<serial>                  how the job's present branch began; the highest serial counts
 *     chk-<id>/manifest               a completed checkpoint
 *     data/<id>-<subtask>-<random>    rows, shared by checkpoints */
#ifndef WEIR_SNAPSHOT_DIRECTORY_H
#define WEIR_SNAPSHOT_DIRECTORY_H

#include "base/units.h"
#include "snapshot/snapshot.h"

#define WEIR_MANIFEST_NAME "manifest"

/* The snapshot that -s or a rewind named. */
typedef struct weir_origin {
    const char *location;  /* NULL if there was none. */
    const char *requested; /* What -s said, which may be a directory whose latest checkpoint has moved on. */
    const char *branch;
    uint64_t id;
    weir_time created;
} weir_origin;

/* It is stored before anything else changes, so each way of starting takes effect whole or not at all. */
typedef struct weir_start_record {
    const char *job_name;
    const char *lineage;
    const char *branch;
    const char *replaced_lineage;
    weir_origin origin;
    uint64_t first_id; /* Checkpoints below it were replaced, and only wait to be removed. */
    uint64_t next_id;  /* Ids below it have been used, also by savepoints. */
    bool checkpointed; /* One of this branch has completed, so having none means that it was lost. */
    bool rewound;
    bool rewinding; /* Output is still being moved aside. */
} weir_start_record;

typedef WEIR_VECTOR(uint64_t) weir_id_list;

typedef struct weir_directory {
    weir_storage *storage;
    weir_start_record start; /* All zero if there is none. */
    uint64_t serial;
    weir_id_list checkpoints; /* Rising, with replaced ones. */
    weir_arena arena;
} weir_directory;

/* Lists `directory->storage` and reads its start record. With WEIR_CORRUPT, the rest is filled in all the same. */
weir_status weir_directory_read(weir_directory *directory, weir_error *err);
void weir_directory_destroy(weir_directory *directory);
/* Stores `start` under a new serial. */
weir_status weir_directory_write_start(weir_directory *directory, weir_error *err);

/* The id of the latest checkpoint that was not replaced, or 0. */
uint64_t weir_directory_latest(const weir_directory *directory);
/* Above all that were used. */
uint64_t weir_directory_next_id(const weir_directory *directory);
/* The snapshot that the job goes on from: its latest checkpoint, or else its origin, or else NULL. It may borrow the
 * storage. Never falls back from one that is damaged. */
weir_status weir_directory_head(const weir_directory *directory, weir_settings settings, weir_snapshot **out,
                                weir_error *err);
weir_status weir_directory_manifest(const weir_directory *directory, uint64_t id, weir_manifest **out, weir_error *err);

typedef enum weir_file_role { WEIR_FILE_FOREIGN, WEIR_FILE_START, WEIR_FILE_MANIFEST, WEIR_FILE_DATA } weir_file_role;

/* Sets `*number` to the serial or id. */
weir_file_role weir_file_role_of(const char *name, uint64_t *number);
weir_short_text weir_checkpoint_manifest_name(uint64_t id);

/* Names in `storage` that start with `prefix`. */
weir_status weir_list_names(weir_storage *storage, const char *prefix, weir_name_set *names, weir_error *err);
weir_status weir_manifest_read(weir_storage *storage, const char *name, weir_manifest **out, weir_error *err);
weir_status weir_manifest_write(weir_storage *storage, const char *name, weir_manifest *manifest, weir_error *err);

/* Takes `manifest`, and `storage` if `owned`, also if it fails. A checkpoint's storage is its checkpoint directory. */
weir_status weir_snapshot_new(weir_manifest *manifest, weir_storage *storage, bool owned, weir_snapshot **out,
                              weir_error *err);
/* Only a savepoint or a single checkpoint: WEIR_NOT_FOUND if `location` holds no manifest. */
weir_status weir_snapshot_open_exactly(const char *location, weir_settings settings, weir_snapshot **out,
                                       weir_error *err);
/* Looks below the top of `storage` for snapshots, which tell of a path that was cut short. Sets `*found` to the path of
 * the newest, or NULL. */
weir_status weir_find_nested_snapshot(weir_storage *storage, weir_arena *arena, const char **found, weir_error *err);

static inline bool weir_is_origin(const weir_origin *origin, const weir_manifest *manifest) {
    return origin->location != NULL && origin->id == manifest->id && origin->created == manifest->created &&
           strcmp(origin->branch, manifest->branch) == 0;
}

#endif
