/* rocks.h: the shim on RocksDB, whose C API cannot adopt another database's files.
 *
 * A database here is scratch: it is never opened twice, has no log and syncs nothing, since only checkpoints outlive a
 * crash. Nor has it a memtable. Its caller already holds changes in memory, and adds them as whole sorted files. */
#ifndef WEIR_SNAPSHOT_SORTED_ROCKS_H
#define WEIR_SNAPSHOT_SORTED_ROCKS_H

#include <weir/error.h>

#include "base/disk_stats.h"

typedef struct weir_rocks weir_rocks;
typedef struct weir_family weir_family; /* A column family, for a range of key groups. */
typedef struct weir_rocks_cursor weir_rocks_cursor;

typedef struct weir_rocks_bytes {
    const uint8_t *data;
    size_t size;
} weir_rocks_bytes;

typedef struct weir_rocks_entry {
    uint32_t group;
    weir_rocks_bytes key;
    weir_rocks_bytes value; /* Empty for a removal. */
} weir_rocks_entry;

typedef struct weir_rocks_file {
    const char *path;
    uint32_t level;
    uint64_t first_sequence;
    uint64_t last_sequence;
    /* The rest is only reported. */
    uint64_t number;
    uint64_t size;
    uint32_t first_group;
    uint32_t last_group;
} weir_rocks_file;

typedef struct weir_rocks_options {
    const char *directory;
    uint64_t cache_bytes;
    uint64_t write_rate; /* Bytes a second, or 0 for no limit. */
    uint32_t databases;  /* That share the process's open files and RocksDB's threads. */
} weir_rocks_options;

weir_status weir_rocks_open(const weir_rocks_options *options, weir_rocks **out, weir_error *err);
void weir_rocks_close(weir_rocks *rocks); /* Accepts NULL. After its families are freed. Leaves the directory. */
weir_disk_stats weir_rocks_measure(weir_rocks *rocks);

/* Starts with hard links to `files`. Keys of other groups are never read, and compaction drops them. It does not
 * compact until weir_family_start. */
weir_status weir_family_new(weir_rocks *rocks, uint32_t first_group, uint32_t end_group, const weir_rocks_file *files,
                            size_t count, weir_family **out, weir_error *err);
weir_status weir_family_start(weir_family *family, weir_error *err);
void weir_family_free(weir_family *family); /* Accepts NULL. After its cursors are freed. */

/* Sets each entry's value, which is empty if the key is absent, and is valid until the next lookup. */
weir_status weir_family_look_up(weir_family *family, weir_rocks_entry *entries, size_t count, weir_error *err);

/* Adds the changes of one group, in any order, to the files being written. Groups come in rising order. A file that
 * `is_bulk` overlaps few others, and is made to last. */
weir_status weir_family_write(weir_family *family, const weir_rocks_entry *entries, size_t count, bool is_bulk,
                              weir_error *err);
/* Makes what was written part of the family. It first waits if compaction has fallen far behind. */
weir_status weir_family_commit(weir_family *family, weir_error *err);
void weir_family_abandon(weir_family *family);

/* No file goes away during the visit. */
typedef weir_status weir_rocks_file_visitor(void *context, const weir_rocks_file *file, weir_error *err);
weir_status weir_family_files(weir_family *family, weir_rocks_file_visitor *visit, void *context, weir_error *err);
uint64_t weir_family_bytes(weir_family *family);
/* With `anew`, starts compacting all files into the last level, which drops all that is dead. Later calls carry that
 * on. */
weir_status weir_family_push_down(weir_family *family, bool anew, weir_error *err);

/* Reads some groups in order, as they are now. */
weir_status weir_rocks_cursor_new(weir_family *family, uint32_t first_group, uint32_t end_group,
                                  weir_rocks_cursor **out, weir_error *err);
/* The entry is valid until the next call. Its value is empty at the end. */
weir_status weir_rocks_cursor_next(weir_rocks_cursor *cursor, weir_rocks_entry *entry, weir_error *err);
void weir_rocks_cursor_free(weir_rocks_cursor *cursor); /* Accepts NULL. */

#endif
