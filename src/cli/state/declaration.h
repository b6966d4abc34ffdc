/* declaration.h: the lines of a dump that say whose state it is, and what each operator holds. */
#ifndef WEIR_CLI_STATE_DECLARATION_H
#define WEIR_CLI_STATE_DECLARATION_H

#include "formats/json_tree.h"
#include "snapshot/manifest.h"

/* The values of the members "snapshot" and "declares". */
void weir_heading_write(const weir_manifest *manifest, weir_buf *out);
void weir_declaration_write(const weir_operator_info *info, weir_buf *out);

/* Each fails with WEIR_BAD_RECORD. What they read is in the manifest's arena, or in `arena`. */
weir_status weir_heading_read(const weir_json_node *node, weir_manifest *manifest, weir_error *err);
weir_status weir_declaration_read(const weir_json_node *node, weir_arena *arena, weir_operator_info *info,
                                  weir_error *err);

#endif
