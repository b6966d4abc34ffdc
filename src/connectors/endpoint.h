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
    bool on_cluster;             /* Each instance is in a process of its own. */
    weir_settings skip_files;    /* In `value`: files that count as read, if they would stop the job. */
    weir_settings new_files;     /* Likewise, but these are read from their start. */
    bool any_order;              /* The workers share the files of an input. */
    uint64_t roll_size;          /* A directory's output waits until it has this many bytes, */
    weir_duration roll_interval; /* or is this old. With neither, it shows at every checkpoint. */
    bool accept_lost_output;     /* Go on although output that a checkpoint staged is gone. */
    bool accept_format_change;   /* Go on although the options read an input in another way than before. */
    weir_settings settings;      /* From -D. */
} weir_io_options;

typedef struct weir_endpoint {
    const char *location; /* A path, "-" or a URI. */
    const char *name;     /* As the job calls it: "input", "output", "rejects" or a name of its own. */
    const weir_type *type;
    const weir_io_options *options;
    const char *input_location; /* For an output: the job's first input, whose format it takes unless it has its own. */
    const char *key_field;      /* For an output: the one field that its stream was last keyed by, or NULL. */
    /* For an output: what tells the job's own earlier files from those of others. */
    const char *job_name;
    const char *checkpoint_location; /* As its storage spells it, or NULL. */
    const char *lineage_to_clear;    /* With --fresh. */
    bool fresh;
    bool rewound; /* The user has accepted that output which cannot be taken back is repeated. */
} weir_endpoint;

/* Each fills in all but `uid`, `event_time` and `site`, and keeps its configuration in `arena`. They change nothing
 * outside. `endpoint` outlives the connector, and its `lineage_to_clear` is set only by the time of `open`. */
weir_status weir_bind_input(const weir_endpoint *endpoint, weir_arena *arena, weir_source *source, weir_error *err);
weir_status weir_bind_output(const weir_endpoint *endpoint, weir_arena *arena, weir_sink *sink, weir_error *err);

/* Refuses a place that the job writes (an output, the rejects, checkpoints) where `input` would read it back. */
weir_status weir_check_apart(const char *input, const char *written, weir_error *err);

#endif
