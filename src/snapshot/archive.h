/* archive.h: a job's checkpoint directory. It decides where a run starts from, publishes checkpoints, and sees to it
 * that storage holds exactly the files that retained checkpoints name. One thread at a time. */
#ifndef WEIR_SNAPSHOT_ARCHIVE_H
#define WEIR_SNAPSHOT_ARCHIVE_H

#include "snapshot/compatibility.h"

typedef struct weir_archive weir_archive;

typedef struct weir_start_request {
    weir_storage *storage;         /* The checkpoint directory, or NULL if the job has none. Borrowed. */
    const weir_manifest *declared; /* The job's name and operators. */
    uint64_t code_hash;
    const char *from; /* -s, or NULL. */
    bool drop_unclaimed;
    weir_spent_test *is_spent;
    bool fresh;
    uint32_t retained;
    weir_settings settings;
    weir_logger logger;
} weir_start_request;

/* All is the archive's. */
typedef struct weir_start {
    const weir_snapshot *snapshot; /* Checked against the job, or NULL to start from nothing. */
    bool resumed;                  /* It is in the checkpoint directory, so later checkpoints may build on its files. */
    const char *lineage;
    const char *replaced_lineage; /* Whose output --fresh removes, until a checkpoint completes; otherwise NULL. */
    bool rewound; /* `weir rewind` chose the snapshot, so output that cannot be taken back may be repeated. */
    uint64_t next_id;
} weir_start;

/* Claims the directory and applies promises 3 and 4. Changes nothing that is stored. */
weir_status weir_archive_open(const weir_start_request *request, weir_archive **out, weir_start *start,
                              weir_error *err);
void weir_archive_free(weir_archive *archive); /* Accepts NULL. */

/* Once state is restored, and before sinks open: makes the lineage durable, and removes the checkpoints that --fresh
 * replaces and what a crash left. */
weir_status weir_archive_begin(weir_archive *archive, weir_error *err);
/* Fills in the lineage, branch and code hash, and stores the manifest, which completes the checkpoint. */
weir_status weir_archive_publish(weir_archive *archive, weir_manifest *manifest, weir_error *err);
/* Likewise for a savepoint, whose files are in `savepoint`. Its id is never used again. */
weir_status weir_archive_publish_savepoint(weir_archive *archive, weir_storage *savepoint, weir_manifest *manifest,
                                           weir_error *err);
/* Removes checkpoints past those retained, and files that none names. Only while no checkpoint is being written. */
weir_status weir_archive_prune(weir_archive *archive, weir_error *err);

/* Takes back the output of one operator since the target of a rewind. It may be called again for the same output. */
typedef weir_status weir_output_rewinder(void *context, const weir_operator_info *sink, weir_error *err);

/* Makes `target`, a snapshot from the job's own past, the one that its next run starts from. Runs are refused until
 * `rewind_output` has succeeded for each sink of the target and of later checkpoints. */
weir_status weir_archive_rewind(weir_storage *storage, const weir_snapshot *target, weir_output_rewinder *rewind_output,
                                void *context, weir_error *err);

#endif
