/* start.h: decides where a run starts from, or refuses it. It changes a directory's start record only in memory.
 *
 * A branch is named by its whole descent: one that starts from snapshot 7 of branch "a1" is "a1@7/" and random digits.
 * So two names tell whether a snapshot lies in a job's past. */
#ifndef WEIR_SNAPSHOT_START_H
#define WEIR_SNAPSHOT_START_H

#include "snapshot/archive.h"
#include "snapshot/directory.h"

typedef struct weir_start_choice {
    weir_snapshot *snapshot; /* The caller frees it, also after a failure. */
    bool resumed;
    bool record_changed;
} weir_start_choice;

/* `directory` has been read, or is all zero if the job has none. */
weir_status weir_choose_start(const weir_start_request *request, weir_directory *directory, weir_start_choice *choice,
                              weir_error *err);

/* Begins a branch at `snapshot`, which replaces the directory's checkpoints. */
weir_status weir_branch_from(weir_directory *directory, const weir_snapshot *snapshot, const char *requested,
                             weir_error *err);
/* Whether `branch` is that of `manifest`, or descends from it. */
bool weir_branch_includes(const char *branch, const weir_manifest *manifest);

#endif
