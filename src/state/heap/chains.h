/* chains.h: the segments that the last completed checkpoint holds of each group of a table, and which groups the next
 * one writes in full. */
#ifndef WEIR_STATE_HEAP_CHAINS_H
#define WEIR_STATE_HEAP_CHAINS_H

#include "state/heap/shipment.h"

/* Whose turn it is to be rewritten. All-zero to begin with. */
typedef struct weir_rota {
    bool started;
    uint32_t group;
    double credit_bytes;
} weir_rota;

/* These two keep the chains in `table->durable`. */
weir_status weir_chains_attach(weir_table *table, weir_error *err);
void weir_chains_detach(weir_table *table);

/* Takes over the segments of the store's groups. False if there is no memory. */
bool weir_chains_adopt(weir_table *table, const weir_table_info *saved);
/* Marks the groups that the next capture takes `whole`, and moves the rota on. */
void weir_chains_plan(weir_store *store, weir_rota *rota, bool full);
/* Describes the chains as they will be with what was shipped, and makes sure that committing cannot fail. */
weir_status weir_chains_prepare(weir_store *store, const weir_shipped *shipped, weir_manifest *share, weir_error *err);
/* Before the capture ends. */
void weir_chains_commit(weir_store *store, const weir_shipped *shipped);

#endif
