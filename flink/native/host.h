/* host.h: a hosted subtask with what Flink's operator lends it: threads, directories, and the state that Flink
 * restored. One thread at a time, except for weir_host_await and the logger. */
#ifndef WEIR_FLINK_HOST_H
#define WEIR_FLINK_HOST_H

#include "launch.h"
#include "runtime/threads.h"
#include "task/hosted/subtask.h"

typedef struct weir_host_options {
    char *const *arguments; /* Outlive the host, as does `token`. */
    const char *token;      /* 32 hex digits, new for each submission. */
    const char *directory;  /* Its own. Restored files are in restored/, and those of checkpoints go to checkpoints/. */
    weir_hosted_part part;
    uint32_t parallelism;
    uint32_t key_groups;
    uint64_t memory_bytes;
    weir_courier courier;
    weir_logger logger;

    /* What Flink restored: every subtask's manifest without tables, and the parts whose key groups overlap this one's.
     */
    const weir_bytes *heads;
    size_t head_count;
    const weir_bytes *parts;
    size_t part_count;
    int64_t restored_checkpoint; /* Flink's id. */
    bool keeps_files;            /* Flink still has the restored files, so later checkpoints may build on them. */
    bool starts_from_snapshot;   /* With nothing restored, -s names a snapshot that Weir reads itself. */
} weir_host_options;

typedef struct weir_host {
    weir_bell bell;
    weir_launch launch;
    weir_environment environment;
    weir_hosted_part part;
    weir_hosted_subtask *subtask;
    weir_background snapshots;
    weir_background connectors;
    weir_local_dir *local;
    weir_snapshot *snapshot;
    weir_storage *checkpoints;
    weir_storage *savepoint;
    const char *branch;
    uint64_t
        id_offset; /* Of Weir's checkpoint ids from Flink's, which start at 1 again when Weir reads the snapshot. */
    weir_arena arena;
} weir_host;

/* `host` is zero at first. Destroy it whatever happens. */
weir_status weir_host_open(weir_host *host, const weir_host_options *options, weir_error *err);
void weir_host_destroy(weir_host *host);

/* Appends the manifest without tables. A savepoint's files go to `savepoint_directory`, which is otherwise NULL. */
weir_status weir_host_barrier(weir_host *host, int64_t flink_id, const char *savepoint_directory, bool full,
                              bool is_last, weir_buf *head, weir_error *err);
/* Once done, appends the subtask's part. */
weir_status weir_host_snapshot_step(weir_host *host, weir_progress *progress, weir_buf *part, weir_error *err);
/* Waits, briefly, for background work. */
void weir_host_await(weir_host *host);

#endif
