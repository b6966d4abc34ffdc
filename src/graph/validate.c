#include "graph/validate.h"

static const weir_edge *edge_into(const weir_node *node, uint32_t input) {
    const weir_edge *edge = node->ins;
    while (edge != NULL && edge->input != input) edge = edge->next_in;
    return edge;
}

static bool has_broadcast_input(const weir_node *node) {
    for (const weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in)
        if (edge->route == WEIR_ROUTE_BROADCAST) return true;
    return false;
}

static void check_input_types(weir_job *job, const weir_node *node) {
    for (const weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in) {
        const weir_function *function = node->functions[edge->input];
        const weir_type *taken = function != NULL ? function->in : node->type;
        if (!weir_same_stream_type(edge->type, taken))
            weir_job_fail(job, node->options.site,
                          "'%s' takes a %s, but its stream is of %s; change its type, or put a weir_map before it",
                          function != NULL ? function->name : weir_node_name(node), taken->name, edge->type->name);
    }
}

static void check_output_type(weir_job *job, const weir_node *node, const weir_function *function) {
    if (!weir_same_stream_type(function->out, node->type))
        weir_job_fail(job, node->options.site,
                      "'%s' emits %s, but '%s' emits %s; an operator has one output type, and side outputs for others",
                      function->name, function->out->name, node->functions[0]->name, node->type->name);
}

static void check_second_input(weir_job *job, const weir_node *node) {
    const weir_edge *first = edge_into(node, 0), *second = edge_into(node, 1);
    if (second == NULL) return;
    weir_site site = node->options.site;
    check_output_type(job, node, node->functions[1]);
    if (first->route == WEIR_ROUTE_BROADCAST)
        weir_job_fail(job, site, "pass the broadcast stream to weir_connect second");
    else if (second->route != WEIR_ROUTE_BROADCAST && (first->key == NULL) != (second->key == NULL))
        weir_job_fail(
            job, site,
            "only one of the connected streams is keyed; key both, or pass the second through weir_broadcast");
    else if (first->key != NULL && second->key != NULL && !weir_key_types_match(first->key->type, second->key->type))
        weir_job_fail(job, site,
                      "the connected streams have keys of different types, %s and %s, which would never meet; key both "
                      "by one type",
                      weir_type_describe(first->key->type, &job->arena),
                      weir_type_describe(second->key->type, &job->arena));
}

static void check_timer_function(weir_job *job, const weir_node *node, const weir_function *function) {
    if (function == NULL || !weir_job_check_shape(job, function, WEIR_SHAPE_TIMER, node->options.site)) return;
    check_output_type(job, node, function);
    if (node->key == NULL)
        weir_job_fail(job, node->options.site,
                      "'%s' has timers, which belong to a key; put weir_key_by straight before it",
                      weir_node_name(node));
}

static void check_state(weir_job *job, const weir_node *node, uint32_t index) {
    const weir_state *state = node->options.state[index];
    weir_site site = node->options.site;
    bool keyed = state->kind < WEIR_STATE_SPLIT_LIST;
    if (state->name == NULL || state->name[0] == '\0' || state->name[0] == '@') {
        weir_job_fail(job, state->site, "a state needs a name, and one that does not start with '@'");
        return;
    }
    if (keyed && node->key == NULL)
        weir_job_fail(
            job, site,
            "'%s' is keyed state, but '%s' has no key; put weir_key_by straight before it, or use operator state",
            state->name, weir_node_name(node));
    if (state->kind == WEIR_STATE_BROADCAST && !has_broadcast_input(node))
        weir_job_fail(job, site, "'%s' is broadcast state, but no stream reaches '%s' through weir_broadcast",
                      state->name, weir_node_name(node));
    if (state->ttl < 0) weir_job_fail(job, state->site, "the TTL of '%s' is negative", state->name);
    if (state->ttl != 0 && !keyed)
        weir_job_fail(job, state->site, "'%s' is operator state, which cannot have a TTL", state->name);
    if (state->kind == WEIR_STATE_REDUCING) weir_job_check_shape(job, state->combine, WEIR_SHAPE_REDUCE, state->site);
    if (state->kind == WEIR_STATE_AGGREGATING &&
        weir_job_check_shape(job, state->combine, WEIR_SHAPE_FOLD, state->site))
        weir_job_check_shape(job, state->result, WEIR_SHAPE_MAP, state->site);
    for (uint32_t i = 0; i < index; i++) {
        const weir_state *other = node->options.state[i];
        if (other == state) weir_job_fail(job, site, "state '%s' is listed twice", state->name);
        if (other->name != NULL && strcmp(other->name, state->name) == 0)
            weir_job_fail(job, site, "two states are called '%s', declared at lines %d and %d; rename one", state->name,
                          other->site.line, state->site.line);
    }
}

static void check_migration(weir_job *job, const weir_node *node) {
    const weir_state *retired = NULL;
    for (uint32_t i = 0; i < weir_node_state_count(node); i++) {
        const weir_state *state = node->options.state[i];
        if (!state->retired) continue;
        if (retired != NULL && weir_state_is_keyed(retired->kind) != weir_state_is_keyed(state->kind))
            weir_job_fail(job, node->options.site,
                          "only one of the retired states '%s' and '%s' is keyed; migrate them in two upgrades",
                          retired->name, state->name);
        retired = state;
    }
    if (retired != NULL && node->options.migrate == NULL)
        weir_job_fail(
            job, node->options.site,
            "state '%s' is retired, but '%s' has no .migrate to read it; to drop it, remove it and run with -n",
            retired->name, weir_node_name(node));
    if (retired == NULL && node->options.migrate != NULL)
        weir_job_fail(job, node->options.site,
                      "'%s' has .migrate, which would never run; mark the states that it reads .retired = true",
                      weir_node_name(node));
}

static void check_uid(weir_job *job, const weir_node *node) {
    const char *uid = node->options.uid;
    if (uid == NULL || uid[0] == '\0') {
        if (uid != NULL || node->options.state[0] != NULL || weir_node_has_keyed_state(node))
            weir_job_fail(job, node->options.site,
                          "'%s' keeps state, so it needs a uid, by which snapshots find that state after the job is "
                          "edited; add .uid = \"some-name\"",
                          weir_node_name(node));
        return;
    }
    for (uint32_t i = 0; i < node->index; i++) {
        const weir_node *other = job->nodes[i];
        if (other->options.uid == NULL || strcmp(other->options.uid, uid) != 0) continue;
        if (node->endpoint != NULL)
            weir_job_fail(job, node->options.site, "line %d has an %s too; give each a .name of its own",
                          other->options.site.line, uid);
        else
            weir_job_fail(job, node->options.site, "uid '%s' is also used at line %d; give each a .uid of its own", uid,
                          other->options.site.line);
    }
}

static void find_timestamps(weir_job *job, weir_node *source) {
    const weir_event_time *event_time = &source->source.event_time;
    weir_site site = source->options.site;
    if (event_time->disorder < 0 || event_time->idle_after < 0 || event_time->ahead < 0)
        weir_job_fail(job, site, "a duration in .event_time is negative");
    if (event_time->field == NULL) {
        if (event_time->disorder != 0 || event_time->idle_after != 0 || event_time->hold_until_end)
            weir_job_fail(job, site, ".event_time needs the .field that holds the timestamps");
        return;
    }
    weir_field_path *path = weir_job_alloc(job, sizeof *path);
    source->timestamp = path;
    if (path != NULL && weir_field_path_find(job, source->type, event_time->field, site, path) &&
        path->type->kind != WEIR_KIND_TIME && path->type->kind != WEIR_KIND_INT64) {
        weir_job_fail(job, site, "event time needs a field of type time or int64, and '%s' is a %s", event_time->field,
                      path->type->name);
    }
}

static void check_event_time(weir_job *job, const weir_node *node) {
    if (!weir_node_uses_event_time(node)) return;
    for (uint32_t i = 0; i < job->source_count; i++) {
        const weir_node *source = job->sources[i];
        if ((node->record_sources >> i & 1) != 0 && source->source.event_time.field == NULL)
            weir_job_fail(job, node->options.site,
                          "'%s' uses event time, but '%s' at line %d has no timestamps; add .event_time = {.field = "
                          "\"...\"} there",
                          weir_node_name(node), weir_node_name(source), source->options.site.line);
    }
}

static void check_late_output(weir_job *job, const weir_node *node, uint32_t input, const weir_tag *late) {
    if (late == NULL) return;
    bool taken = false;
    for (const weir_edge *edge = node->outs; edge != NULL; edge = edge->next_out) taken |= edge->from.tag == late;
    if (node->key == NULL)
        weir_job_fail(job, node->options.site,
                      "only a keyed operator tells late records apart; put weir_key_by straight before it");
    if (!taken)
        weir_job_fail(job, node->options.site,
                      "late records go to '%s', which leads nowhere; take it with weir_side_output", late->name);
    for (const weir_edge *edge = node->ins; edge != NULL; edge = edge->next_in)
        if (edge->input == input && !weir_same_stream_type(edge->type, late->type))
            weir_job_fail(job, node->options.site, "late records are of %s, but side output '%s' is of %s",
                          edge->type->name, late->name, late->type->name);
}

void weir_job_validate(weir_job *job) {
    if (job->source_count == 0)
        weir_job_fail(job, job->definition->site,
                      "the job has no input; start it with weir_input, weir_generate or weir_from");
    for (uint32_t i = 0; i < job->node_count; i++) {
        const weir_node *node = job->nodes[i];
        if (node->kind == WEIR_NODE_SOURCE) find_timestamps(job, job->nodes[i]);
        check_input_types(job, node);
        check_second_input(job, node);
        check_timer_function(job, node, node->options.on_event_time);
        check_timer_function(job, node, node->options.on_processing_time);
        for (uint32_t state = 0; state < weir_node_state_count(node); state++) check_state(job, node, state);
        check_migration(job, node);
        check_uid(job, node);
        check_event_time(job, node);
        check_late_output(job, node, 0, node->options.late);
        check_late_output(job, node, 1, node->options.late_second);
    }
    for (const weir_stream *stream = job->streams; stream != NULL; stream = stream->next)
        if (!stream->used)
            weir_job_fail(job, stream->site,
                          "this stream of %s goes nowhere; pass it to weir_output, or to weir_discard if that is meant",
                          stream->type->name);
}
