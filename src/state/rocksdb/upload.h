/* upload.h: a checkpoint of what is on disk. It links the live files at once, and the executor copies those that the
 * last completed checkpoint does not have. */
#ifndef WEIR_STATE_ROCKSDB_UPLOAD_H
#define WEIR_STATE_ROCKSDB_UPLOAD_H

#include "state/rocksdb/shards.h"

typedef struct weir_checkpoint_upload weir_checkpoint_upload;

/* At the barrier, when it notes how many keys there are. */
weir_status weir_upload_new(weir_store *store, const weir_snapshot_request *request, weir_checkpoint_upload **out,
                            weir_error *err);
/* Once the disk has all that came before the barrier, and nothing else. */
weir_status weir_upload_start(weir_checkpoint_upload *upload, weir_error *err);
/* Describes the tables in `share` once all is durable. */
weir_status weir_upload_poll(weir_checkpoint_upload *upload, weir_manifest *share, weir_progress *progress,
                             weir_error *err);
/* Frees it at any point, without waiting for the executor. Accepts NULL. */
void weir_upload_end(weir_checkpoint_upload *upload, bool completed);

#endif
