/* saved.h: the operator state of a file sink. */
#ifndef WEIR_CONNECTORS_OUTPUT_SAVED_H
#define WEIR_CONNECTORS_OUTPUT_SAVED_H

#include <weir/connector.h>

#include "connectors/output/outbox.h"
#include "snapshot/manifest.h"

/* How far one instance has got. The last three are as in a receipt, once its pieces are published. */
WEIR_RECORD(weir_output_mark, (string, location), (string, extension), (int64, lane), (int64, through), (int64, run),
            (int64, total));

/* Of all instances in one lane. All-zero is empty. */
typedef struct weir_saved_output {
    weir_arena arena;
    bool is_ours;         /* Read from an operator that has these states. */
    const char *location; /* NULL if no files were written. */
    const char *extension;
    bool owes;     /* Some lane has pieces. */
    int64_t lanes; /* One more than the highest. */
    int64_t lane;
    bool has_lane; /* The rest is of this lane. */
    uint64_t through;
    uint64_t run;
    uint64_t total;
    weir_pieces pieces; /* Not known to be published, in order. */
} weir_saved_output;

void weir_saved_output_destroy(weir_saved_output *saved);

/* Whether a place has output from after the snapshot. With the snapshot's own checkpoint number, it may still be from
 * another run, which started from an earlier snapshot. */
static inline bool weir_went_further(const weir_receipt *receipt, const weir_saved_output *saved) {
    return receipt->through > saved->through || (receipt->through == saved->through && receipt->run != saved->run);
}

void weir_declare_output_state(weir_sink *sink);
weir_status weir_saved_output_load(weir_saved_output *saved, weir_context *ctx, int64_t lane, weir_error *err);
/* The common lane, for a tool, from the saved operator. */
weir_status weir_saved_output_read(weir_saved_output *saved, const weir_operator_info *sink, weir_error *err);
/* Replaces this instance's state with `mark`, or with nothing. Add its pieces next. */
void weir_save_output(weir_context *ctx, const weir_output_mark *mark);
void weir_save_piece(weir_context *ctx, const weir_piece *piece);

#endif
