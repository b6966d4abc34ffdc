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
} weir_snapshot;

/* `location` is a savepoint, a checkpoint, or a checkpoint directory for its latest. WEIR_REFUSED if it holds none. */
weir_status weir_snapshot_open(const char *location, weir_settings settings, weir_snapshot **out, weir_error *err);
void weir_snapshot_free(weir_snapshot *snapshot); /* Accepts NULL. */

#endif
