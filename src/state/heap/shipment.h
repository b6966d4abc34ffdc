/* shipment.h: one data file on its way to storage. The worker hands in blocks; the executor compresses and stores. */
#ifndef WEIR_STATE_HEAP_SHIPMENT_H
#define WEIR_STATE_HEAP_SHIPMENT_H

#include "state/heap/layout.h"

typedef struct weir_shipment weir_shipment;

typedef struct weir_shipped_segment {
    size_t table; /* Its position in the store. */
    weir_segment segment;
} weir_shipped_segment;

typedef struct weir_shipped {
    WEIR_VECTOR(weir_shipped_segment) segments;
    uint64_t bytes;
} weir_shipped;

weir_status weir_shipment_new(const weir_store *store, const weir_snapshot_request *request, weir_shipment **out,
                              weir_error *err);
/* At any point, without waiting for the executor. Accepts NULL. */
void weir_shipment_free(weir_shipment *shipment);

/* Enough is waiting for the executor already. */
bool weir_shipment_is_busy(const weir_shipment *shipment);
/* Takes the block, even if it fails. Blocks of one table and group come one after another. Fails once storing has. */
weir_status weir_shipment_add(weir_shipment *shipment, size_t table, uint32_t group, weir_block *block,
                              weir_error *err);
/* Call until it sets `*out`, which is the shipment's, and says that the file is durable. No blocks make no file. */
weir_status weir_shipment_finish(weir_shipment *shipment, const weir_shipped **out, weir_error *err);

/* Adds `table` to its operator in `share`, with a copy of the data in `data`. */
weir_status weir_describe_table(const weir_table *table, weir_table_info data, weir_manifest *share, weir_error *err);
/* Describes every table of the store as what was shipped alone. */
weir_status weir_describe_shipped(const weir_store *store, const weir_shipped *shipped, weir_manifest *share,
                                  weir_error *err);

#endif
