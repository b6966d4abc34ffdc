/* workspace.h: a run's private directory on a local disk. Nothing in it has to survive, but what does is reused.
 * Its `files/` holds hard links to sorted files, under the names that they have in checkpoints.
 * Several threads may use it at once. */
#ifndef WEIR_SNAPSHOT_SORTED_WORKSPACE_H
#define WEIR_SNAPSHOT_SORTED_WORKSPACE_H

#include <limits.h>

#include "snapshot/snapshot.h"

typedef struct weir_workspace weir_workspace;

typedef struct weir_path {
    char text[PATH_MAX];
} weir_path;

/* Inside `parent`, or if that is NULL, inside $TMPDIR or /var/tmp. A run with the same `identity`, such as its
 * checkpoint directory, finds what a crash left, and keeps the files that `wanted` names. Both may be NULL. */
weir_status weir_workspace_open(const char *parent, const char *identity, const weir_manifest *wanted,
                                weir_workspace **out, weir_error *err);
/* Accepts NULL. Removes the directory, unless `keeps_files` and a later run could find it. */
void weir_workspace_free(weir_workspace *workspace, bool keeps_files);

/* A path in it that nothing has yet. */
weir_path weir_workspace_fresh_path(weir_workspace *workspace);
/* Where the link to a checkpoint's file is, if there is one. */
weir_path weir_workspace_link(const weir_workspace *workspace, const char *name);
/* Sees that the link is there, to bytes that match their checksum. Downloads only if it has to. */
weir_status weir_workspace_fetch(weir_workspace *workspace, const weir_snapshot *snapshot, const weir_sorted_file *file,
                                 weir_error *err);

/* Reads a local file through, and gives its checksum. `visit` may be NULL. */
typedef weir_status weir_bytes_visitor(void *context, weir_bytes bytes, weir_error *err);
weir_status weir_checksum_file(const char *path, weir_bytes_visitor *visit, void *context, uint64_t *checksum,
                               weir_error *err);
void weir_remove_tree(const char *path);

#endif
