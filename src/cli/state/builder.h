/* builder.h: writes the keys of a savepoint, which may come in any order, in the memory of a few key groups. */
#ifndef WEIR_CLI_STATE_BUILDER_H
#define WEIR_CLI_STATE_BUILDER_H

#include "cli/state/spill.h"
#include "snapshot/snapshot.h"

/* Set the first three and zero the rest. The manifest's key groups are fixed by the first key. */
typedef struct weir_builder {
    weir_manifest *manifest;
    weir_storage *storage;
    const char *input_name; /* For messages. */
    weir_spill spill;
} weir_builder;

void weir_builder_destroy(weir_builder *builder);

/* Starts the record of a key of operator number `owner`. Append its entry (see entry.h), and then add it. */
void weir_builder_start(size_t owner, uint64_t line, weir_bytes key, weir_buf *record);
weir_status weir_builder_add(weir_builder *builder, uint64_t key_hash, weir_bytes record, weir_error *err);
/* Writes the data files, and adds their tables to the manifest. */
weir_status weir_builder_write(weir_builder *builder, weir_error *err);

#endif
