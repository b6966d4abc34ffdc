/* capture.h: a table's rows as they were at one moment, copied out while the table goes on changing.
 *
 * Beginning only marks rows as pending. They are then copied group by group, or sooner if they are pinned, so the extra
 * memory is at most one encoded copy of the pending rows. */
#ifndef WEIR_STATE_HEAP_CAPTURE_H
#define WEIR_STATE_HEAP_CAPTURE_H

#include "state/heap/layout.h"

/* Takes the changes since the last capture, and all rows of the groups that are marked `whole`. */
void weir_capture_changes(weir_table *table);
/* Takes all rows, and leaves the changes for the next capture. */
void weir_capture_for_savepoint(weir_table *table);
/* Copies a pending row. A failure goes to the store's `capture_error`. */
void weir_capture_row(weir_table *table, weir_row *row);
/* The next block, by rising key group, or NULL once all are out. The caller frees it. */
weir_status weir_capture_next(weir_table *table, weir_block **block, uint32_t *group, weir_error *err);
/* At any point. Unless the changes were `stored`, they join the next capture. */
void weir_capture_end(weir_table *table, bool stored);

/* Notes a key's removal for the next capture. False if there is no memory. */
bool weir_capture_removal(weir_table *table, weir_row *row);

/* Adds a row to the first block of `list`, or to a new one if that is full. False if there is no memory. */
bool weir_blocks_add(weir_block **list, const weir_saved_row *row, const weir_slot_info *slots);
void weir_blocks_free(weir_block *list); /* Accepts NULL. */

#endif
