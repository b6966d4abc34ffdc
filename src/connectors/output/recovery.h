/* recovery.h: what happens to file output at the start of a run. */
#ifndef WEIR_CONNECTORS_OUTPUT_RECOVERY_H
#define WEIR_CONNECTORS_OUTPUT_RECOVERY_H

#include "connectors/output/saved.h"
#include "connectors/output/sinks.h"

/* Opens and locks `box`, unless the job would mix with other output there, or repeat its own. Publishes what the
 * restored snapshot had staged, and removes what no snapshot names. Afterwards the receipt is this run's. */
weir_status weir_recover_output(weir_context *ctx, const weir_text_output *output, int64_t lane, weir_outbox *box,
                                weir_error *err);

#endif
