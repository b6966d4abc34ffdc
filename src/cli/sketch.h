/* sketch.h: a first job for some columns: a count, and a total, for each key. */
#ifndef WEIR_CLI_SKETCH_H
#define WEIR_CLI_SKETCH_H

#include <weir/buffer.h>

#include "cli/survey.h"

enum { WEIR_SKETCH_FIELDS_MAX = 64, WEIR_SKETCH_NAME_MAX = 48 };

typedef struct weir_sketch_field {
    const weir_column *column;
    char name[WEIR_SKETCH_NAME_MAX + 8];
    weir_kind kind;
} weir_sketch_field;

typedef struct weir_sketch {
    weir_sketch_field fields[WEIR_SKETCH_FIELDS_MAX];
    size_t field_count;
    const weir_sketch_field *key;
    const weir_sketch_field *summed; /* NULL if there is nothing to add up. */
} weir_sketch;

/* `key` and `sum` are headers, or NULL to guess. `columns` outlive the sketch. */
weir_status weir_sketch_plan(const weir_column *columns, size_t count, const char *key, const char *sum,
                             weir_sketch *sketch, weir_error *err);
/* The job is in NAME.c. `name` needs no escaping. */
void weir_sketch_write_job(const weir_sketch *sketch, const char *name, weir_buf *out);
void weir_sketch_write_test(const weir_sketch *sketch, const char *name, weir_buf *out);

#endif
