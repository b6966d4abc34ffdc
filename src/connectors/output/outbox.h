/* outbox.h: a place for output, and the hidden directory in which its next records wait.
 *
 * Each instance of a sink stages what it gets between two checkpoints as one piece. Once a checkpoint that names a
 * piece is complete, the piece is published. A receipt is stored first, which says that the pieces were all there: from
 * then on, a piece that is missing was published, even if the user has since moved the output away. */
#ifndef WEIR_CONNECTORS_OUTPUT_OUTBOX_H
#define WEIR_CONNECTORS_OUTPUT_OUTBOX_H

#include <limits.h>
#include <weir/record.h>

#include "base/name_set.h"
#include "storage/storage.h"

/* On one machine, all instances share one staging directory and receipt. On a cluster they share nothing but the place:
 * each stages and publishes in a lane of its own, whose number is its subtask. */
enum { WEIR_COMMON_LANE = -1 };

/* clang-format off */
WEIR_RECORD(weir_piece,
    (int64, checkpoint),
    (int64, run),          /* Random, and new in each run. With the next two, it names the piece. */
    (int64, subtask),
    (int64, number),
    (int64, size),
    (int64, lane),
    (int64, header_size)); /* Every piece starts with the header. */
/* clang-format on */

typedef WEIR_VECTOR(weir_piece) weir_pieces;

typedef struct weir_receipt {
    const char *lineage; /* NULL if there is no receipt. */
    const char *job_name;
    const char *checkpoint_location; /* Or NULL. */
    uint64_t settled;                /* Pieces up to this checkpoint are published, */
    uint64_t through;                /* and those up to this one are, or are being. */
    uint64_t run;                    /* That staged the last of them. */
    uint64_t total;                  /* Bytes of records in all of them. */
    bool joined;                     /* Those being published make one part. */
    uint64_t start;                  /* Of a single file: its size before them, */
    uint64_t end;                    /* and after. */
    uint64_t header_size;
} weir_receipt;

/* Files by name. All-zero is empty. */
typedef struct weir_inventory {
    weir_name_set names;
    WEIR_VECTOR(uint64_t) sizes;
} weir_inventory;

void weir_inventory_destroy(weir_inventory *inventory);

typedef struct weir_outbox {
    weir_arena arena;
    const char *location;
    const char *extension; /* Of parts. Empty for a single file. */
    int64_t lane;
    weir_storage *parts; /* NULL for a single file. */
    weir_storage *staging;
    weir_receipt receipt;
    uint64_t receipt_number;
} weir_outbox;

/* Changes nothing. Destroy it even if this fails. */
weir_status weir_outbox_init(weir_outbox *box, const char *location, const char *extension, int64_t lane,
                             weir_settings settings, weir_error *err);
void weir_outbox_destroy(weir_outbox *box);

static inline bool weir_outbox_is_file(const weir_outbox *box) {
    return box->parts == NULL;
}

/* Makes the caller the only writer, and clears unfinished uploads. */
weir_status weir_outbox_claim(const weir_outbox *box, weir_error *err);
weir_status weir_outbox_read_receipt(weir_outbox *box, weir_error *err);
weir_status weir_outbox_write_receipt(weir_outbox *box, weir_receipt receipt, weir_error *err);

/* What is staged, receipts included. */
weir_status weir_outbox_staged(const weir_outbox *box, weir_inventory *out, weir_error *err);
/* The files of a directory whose names start with "part-". */
weir_status weir_outbox_parts(const weir_outbox *box, weir_inventory *out, weir_error *err);
/* 0 if the single file is not there. */
weir_status weir_outbox_file_size(const weir_outbox *box, uint64_t *size, weir_error *err);
/* Not durable. */
weir_status weir_outbox_unstage(const weir_outbox *box, const char *name, weir_error *err);
/* Removes all that is staged but the receipt. */
weir_status weir_outbox_sweep(const weir_outbox *box, weir_error *err);

typedef struct weir_file_name {
    char text[PATH_MAX + 128];
} weir_file_name;

weir_file_name weir_path_in(const weir_storage *storage, const char *name);
weir_file_name weir_piece_name(const weir_piece *piece);
bool weir_is_staged(const weir_inventory *staged, const weir_piece *piece); /* And of its size. */
bool weir_is_piece_name(const char *name);
weir_file_name weir_part_name(const weir_outbox *box, uint64_t checkpoint, uint64_t subtask);
/* The checkpoint in a part's name, or 0 if Weir would not write that name. */
uint64_t weir_part_checkpoint(const char *name);

#endif
