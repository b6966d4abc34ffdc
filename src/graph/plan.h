/* plan.h: a job cut into stages. A stage is the operators between two exchanges, which run as one on each worker.
 * Stage 0 starts at the sources; each later one starts at one node, and takes records only from lower stages. */
#ifndef WEIR_GRAPH_PLAN_H
#define WEIR_GRAPH_PLAN_H

#include "graph/job.h"

typedef struct weir_exchange {
    const weir_edge *edge;
    uint32_t from_stage;
} weir_exchange;

typedef struct weir_stage_plan {
    const weir_node *head;   /* NULL for stage 0. */
    uint32_t first_exchange; /* Those that lead into it are numbered together. */
    uint32_t exchange_count;
    int rejects_exchange; /* Where its failed records go, or -1 if they stop the job. */
    int timeline;         /* Whose watermark it follows, or -1 if there is none. */
    bool sends;           /* To a later stage. */
} weir_stage_plan;

typedef struct weir_plan {
    const weir_job *job;
    uint32_t parallelism;
    weir_stage_plan stages[WEIR_NODES_MAX];
    uint32_t stage_count;
    weir_exchange *exchanges;
    uint32_t exchange_count;
    /* Stages below the same sources with event time share a watermark. Each timeline is such a set of sources. */
    uint64_t timelines[WEIR_NODES_MAX];
    uint32_t timeline_count;
    bool has_event_timers;
} weir_plan;

/* Once the job's endpoints are bound. The plan lives in the job's arena. `columns` are those of --column. */
weir_status weir_plan_new(weir_job *job, uint32_t parallelism, weir_settings columns, const weir_plan **out,
                          weir_error *err);

/* Behind a gather, the sending workers have encoded the records, which come as weir_bytes. */
static inline bool weir_sink_takes_encoded(const weir_node *node) {
    return node->sink.encode != NULL && node->sink.writer == NULL && node->ins != NULL &&
           node->ins->route == WEIR_ROUTE_GATHER;
}

/* Whether snapshots hold anything of this node. */
bool weir_node_is_saved(const weir_node *node);
/* A manifest of the job's name and saved operators, with no data. */
weir_status weir_plan_declare(const weir_plan *plan, weir_manifest **out, weir_error *err);

enum { WEIR_ALL_STAGES = -1 };
/* Likewise, for the operators of one stage. */
weir_status weir_plan_declare_stage(const weir_plan *plan, int stage, weir_manifest **out, weir_error *err);

/* Those of `node->sources` that have event time. */
uint64_t weir_timed_sources(const weir_job *job, const weir_node *node);

#endif
