/* entry.h: what one line of a dump gives a key or an instance, packed as bytes until its turn comes to be stored. */
#ifndef WEIR_CLI_STATE_ENTRY_H
#define WEIR_CLI_STATE_ENTRY_H

#include "cli/state/slice.h"
#include "formats/json_tree.h"

/* Set `now` and zero the rest. */
typedef struct weir_entry_packer {
    weir_time now; /* Stands in for missing stamps of processing time. */
    weir_arena scratch;
    weir_buf bytes;
} weir_entry_packer;

void weir_entry_packer_destroy(weir_entry_packer *packer);

/* All fail with WEIR_BAD_RECORD if the line does not fit the operator. */

/* The result is valid until the packer's next call. */
weir_status weir_entry_encode(weir_entry_packer *packer, const weir_type *type, const weir_json_node *node, bool as_key,
                              weir_bytes *out, weir_error *err);
/* Appends the "state" and "timers" of `line`. */
weir_status weir_entry_pack(weir_entry_packer *packer, const weir_operator_info *info, const weir_json_node *line,
                            bool keyed, weir_buf *out, weir_error *err);
/* Takes what was packed, and adds it to the key that was entered, or to the instance. Nothing is overwritten. */
weir_status weir_entry_apply(weir_reader *packed, weir_slice *slice, weir_error *err);

#endif
