/* snapshot.h: a stored checkpoint or savepoint, opened for reading. Several threads may read it at once. */
#ifndef WEIR_SNAPSHOT_SNAPSHOT_H
#define WEIR_SNAPSHOT_SNAPSHOT_H

#include "snapshot/manifest.h"
#include "storage/storage.h"

typedef struct weir_snapshot {
    weir_manifest *manifest;
    weir_storage *storage; /* Holds the files that the manifest names. */
    const char *location;  /* For messages, and for -s. */
    bool owns_storage;
    const char *local_directory; /* Borrowed. Where sorted files are opened for reading, or NULL for the default. */
} weir_snapshot;

/* `location` is a savepoint, a checkpoint, or a checkpoint directory for its latest. WEIR_REFUSED if it holds none. */
weir_status weir_snapshot_open(const char *location, weir_settings settings, weir_snapshot **out, weir_error *err);
void weir_snapshot_free(weir_snapshot *snapshot); /* Accepts NULL. */

/* WEIR_CORRUPT if a data file is missing or too short. Reads none of them. */
weir_status weir_snapshot_check_files(const weir_snapshot *snapshot, weir_error *err);

/* Whether it is a checkpoint that its job has removed since it was opened, which explains missing files. */
bool weir_snapshot_was_pruned(const weir_snapshot *snapshot);

/* Storage for a new savepoint, under a name of its own in `directory`. Its `location` is what -s takes. */
weir_status weir_savepoint_create(const char *directory, weir_settings settings, weir_storage **out, weir_error *err);
/* Stores the manifest, which completes the savepoint. A running job calls weir_archive_publish_savepoint instead. */
weir_status weir_savepoint_publish(weir_storage *savepoint, weir_manifest *manifest, weir_error *err);
/* Removes what was written of a savepoint that failed. */
weir_status weir_savepoint_discard(weir_storage *savepoint, weir_error *err);
/* Removes a savepoint's manifest and the files that it names. Refuses anything that is not a savepoint. */
weir_status weir_savepoint_dispose(const char *location, weir_settings settings, weir_error *err);

#endif
