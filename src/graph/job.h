/* job.h: the graph that a job declares. All of it lives in the job's arena. */
#ifndef WEIR_GRAPH_JOB_H
#define WEIR_GRAPH_JOB_H

#include <weir/connector.h>

#include "base/arena.h"
#include "graph/key.h"
#include "snapshot/manifest.h"

enum { WEIR_NODES_MAX = 256, WEIR_SOURCES_MAX = 64 };

typedef enum weir_node_kind { WEIR_NODE_SOURCE, WEIR_NODE_OPERATOR, WEIR_NODE_SINK, WEIR_NODE_DISCARD } weir_node_kind;

typedef enum weir_route {
    WEIR_ROUTE_FORWARD, /* To the same worker. */
    WEIR_ROUTE_HASH,
    WEIR_ROUTE_BROADCAST,
    WEIR_ROUTE_REBALANCE,
    WEIR_ROUTE_GATHER, /* To worker 0. */
} weir_route;

typedef struct weir_node weir_node;

/* The main output of a node, or a side output. */
typedef struct weir_outlet {
    weir_node *node;
    const weir_tag *tag;
} weir_outlet;

struct weir_stream {
    weir_job *job;
    const weir_type *type;
    const weir_outlet *outlets; /* Several after a union. */
    size_t outlet_count;
    weir_route route;
    const weir_key_selector *key;
    weir_site site;
    bool used;
    weir_stream *next; /* In the job's list. */
};

typedef struct weir_edge {
    weir_outlet from;
    weir_node *to;
    uint32_t input; /* 1 for the second stream of a weir_connect. */
    const weir_type *type;
    weir_route route;
    const weir_key_selector *key;
    int exchange; /* Its number in the plan, or -1 if its ends are fused. */
    struct weir_edge *next_out;
    struct weir_edge *next_in;
} weir_edge;

/* Records with timestamps in this range may be combined, while the watermark is below `closes_at`. */
typedef struct weir_combinable {
    weir_time earliest;
    weir_time latest;
    weir_time closes_at;
} weir_combinable;

/* How records for a keyed operator may be folded together before the exchange. The results go to its second function.
 */
typedef struct weir_combiner {
    const void *context;
    const weir_type *type;
    weir_combinable (*range_of)(const void *context, weir_time timestamp);
    void (*add)(const void *context, weir_context *ctx, const void *record, void *contents, bool first);
} weir_combiner;

struct weir_node {
    weir_node_kind kind;
    uint32_t index;        /* Edges lead from lower to higher. */
    const weir_type *type; /* What it emits or, as a sink, takes. */
    weir_edge *ins;
    weir_edge *outs;

    /* Uid, states, hooks, instance data and site, for every kind of node. */
    weir_operator_options options;
    const weir_function *functions[2]; /* Of an operator, by input. */
    const weir_key_selector *key;      /* Of a keyed operator. */
    const weir_combiner *combiner;
    bool tidies_after_failure;   /* A timer that was rejected and undone is called again, with no collector. */
    bool fires_at_end;           /* Its processing-time timers may fire early, if no later run can go on. */
    const weir_state *waiting;   /* Holds records that have yet to give a result, although no timer is set. */
    const char *late_options[2]; /* By input: its own names for `.late` and `.late_second`, or NULL. */
    weir_source source;
    const weir_field_path *timestamp; /* Of a source with event time. */
    weir_sink sink;
    const char *endpoint; /* The name of an input or output, which a driver binds before the job is planned. */

    uint64_t sources;        /* A bit for each source upstream, by its number among the sources. */
    uint64_t record_sources; /* Those that reach it other than by a broadcast. */
    uint32_t stage;          /* From the plan, as is the next. */
    weir_operator_info info;
};

struct weir_job {
    weir_arena arena;
    const weir_job_definition *definition;
    weir_node *nodes[WEIR_NODES_MAX];
    uint32_t node_count;
    weir_node *sources[WEIR_SOURCES_MAX];
    uint32_t source_count;
    weir_node *rejects;
    bool on_cluster;    /* Its stages must then be the same at any parallelism. */
    bool uses_calendar; /* In event time, so the zone of its inputs' times matters. */
    weir_stream *streams;
    struct weir_argument *arguments;
    struct weir_argument *parameters; /* The names that the job asked for. */
    weir_error error;                 /* The first mistake. */
};

/* Runs the job's declaration, and checks the graph. `arguments` ends with NULL, or is NULL. */
weir_status weir_job_new(const weir_job_definition *definition, char *const *arguments, weir_job **out,
                         weir_error *err);
void weir_job_free(weir_job *job); /* Accepts NULL. */

/* A bit for each source that reaches some operator only by a broadcast. */
uint64_t weir_job_broadcast_sources(const weir_job *job);

/* For drivers. Each keeps the node's uid, site and event time. */
void weir_node_bind_source(weir_node *node, const weir_source *source);
void weir_node_bind_sink(weir_node *node, const weir_sink *sink);
/* Adds the output "rejects", of weir_rejected records. NULL, with `job->error` set, if it cannot. */
weir_node *weir_job_add_rejects(weir_job *job);

/* For code that declares nodes. After a mistake, calls give NULL streams, and accept them. */
weir_arena *weir_job_arena(weir_job *job);
void weir_job_fail(weir_job *job, weir_site site, const char *format, ...) WEIR_PRINTF(3, 4);
/* Zeroed memory from the arena; NULL fails the job. */
void *weir_job_alloc(weir_job *job, size_t size);
/* False, and the job fails, unless `function` is there and has that shape. */
bool weir_job_check_shape(weir_job *job, const weir_function *function, weir_shape shape, weir_site site);

/* Likewise, and it has to take `type`. */
bool weir_job_check_function(weir_job *job, const weir_function *function, weir_shape shape, const weir_type *type,
                             weir_site site);

/* Its uid, or else its function's name: for messages. */
const char *weir_node_name(const weir_node *node);
uint32_t weir_node_state_count(const weir_node *node);
bool weir_node_has_keyed_state(const weir_node *node); /* Timers count. */
bool weir_node_uses_event_time(const weir_node *node);
bool weir_same_stream_type(const weir_type *a, const weir_type *b);

#endif
