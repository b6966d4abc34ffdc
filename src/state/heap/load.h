/* load.h: fills an empty table from a snapshot, row by row. */
#ifndef WEIR_STATE_HEAP_LOAD_H
#define WEIR_STATE_HEAP_LOAD_H

#include "state/heap/layout.h"

/* The snapshot's rows and key groups are the table's, so its files could serve as they are. */
bool weir_restore_is_verbatim(const weir_table *table, const weir_table_restore *restore);
/* The rows come in as changed, unless checkpoints `have` them already. */
weir_status weir_load_rows(weir_table *table, const weir_table_restore *restore, bool have, weir_error *err);

#endif
