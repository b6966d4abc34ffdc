/* reader.h: rows from sorted files, for rows.h. It opens a scratch database on the files of the group in hand. */
#ifndef WEIR_SNAPSHOT_SORTED_READER_H
#define WEIR_SNAPSHOT_SORTED_READER_H

#include "snapshot/rows.h"
#include "snapshot/sorted/local_dir.h"
#include "snapshot/sorted/rocks.h"

typedef struct weir_sorted_reader weir_sorted_reader;

weir_status weir_sorted_reader_new(const weir_snapshot *snapshot, const weir_table_info *table,
                                   weir_sorted_reader **out, weir_error *err);
void weir_sorted_reader_free(weir_sorted_reader *reader); /* Accepts NULL. */
weir_status weir_sorted_reader_visit(weir_sorted_reader *reader, uint32_t group, weir_saved_row_visitor *visit,
                                     void *context, weir_error *err);

static inline bool weir_ranges_meet(weir_group_range a, weir_group_range b) {
    return a.first < b.end && b.first < a.end;
}

/* Makes a family for `groups`, which lie in one shard, from the files of `table` that have keys of them. They have been
 * fetched. */
weir_status weir_family_import(weir_rocks *rocks, const weir_local_dir *local, const weir_table_info *table,
                               weir_group_range groups, weir_family **out, weir_error *err);
/* The hash of the entry's key. WEIR_CORRUPT unless the key belongs in the entry's group. */
weir_status weir_entry_hash(const weir_rocks_entry *entry, const weir_snapshot *snapshot, const weir_table_info *table,
                            uint64_t *hash, weir_error *err);
/* `row` borrows from `entry`, and gets no hash. */
weir_status weir_entry_decode(const weir_rocks_entry *entry, const weir_slot_info *slots, uint32_t slot_count,
                              weir_saved_row *row, weir_error *err);

#endif
