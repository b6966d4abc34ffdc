/* spool.h: the piece that one instance is writing. For an object store, it is a temporary file until it is sealed. */
#ifndef WEIR_CONNECTORS_OUTPUT_SPOOL_H
#define WEIR_CONNECTORS_OUTPUT_SPOOL_H

#include <weir/connector.h>

#include "connectors/output/outbox.h"

typedef struct weir_spool weir_spool;

weir_status weir_spool_new(weir_storage *staging, const weir_piece *piece, weir_spool **out, weir_error *err);
weir_status weir_spool_write(weir_spool *spool, weir_context *ctx, weir_bytes bytes, weir_error *err);
/* Has the piece made durable off this thread, and frees the spool then. Fails the job if that cannot be done. */
void weir_spool_seal(weir_spool *spool, weir_context *ctx);
/* Removes the piece, once deferred work is done. Accepts NULL. */
void weir_spool_discard(weir_spool *spool);

#endif
