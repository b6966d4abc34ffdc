/* export.h: a savepoint of what is on disk, as one block file like the heap's. */
#ifndef WEIR_STATE_ROCKSDB_EXPORT_H
#define WEIR_STATE_ROCKSDB_EXPORT_H

#include "state/heap/layout.h"

typedef struct weir_export weir_export;

/* Once the disk has all that came before the barrier, and nothing else. Free `*out` even if it fails. */
weir_status weir_export_new(weir_store *store, const weir_snapshot_request *request, weir_export **out,
                            weir_error *err);
weir_status weir_export_step(weir_export *export, weir_manifest *share, weir_progress *progress, weir_error *err);
void weir_export_free(weir_export *export); /* Accepts NULL. */

#endif
