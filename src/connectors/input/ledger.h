/* ledger.h: what a file source remembers of each file. A file is known by its content: its name, node and stamp only
 * save the work of looking. */
#ifndef WEIR_CONNECTORS_INPUT_LEDGER_H
#define WEIR_CONNECTORS_INPUT_LEDGER_H

#include <weir/connector.h>

#include "base/vector.h"

/* How many files that have left the input are remembered, so that a copy of one is still noticed. */
enum { WEIR_GONE_FILES_MAX = 20000 };

/* clang-format off */
WEIR_RECORD(weir_file_mark,
    (string, name),
    (int64, turn),      /* Its place among the files that wait to be read, or 0. */
    (int64, offset),    /* Bytes of text that were read. 0 until they include a record. */
    (int64, lines),
    (int64, size),      /* These three are its weir_file_facts. */
    (int64, node),
    (int64, stamp),
    (int64, chain),     /* These two are its weir_digest at `offset`. */
    (int64, digest),
    (int64, first),     /* The prints of its first record, of its opening, and of the last record that was read. */
    (int64, opening),
    (int64, last),
    (bool, open_ended), /* What was read ends without a line break. */
    (bool, held),       /* It ends in part of a record, which was not read. */
    (bool, grows),      /* Somebody appends lines to it. */
    (bool, skip),       /* The user said to count it as read. */
    (bool, gone));      /* Gone with no offset, it is a generation from before the job. */
/* clang-format on */

typedef struct weir_known_file {
    weir_file_mark mark; /* It owns the name, which ends with a NUL. */
    struct weir_known_file *same_bucket;
    int fd;          /* Kept open while following, so that its last lines are not lost if it is moved away; or -1. */
    bool adrift;     /* It was moved away, and is read through `fd`. */
    bool twin;       /* A link to a known file, or its compressed form beside it: neither read nor saved. */
    bool foreign;    /* A twin for good: it is another instance's, or from before the job. */
    bool loose;      /* During a scan: it is not where and as it was. */
    bool unverified; /* It has changed since all its text below `offset` was last compared. */
    int64_t verify_at_ns;
    weir_time quiet_since;
} weir_known_file;

typedef WEIR_VECTOR(weir_known_file *) weir_known_files;

/* All-zero is empty. */
typedef struct weir_ledger {
    weir_known_files files;    /* The oldest first. */
    weir_known_file **buckets; /* Those with a `first`, by that. */
    size_t bucket_count;
    bool dirty;
    uint32_t share; /* Which of `shares` instances this is. */
    uint32_t shares;
} weir_ledger;

void weir_ledger_destroy(weir_ledger *ledger);
/* NULL if there is no memory. */
weir_known_file *weir_ledger_add(weir_ledger *ledger, const weir_file_mark *mark);
bool weir_known_file_rename(weir_known_file *file, const char *name);
void weir_known_file_let_go(weir_known_file *file); /* Closes its descriptor. */

/* Drops the files that are gone and not worth remembering, and builds the index, with room for all that remain. */
bool weir_ledger_tidy(weir_ledger *ledger);
/* Once, when a file gets its `first`. */
void weir_ledger_index(weir_ledger *ledger, weir_known_file *file);
/* The next file after `previous`, or from the start if that is NULL, whose first record has this print. */
weir_known_file *weir_ledger_next_alike(const weir_ledger *ledger, uint64_t first, const weir_known_file *previous);

/* Instances share files by their first record, so that a file's copies and later forms all meet in one ledger. */
static inline bool weir_ledger_covers(const weir_ledger *ledger, uint64_t first) {
    return (first >> 32) % ledger->shares == ledger->share;
}

void weir_ledger_declare(weir_source *source);
/* Returns whether this input is new to it. */
bool weir_ledger_load(weir_ledger *ledger, weir_context *ctx, const char *identity);
void weir_ledger_save(weir_ledger *ledger, weir_context *ctx);

#endif
