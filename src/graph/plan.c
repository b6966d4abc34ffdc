#include "graph/plan.h"

#include "base/error.h"

static bool is_fused(const weir_plan *plan, const weir_node *node) {
    if (node->kind == WEIR_NODE_SOURCE) return true;
    if (node == plan->job->rejects) return false;
    for (const weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in)
        if (edge->route != WEIR_ROUTE_FORWARD || edge->from.node->stage != node->ins->from.node->stage) return false;
    return true;
}

uint64_t weir_timed_sources(const weir_job *job, const weir_node *node) {
    uint64_t timed = 0;
    for (uint32_t i = 0; i < job->source_count; i++)
        if (job->sources[i]->source.event_time.field != NULL) timed |= node->sources & UINT64_C(1) << i;
    return timed;
}

static int timeline_of(weir_plan *plan, const weir_node *node) {
    uint64_t timed = weir_timed_sources(plan->job, node);
    if (timed == 0 || node->kind != WEIR_NODE_OPERATOR) return -1;
    uint32_t timeline = 0;
    while (timeline < plan->timeline_count && plan->timelines[timeline] != timed) timeline++;
    if (timeline == plan->timeline_count) plan->timelines[plan->timeline_count++] = timed;
    return (int)timeline;
}

static void add_exchange(weir_plan *plan, weir_edge *edge, uint32_t from_stage) {
    edge->exchange = (int)plan->exchange_count;
    plan->exchanges[plan->exchange_count++] = (weir_exchange){edge, from_stage};
    plan->stages[edge->to->stage].exchange_count++;
    plan->stages[from_stage].sends = true;
}

/* Every earlier stage may fail a record. */
static void gather_rejects(weir_plan *plan, weir_job *job, weir_node *rejects) {
    for (uint32_t stage = 0; stage < rejects->stage; stage++) {
        weir_edge *edge = weir_job_alloc(job, sizeof *edge);
        if (edge == NULL) return;
        *edge = (weir_edge){.to = rejects, .type = rejects->type, .route = WEIR_ROUTE_GATHER};
        add_exchange(plan, edge, stage);
        plan->stages[stage].rejects_exchange = edge->exchange;
    }
}

static void place(weir_plan *plan, weir_job *job, weir_node *node) {
    if (node->sink.single && (plan->parallelism > 1 || job->on_cluster))
        for (weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in) edge->route = WEIR_ROUTE_GATHER;
    if (is_fused(plan, node)) {
        node->stage = node->ins != NULL ? node->ins->from.node->stage : 0;
        return;
    }
    node->stage = plan->stage_count++;
    plan->stages[node->stage] = (weir_stage_plan){.head = node,
                                                  .first_exchange = plan->exchange_count,
                                                  .rejects_exchange = -1,
                                                  .timeline = timeline_of(plan, node)};
    for (weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in)
        add_exchange(plan, edge, edge->from.node->stage);
    if (node == job->rejects) gather_rejects(plan, job, node);
}

/* The columns of the inputs behind `node`, by field: "orders.id=X" counts as "id=X" if the input "orders" is one of
 * them. */
static weir_settings columns_behind(weir_job *job, const weir_node *node, weir_settings columns) {
    weir_setting *items = weir_job_alloc(job, (columns.count + 1) * sizeof *items);
    size_t count = 0;
    for (size_t i = 0; items != NULL && i < columns.count; i++) {
        weir_setting column = columns.items[i];
        bool applies = true;
        for (uint32_t source = 0; source < job->source_count; source++) {
            const char *input = job->sources[source]->endpoint;
            size_t size = input != NULL ? strlen(input) : 0;
            if (input == NULL || strncmp(column.name, input, size) != 0 || column.name[size] != '.') continue;
            column.name += size + 1;
            applies = (node->record_sources >> source & 1) != 0;
            break;
        }
        if (applies) items[count++] = column;
    }
    return (weir_settings){items, count};
}

static const char *describe_key(weir_job *job, const weir_node *node, weir_settings columns) {
    weir_buf text = {0};
    for (uint32_t input = 0; input < 2; input++) {
        const weir_edge *first = NULL;
        bool from_input = true;
        for (const weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in) {
            if (edge->input != input || edge->key == NULL) continue;
            first = edge;
            const weir_node *from = edge->from.node;
            while (from->kind == WEIR_NODE_OPERATOR && from->functions[0]->shape == WEIR_SHAPE_FILTER)
                from = from->ins->from.node;
            from_input &= from->kind == WEIR_NODE_SOURCE;
        }
        if (first == NULL) continue;
        if (input > 0) weir_buf_printf(&text, " = ");
        weir_key_describe(first->key, columns_behind(job, first->from.node, columns), from_input, &text);
    }
    const char *kept = text.failed ? NULL : weir_arena_text(&job->arena, weir_bytes_string(weir_buf_bytes(&text)));
    if (kept == NULL) weir_out_of_memory(&job->error);
    weir_buf_destroy(&text);
    return kept;
}

static void describe(weir_job *job, weir_node *node, weir_settings columns) {
    uint32_t count = weir_node_state_count(node);
    weir_state_info *states = weir_job_alloc(job, (count + 1) * sizeof *states);
    if (states == NULL) return;
    for (uint32_t i = 0; i < count; i++) {
        const weir_state *state = node->options.state[i];
        states[i] = (weir_state_info){.name = state->name,
                                      .formerly = state->formerly,
                                      .kind = state->kind,
                                      .type = state->type,
                                      .key_type = state->key_type,
                                      .ttl = state->ttl,
                                      .ttl_clock = state->ttl_clock,
                                      .retired = state->retired};
    }
    node->info = (weir_operator_info){
        .uid = weir_node_name(node),
        .formerly = node->options.formerly,
        .identity = node->kind == WEIR_NODE_SOURCE ? node->source.identity : node->sink.identity,
        .is_sink = node->kind == WEIR_NODE_SINK,
        .event_timers = node->options.on_event_time != NULL,
        .processing_timers = node->options.on_processing_time != NULL,
        .states = states,
        .state_count = count,
        .watermark = WEIR_TIME_MIN,
    };
    if (node->key == NULL) return;
    node->info.key = describe_key(job, node, columns);
    node->info.key_type = node->key->type;
    for (const weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in)
        if (edge->key != NULL && edge->key->options.same_keys_as != NULL)
            node->info.same_keys_as = edge->key->options.same_keys_as;
}

/* Once event time has ended, whatever came of a processing-time timer would be late. */
static void spare_event_time(weir_job *job) {
    bool feeds_event_time[WEIR_NODES_MAX] = {0};
    for (uint32_t i = job->node_count; i-- > 0;) {
        for (const weir_edge *edge = job->nodes[i]->outs; edge != NULL; edge = edge->next_out)
            feeds_event_time[i] |= feeds_event_time[edge->to->index] || weir_node_uses_event_time(edge->to);
        job->nodes[i]->fires_at_end &= !feeds_event_time[i];
    }
}

weir_status weir_plan_new(weir_job *job, uint32_t parallelism, weir_settings columns, const weir_plan **out,
                          weir_error *err) {
    size_t edge_count = job->node_count; /* For the rejects. */
    for (uint32_t i = 0; i < job->node_count; i++)
        for (const weir_edge *edge = job->nodes[i]->ins; edge != NULL; edge = edge->next_in) edge_count++;
    weir_plan *plan = weir_job_alloc(job, sizeof *plan);
    weir_exchange *exchanges = weir_job_alloc(job, edge_count * sizeof *exchanges);
    if (plan == NULL || exchanges == NULL) return weir_out_of_memory(err);
    plan->job = job;
    plan->parallelism = parallelism;
    plan->exchanges = exchanges;
    plan->stages[plan->stage_count++] = (weir_stage_plan){.rejects_exchange = -1, .timeline = -1};
    for (uint32_t i = 0; i < job->node_count; i++) {
        place(plan, job, job->nodes[i]);
        describe(job, job->nodes[i], columns);
        plan->has_event_timers |= job->nodes[i]->info.event_timers;
    }
    spare_event_time(job);
    *out = plan;
    if (job->error.status != WEIR_OK) *err = job->error;
    return job->error.status;
}

bool weir_node_is_saved(const weir_node *node) {
    /* A sink with no state is listed all the same, so that a rewind can tell what will be repeated. */
    if (node->kind == WEIR_NODE_SINK && node->options.uid != NULL) return true;
    return node->kind == WEIR_NODE_SOURCE || node->options.state[0] != NULL || weir_node_has_keyed_state(node);
}

weir_status weir_plan_declare(const weir_plan *plan, weir_manifest **out, weir_error *err) {
    return weir_plan_declare_stage(plan, WEIR_ALL_STAGES, out, err);
}

weir_status weir_plan_declare_stage(const weir_plan *plan, int stage, weir_manifest **out, weir_error *err) {
    weir_status status = weir_manifest_new(out, err);
    if (status != WEIR_OK) return status;
    weir_manifest *manifest = *out;
    manifest->job_name = weir_arena_text(&manifest->arena, weir_text(plan->job->definition->name));
    manifest->parallelism = plan->parallelism;
    bool whole = manifest->job_name != NULL;
    for (uint32_t i = 0; whole && i < plan->job->node_count; i++)
        if (weir_node_is_saved(plan->job->nodes[i]) &&
            (stage == WEIR_ALL_STAGES || plan->job->nodes[i]->stage == (uint32_t)stage))
            whole = weir_manifest_add(manifest, &plan->job->nodes[i]->info) != NULL;
    if (whole) return WEIR_OK;
    weir_manifest_free(manifest);
    *out = NULL;
    return weir_out_of_memory(err);
}
