/* key.h: how a record's key, or its timestamp, is found. */
#ifndef WEIR_GRAPH_KEY_H
#define WEIR_GRAPH_KEY_H

#include <weir/job.h>

#include "base/settings.h"
#include "record/type.h"

/* A field at any depth, with the optionals on the way to it. */
typedef struct weir_field_path {
    const weir_field *field;
    const weir_type *type; /* Never an optional. */
    size_t offset;
    size_t presence[WEIR_TYPE_DEPTH_MAX]; /* Offsets of the bools that must all be set. */
    size_t presence_count;
} weir_field_path;

/* `name` may be dotted. False, and the job fails, if `record` has no such field. */
bool weir_field_path_find(weir_job *job, const weir_type *record, const char *name, weir_site site,
                          weir_field_path *path);

/* NULL if it is absent. */
static inline const void *weir_field_at(const weir_field_path *path, const void *record) {
    for (size_t i = 0; i < path->presence_count; i++)
        if (!((const bool *)record)[path->presence[i]]) return NULL;
    return (const uint8_t *)record + path->offset;
}

typedef struct weir_key_selector {
    weir_key_options options;
    const weir_type *type;
    weir_field_path paths[WEIR_MAX_KEY_FIELDS]; /* Into the record, or into what the function gives. */
    const void *defaults[WEIR_MAX_KEY_FIELDS];
    size_t path_count;
    bool is_string_field;  /* The key's bytes are those of the string at `paths[0]`. */
    bool is_integer_field; /* It is the int64 or time there, which is never absent. */
} weir_key_selector;

/* NULL if the job fails. */
const weir_key_selector *weir_key_selector_new(weir_job *job, const weir_type *record, const weir_key_options *options);

/* The key's bytes, which point into `record`, `buffer` or the context's scratch memory. A missing key fails `ctx`. */
weir_bytes weir_key_select(const weir_key_selector *key, weir_context *ctx, const void *record, weir_buf *buffer);

/* Whether keys of these types meet: equal values give equal bytes. */
bool weir_key_types_match(const weir_type *a, const weir_type *b);

/* Appends how the key is made, which snapshots hold so that an edit is noticed. `columns` are those of its inputs.
 * With `from_input`, the records come straight from there, so only the columns of the key's own fields count. */
void weir_key_describe(const weir_key_selector *key, weir_settings columns, bool from_input, weir_buf *out);

#endif
