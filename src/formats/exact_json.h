/* exact_json.h: any value as JSON that reads back the same, also after a tool that holds numbers as doubles.
 * Decimals, integers past 2^53 and doubles that are not finite are strings. A string that is not UTF-8 is
 * {"base64": "..."}. Reading is strict: a missing or unknown field is an error. */
#ifndef WEIR_FORMATS_EXACT_JSON_H
#define WEIR_FORMATS_EXACT_JSON_H

#include <weir/record.h>

#include "base/arena.h"
#include "formats/json_tree.h"

static inline void weir_put_literal(weir_buf *out, const char *text) {
    weir_buf_append(out, text, strlen(text));
}

void weir_exact_json_write(const weir_type *type, const void *value, weir_buf *out);
void weir_exact_json_write_text(const char *text, weir_buf *out);
/* Strings point into the node's tree, or `arena`. Fails with WEIR_BAD_RECORD. */
weir_status weir_exact_json_read(const weir_type *type, const weir_json_node *node, weir_arena *arena, void *value,
                                 weir_error *err);

#endif
