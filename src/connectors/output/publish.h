/* publish.h: turns staged pieces into output. Pieces are in order: by checkpoint, then by subtask. */
#ifndef WEIR_CONNECTORS_OUTPUT_PUBLISH_H
#define WEIR_CONNECTORS_OUTPUT_PUBLISH_H

#include "connectors/output/outbox.h"

void weir_pieces_sort(weir_pieces *pieces);

/* For pieces after the receipt. With `joined`, a directory gets them as one part. WEIR_REFUSED if one is missing. */
weir_status weir_publish(weir_outbox *box, const weir_piece *pieces, size_t count, bool joined, weir_error *err);
/* For the pieces that a snapshot names: does whatever a crash left undone. With `accept_loss`, it leaves out those that
 * are missing, and counts them in `*lost`. */
weir_status weir_publish_restored(weir_outbox *box, weir_pieces *pieces, bool accept_loss, size_t *lost,
                                  weir_error *err);

/* Writes bytes `start` to `end` of a stored file to an upload. */
weir_status weir_copy_range(weir_storage *from, const char *name, uint64_t start, uint64_t end, weir_upload *to,
                            weir_error *err);
/* Finishes the upload if `status` is WEIR_OK, and abandons it if not. A file of its name is from an earlier attempt. */
weir_status weir_end_upload(weir_upload *upload, weir_status status, weir_error *err);

#endif
