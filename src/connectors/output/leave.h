/* leave.h: output that a snapshot staged where this run does not write: at another place, or in another lane. */
#ifndef WEIR_CONNECTORS_OUTPUT_LEAVE_H
#define WEIR_CONNECTORS_OUTPUT_LEAVE_H

#include "connectors/output/saved.h"
#include "connectors/output/sinks.h"

/* Publishes the pieces of `saved` where they were staged, unless the snapshot's job has gone on there. */
weir_status weir_publish_elsewhere(weir_context *ctx, const weir_text_output *output, weir_saved_output *saved,
                                   weir_error *err);
/* Does so for each lane that no instance has any more, and that falls to the one with `own`, which may be NULL. */
weir_status weir_leave_lanes(weir_context *ctx, const weir_text_output *output, const weir_outbox *own,
                             weir_error *err);
/* Raises `*through` to the last checkpoint that this lineage has committed in any such lane. */
weir_status weir_other_lanes_through(weir_context *ctx, const weir_text_output *output, const weir_outbox *own,
                                     uint64_t *through, weir_error *err);

#endif
