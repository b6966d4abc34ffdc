#include "runtime/binding.h"

#include "base/error.h"

static bool is_endpoint(const weir_job *job, const weir_node *node, weir_node_kind kind) {
    return node->endpoint != NULL && node->kind == kind && node != job->rejects;
}

static weir_status fail_listing_names(const weir_job *job, weir_node_kind kind, const char *option, const char *given,
                                      weir_error *err) {
    weir_fail(err, WEIR_USAGE, "--%s %s: the job has", option, given);
    size_t count = 0;
    for (uint32_t i = 0; i < job->node_count; i++)
        if (is_endpoint(job, job->nodes[i], kind))
            weir_fail(err, WEIR_USAGE, "%s%s '%s'", err->message, count++ > 0 ? "," : "", job->nodes[i]->endpoint);
    if (count == 0) return weir_fail(err, WEIR_USAGE, "%s no weir_%s; leave the option out", err->message, option);
    return weir_fail(err, WEIR_USAGE, "%s; say which with --%s NAME=PLACE", err->message, option);
}

/* The only one of its kind, or the one that has no name of its own. */
static const weir_node *default_endpoint(const weir_job *job, weir_node_kind kind, const char *option) {
    const weir_node *only = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < job->node_count; i++) {
        if (!is_endpoint(job, job->nodes[i], kind)) continue;
        if (strcmp(job->nodes[i]->endpoint, option) == 0) return job->nodes[i];
        only = job->nodes[i];
        count++;
    }
    return count == 1 ? only : NULL;
}

static const weir_node *named_endpoint(const weir_job *job, weir_node_kind kind, const char **location) {
    for (uint32_t i = 0; i < job->node_count; i++) {
        const weir_node *node = job->nodes[i];
        size_t size = is_endpoint(job, node, kind) ? strlen(node->endpoint) : 0;
        if (size == 0 || strncmp(*location, node->endpoint, size) != 0 || (*location)[size] != '=') continue;
        *location += size + 1;
        return node;
    }
    return NULL;
}

static weir_status assign(const weir_bound_job *bound, weir_node_kind kind, const char *option, weir_settings given,
                          weir_error *err) {
    const weir_job *job = bound->job;
    const weir_node *unnamed = default_endpoint(job, kind, option);
    for (size_t i = 0; i < given.count; i++) {
        const char *location = given.items[i].value;
        const weir_node *node = named_endpoint(job, kind, &location);
        if (node == NULL) node = unnamed;
        if (node == NULL) return fail_listing_names(job, kind, option, location, err);
        if (bound->endpoints[node->index].location != NULL)
            return weir_fail(err, WEIR_USAGE, "--%s %s: '%s' has a place already; give each %s once%s", option,
                             given.items[i].value, node->endpoint, option,
                             kind == WEIR_NODE_SOURCE ? ", as a directory or a quoted pattern if it is several files"
                                                      : "");
        bound->endpoints[node->index].location = location;
    }
    for (uint32_t i = 0; i < job->node_count; i++) {
        const weir_node *node = job->nodes[i];
        if (!is_endpoint(job, node, kind) || bound->endpoints[i].location != NULL) continue;
        if (node != unnamed)
            return weir_fail(err, WEIR_USAGE, "the job's %s '%s' has no place; add --%s %s=PLACE", option,
                             node->endpoint, option, node->endpoint);
        bound->endpoints[i].location = "-";
    }
    return WEIR_OK;
}

static weir_status check_pair(const weir_node *a, const char *a_place, const weir_node *b, const char *b_place,
                              weir_error *err) {
    if (a->kind != b->kind) return a->kind == WEIR_NODE_SOURCE ? weir_check_apart(a_place, b_place, err) : WEIR_OK;
    if (a->index >= b->index || strcmp(a_place, b_place) != 0 ||
        (a->kind == WEIR_NODE_SOURCE && strcmp(a_place, "-") != 0))
        return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "'%s' and '%s' cannot share '%s'; give each a place of its own", a->endpoint,
                     b->endpoint, a_place);
}

static weir_status check_places(const weir_bound_job *bound, const char *checkpoint_dir, weir_error *err) {
    const weir_job *job = bound->job;
    weir_status status = WEIR_OK;
    for (uint32_t a = 0; status == WEIR_OK && a < job->node_count; a++) {
        const char *place = bound->endpoints[a].location;
        if (place == NULL) continue;
        if (job->nodes[a]->kind == WEIR_NODE_SOURCE && checkpoint_dir != NULL)
            status = weir_check_apart(place, checkpoint_dir, err);
        for (uint32_t b = 0; status == WEIR_OK && b < job->node_count; b++)
            if (bound->endpoints[b].location != NULL)
                status = check_pair(job->nodes[a], place, job->nodes[b], bound->endpoints[b].location, err);
    }
    return status;
}

static bool is_below_key(const weir_job *job, const weir_node *sink) {
    bool keyed[WEIR_NODES_MAX] = {false};
    for (uint32_t i = 0; i <= sink->index; i++)
        for (const weir_edge *edge = job->nodes[i]->ins; edge != NULL; edge = edge->next_in)
            keyed[i] |= edge->key != NULL || keyed[edge->from.node->index];
    return keyed[sink->index];
}

static const char *last_key_field(const weir_node *node) {
    const weir_edge *edge = node->ins;
    while (edge != NULL && edge->key == NULL) edge = edge->from.node->ins;
    return edge != NULL && edge->key->options.fields[1] == NULL ? edge->key->options.fields[0] : NULL;
}

static weir_status bind_node(weir_job *job, weir_node *node, const weir_endpoint *endpoint, weir_error *err) {
    weir_source source = {0};
    weir_sink sink = {0};
    if (node->kind == WEIR_NODE_SOURCE) {
        weir_status status = weir_bind_input(endpoint, &job->arena, &source, err);
        weir_node_bind_source(node, &source);
        return status;
    }
    weir_status status = weir_bind_output(endpoint, &job->arena, &sink, err);
    /* With no key, the order that users rely on is the input's, which takes one writer. */
    sink.single |= !is_below_key(job, node);
    weir_node_bind_sink(node, &sink);
    return status;
}

static weir_status bind_all(const weir_bound_job *bound, const weir_run_options *options, weir_error *err) {
    weir_job *job = bound->job;
    weir_io_options *io = weir_arena_copy(&job->arena, &options->io, sizeof *io);
    if (io == NULL) return weir_out_of_memory(err);
    io->format.zone_is_required = job->uses_calendar;
    const char *first_input = NULL;
    for (uint32_t i = 0; first_input == NULL && i < job->source_count; i++)
        first_input = bound->endpoints[job->sources[i]->index].location;
    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < job->node_count; i++) {
        weir_endpoint *endpoint = &bound->endpoints[i];
        if (endpoint->location == NULL) continue;
        endpoint->name = job->nodes[i]->endpoint;
        if (options->detached && strcmp(endpoint->location, "-") == 0)
            return weir_fail(err, WEIR_USAGE,
                             "a detached job has no standard input or output; give '%s' a place with --%s",
                             endpoint->name, job->nodes[i]->kind == WEIR_NODE_SOURCE ? "input" : "output");
        endpoint->type = job->nodes[i]->type;
        endpoint->options = io;
        endpoint->input_location = first_input;
        endpoint->key_field = last_key_field(job->nodes[i]);
        endpoint->job_name = job->definition->name;
        endpoint->fresh = options->fresh;
        status = bind_node(job, job->nodes[i], endpoint, err);
    }
    return status;
}

weir_status weir_bind_job(const weir_run_options *options, weir_bound_job *bound, weir_error *err) {
    *bound = (weir_bound_job){0};
    weir_status status = weir_job_new(options->job, options->arguments, &bound->job, err);
    if (status != WEIR_OK) return status;
    weir_job *job = bound->job;
    job->on_cluster = options->io.on_cluster;
    if (options->rejects != NULL) weir_job_add_rejects(job);
    bound->endpoints = weir_job_alloc(job, job->node_count * sizeof *bound->endpoints);
    if (job->error.status != WEIR_OK) return (*err = job->error).status;
    if (job->rejects != NULL) bound->endpoints[job->rejects->index].location = options->rejects;

    status = assign(bound, WEIR_NODE_SOURCE, "input", options->inputs, err);
    if (status == WEIR_OK) status = assign(bound, WEIR_NODE_SINK, "output", options->outputs, err);
    if (status == WEIR_OK) status = check_places(bound, options->checkpoint_dir, err);
    if (status == WEIR_OK) status = bind_all(bound, options, err);
    /* On a cluster, only the subtask that reads the rules can hold records back for them. */
    if (job->on_cluster && weir_job_broadcast_sources(job) != 0)
        for (uint32_t i = 0; i < job->source_count; i++) job->sources[i]->source.parallel = false;
    return status == WEIR_OK ? weir_plan_new(job, options->parallelism, options->io.format.columns, &bound->plan, err)
                             : status;
}

void weir_bind_history(const weir_bound_job *bound, const char *checkpoint_location, const char *replaced_lineage,
                       bool rewound) {
    for (uint32_t i = 0; i < bound->job->node_count; i++) {
        bound->endpoints[i].checkpoint_location = checkpoint_location;
        bound->endpoints[i].lineage_to_clear = replaced_lineage;
        bound->endpoints[i].rewound = rewound;
    }
}
