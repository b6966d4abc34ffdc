/* table_upkeep.h: what only a table's store calls. */
#ifndef WEIR_STATE_TABLE_UPKEEP_H
#define WEIR_STATE_TABLE_UPKEEP_H

#include "state/table.h"

/* With no row pinned: counts the keys that came and went, and drops empty rows. */
weir_status weir_table_settle(weir_table *table, weir_error *err);
void weir_table_free(weir_table *table);

#endif
