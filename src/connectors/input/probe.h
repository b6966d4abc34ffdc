/* probe.h: an open file of the input, and whether it is one that was read before. */
#ifndef WEIR_CONNECTORS_INPUT_PROBE_H
#define WEIR_CONNECTORS_INPUT_PROBE_H

#include "base/log.h"
#include "connectors/input/cutter.h"
#include "connectors/input/ledger.h"
#include "connectors/input/listing.h"

/* What the parts of the file source share. */
typedef struct weir_file_input {
    const weir_text_input *text;
    const weir_io_options *options;
    weir_selection selection;
    weir_listing listing;
    weir_ledger ledger;
    weir_logger logger;
    bool is_new; /* Until the first scan of an input. The ledger may be of another, which -s replaced. */
} weir_file_input;

typedef struct weir_probe {
    weir_path path;
    weir_file_facts facts;
    int fd;
    weir_cutter cutter; /* Before the first record. */
    uint64_t first;     /* Prints, as in the ledger. */
    uint64_t opening;
    bool first_is_whole;
} weir_probe;

/* Opens a file and reads its start: through `fd`, which is borrowed, unless that is -1. Close it even if this fails.
 * WEIR_NOT_FOUND if it has gone. */
weir_status weir_probe_open(weir_probe *probe, const weir_file_input *input, const char *name, weir_file_facts facts,
                            int fd, weir_error *err);
/* Likewise, and WEIR_NOT_FOUND also if another file has taken its name. */
weir_status weir_probe_open_listed(weir_probe *probe, const weir_file_input *input, const weir_listed_file *listed,
                                   weir_error *err);
void weir_probe_close(weir_probe *probe);

static inline bool weir_probe_is_packed(const weir_probe *probe) {
    return probe->cutter.inflow.unpacker != NULL;
}

typedef enum weir_likeness {
    WEIR_DIFFERS,
    WEIR_CONTINUES,      /* It starts with all that was read of the known file. */
    WEIR_LENGTHENS_LINE, /* Likewise, but more text follows on what was taken for a whole last line. */
} weir_likeness;

/* Moves on to the known file's offset. A comparison that is not `thorough` may look only at the text just before it. */
weir_status weir_probe_compare(weir_probe *probe, const weir_file_mark *known, bool thorough, weir_likeness *out,
                               weir_error *err);
/* Compares with each of `known`, which it sorts, and gives the longest that the file starts with, or NULL. */
weir_status weir_probe_find(weir_probe *probe, weir_known_files *known, weir_known_file **out, weir_likeness *likeness,
                            weir_error *err);
/* Whether any line is the known file's first record, or the last that was read. */
weir_status weir_probe_shares_lines(weir_probe *probe, const weir_file_mark *known, bool *out, weir_error *err);

/* Whether an option's list names this file. */
bool weir_file_is_among(const weir_file_input *input, const char *name, weir_settings list);
/* The length of `name` without a compressor's ending. */
size_t weir_unpacked_name_length(const char *name);
bool weir_has_node(const weir_known_file *file, weir_file_facts facts);
weir_file_facts weir_known_facts(const weir_known_file *file);
void weir_known_file_update(weir_known_file *file, weir_file_facts facts);

#endif
