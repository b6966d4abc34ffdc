/* endpoint.h: turns what --input, --output and --rejects name into sources and sinks. */
#ifndef WEIR_CONNECTORS_ENDPOINT_H
#define WEIR_CONNECTORS_ENDPOINT_H

#include <weir/connector.h>

#include "base/arena.h"
#include "base/settings.h"
#include "formats/options.h"

/* What the command line says about reading and writing. All-zero is the default. */
typedef struct weir_io_options {
    weir_format_options format;
    bool follow;
    weir_settings settings; /* From -D. */
} weir_io_options;

typedef struct weir_endpoint {
    const char *location; /* A path, "-" or a URI. */
    const char *name;     /* As the job calls it: "input", "output", "rejects" or a name of its own. */
    const weir_type *type;
    const weir_io_options *options;
    const char *input_location; /* For an output: the job's first input, whose format it takes unless it has its own. */
    const char
        *lineage_to_clear; /* For an output, with --fresh: this lineage's files are the job's own, to be replaced. */
    bool fresh;
} weir_endpoint;

/* Each fills in all but `uid`, `event_time` and `site`, and keeps its configuration in `arena`. They change nothing
 * outside. `endpoint` outlives the connector, and its `lineage_to_clear` is set only by the time of `open`. */
weir_status weir_bind_input(const weir_endpoint *endpoint, weir_arena *arena, weir_source *source, weir_error *err);
weir_status weir_bind_output(const weir_endpoint *endpoint, weir_arena *arena, weir_sink *sink, weir_error *err);

#endif
