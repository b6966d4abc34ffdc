/* local_dir.h: a run's private directory on a local disk. Nothing in it has to survive, but what does is reused.
 * Its `files/` holds hard links to sorted files, under the names that they have in checkpoints.
 * Several threads may use it at once. */
#ifndef WEIR_SNAPSHOT_SORTED_LOCAL_DIR_H
#define WEIR_SNAPSHOT_SORTED_LOCAL_DIR_H

#include <limits.h>

#include "snapshot/snapshot.h"

typedef struct weir_local_dir weir_local_dir;

typedef struct weir_local_path {
    char text[PATH_MAX];
} weir_local_path;

/* Inside `parent`, or if that is NULL, inside $TMPDIR or /var/tmp. A run with the same `identity`, such as its
 * checkpoint directory, finds what a crash left, and keeps the files that `wanted` names. Both may be NULL. */
weir_status weir_local_dir_open(const char *parent, const char *identity, const weir_manifest *wanted,
                                weir_local_dir **out, weir_error *err);
/* Accepts NULL. Removes the directory, unless `keeps_files` and a later run could find it. */
void weir_local_dir_free(weir_local_dir *local, bool keeps_files);

const char *weir_local_dir_path(const weir_local_dir *local);
/* A path in it that nothing has yet. */
weir_local_path weir_local_dir_fresh_path(weir_local_dir *local);
/* Where the link to a checkpoint's file is, if there is one. */
weir_local_path weir_local_dir_link(const weir_local_dir *local, const char *name);
/* Sees that the link is there, to bytes that match their checksum. Downloads only if it has to. */
weir_status weir_local_dir_fetch(weir_local_dir *local, const weir_snapshot *snapshot, const weir_sorted_file *file,
                                 weir_error *err);

/* Reads a local file through, and gives its checksum. `visit` may be NULL. */
typedef weir_status weir_bytes_visitor(void *context, weir_bytes bytes, weir_error *err);
weir_status weir_checksum_file(const char *path, weir_bytes_visitor *visit, void *context, uint64_t *checksum,
                               weir_error *err);
void weir_remove_tree(const char *path);

#endif
