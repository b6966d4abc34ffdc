/* spill.h: records sorted into buckets, in a temporary file once they outgrow a little memory. Each bucket keeps its
 * order. */
#ifndef WEIR_CLI_STATE_SPILL_H
#define WEIR_CLI_STATE_SPILL_H

#include <weir/error.h>

#include "base/bytes.h"
#include "base/vector.h"

enum { WEIR_SPILL_BUCKETS = 1024 };

typedef struct weir_extent {
    uint64_t offset;
    uint64_t size;
} weir_extent;

typedef struct weir_spill_bucket {
    weir_buf unwritten;
    WEIR_VECTOR(weir_extent) extents;
    uint64_t size;
} weir_spill_bucket;

/* All-zero is empty. */
typedef struct weir_spill {
    weir_spill_bucket buckets[WEIR_SPILL_BUCKETS];
    uint64_t unwritten_size;
    int file;
    uint64_t file_size;
    bool has_file;
} weir_spill;

void weir_spill_destroy(weir_spill *spill);
weir_status weir_spill_add(weir_spill *spill, uint32_t bucket, weir_bytes record, weir_error *err);

/* Gets a run of whole records. */
typedef weir_status weir_spill_visitor(void *context, weir_bytes records, weir_error *err);
weir_status weir_spill_read(const weir_spill *spill, uint32_t bucket, weir_spill_visitor *visit, void *context,
                            weir_error *err);

#endif
