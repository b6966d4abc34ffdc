/* convention.h: keeps an input's text meaning the same from record to record and from run to run. A checkpoint holds
 * the options that settled what is ambiguous, and the decimal mark that the input has shown. */
#ifndef WEIR_CONNECTORS_CONVENTION_H
#define WEIR_CONNECTORS_CONVENTION_H

#include "connectors/endpoint.h"
#include "record/text.h"

/* One for each input, shared by its instances and decoders. */
typedef struct weir_convention {
    const weir_endpoint *endpoint;
    weir_format_options options; /* The endpoint's. Formats that are made of these report to `marks`. */
    weir_marks marks;
    atomic_bool was_used;
    const char *earlier_date_order; /* Remembered through runs that state none. */
} weir_convention;

/* NULL if there is no memory. */
weir_convention *weir_convention_new(const weir_endpoint *endpoint, weir_arena *arena);
const weir_state *weir_convention_state(void);

/* In `open`. Fails the job, and returns false, if the options would read the input in another way than before. */
bool weir_convention_restore(weir_convention *convention, weir_context *ctx);
void weir_convention_save(const weir_convention *convention, weir_context *ctx);
/* After a chunk of `place` was decoded. Fails the job once the input has shown both marks. */
void weir_convention_check(weir_convention *convention, weir_context *ctx, weir_string place);

#endif
