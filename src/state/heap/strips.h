/* strips.h: making, filling, moving and dropping a table's rows. */
#ifndef WEIR_STATE_HEAP_STRIPS_H
#define WEIR_STATE_HEAP_STRIPS_H

#include "state/heap/layout.h"

bool weir_strips_init(weir_table *table); /* False if there is no memory. */
void weir_strips_destroy(weir_table *table);

/* Only among the rows in memory, and without pinning. */
weir_row *weir_table_find(const weir_table *table, const weir_hashed_key *key);

/* An empty row for a key of the store's groups, not yet in the index. NULL if there is no memory. */
weir_row *weir_row_new(weir_table *table, const weir_hashed_key *key);
/* Takes it out of the index too. It must not be pinned or pending. */
void weir_row_drop(weir_table *table, weir_row *row);
/* Copies the slots of `saved` into an empty row. False if there is no memory. */
bool weir_row_fill(weir_table *table, weir_row *row, const weir_saved_row *saved);
/* Frees its blobs and zeroes its slots. */
void weir_row_clear(weir_table *table, weir_row *row);

/* Visits the rows in memory whose keys are present. */
weir_status weir_strips_each(weir_table *table, weir_row_visitor *visit, void *context, weir_error *err);

/* What the table takes from the system, and the part of that in holes among rows and blobs. */
uint64_t weir_table_bytes(const weir_table *table);
uint64_t weir_table_wasted_bytes(const weir_table *table);
/* A slice of moving rows and blobs together, which starts once holes are more than one part in `waste_divisor`. */
void weir_strips_tidy(weir_table *table, unsigned waste_divisor, bool *more);

#endif
