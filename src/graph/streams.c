/* The calls that declare a graph: they make nodes, streams and edges. */
#include "graph/job.h"

static weir_node *add_node(weir_job *job, weir_node_kind kind, const weir_type *type, weir_site site) {
    if (job->node_count == WEIR_NODES_MAX)
        weir_job_fail(job, site, "a job can have %d operators at most", WEIR_NODES_MAX);
    weir_node *node = job->error.status == WEIR_OK ? weir_job_alloc(job, sizeof *node) : NULL;
    if (node == NULL) return NULL;
    node->kind = kind;
    node->index = job->node_count;
    node->type = type;
    node->options.site = site;
    job->nodes[job->node_count++] = node;
    return node;
}

static weir_stream *add_stream(weir_job *job, weir_stream contents) {
    weir_stream *stream = job->error.status == WEIR_OK ? weir_job_alloc(job, sizeof *stream) : NULL;
    if (stream == NULL) return NULL;
    *stream = contents;
    stream->job = job;
    stream->used = false;
    stream->next = job->streams;
    job->streams = stream;
    return stream;
}

static weir_stream *stream_from(weir_job *job, weir_node *node, const weir_tag *tag, weir_site site) {
    weir_outlet *outlet = weir_job_alloc(job, sizeof *outlet);
    if (outlet == NULL) return NULL;
    *outlet = (weir_outlet){node, tag};
    const weir_type *type = tag != NULL ? tag->type : node->type;
    return add_stream(job, (weir_stream){.type = type, .outlets = outlet, .outlet_count = 1, .site = site});
}

static void connect_stream(weir_stream *stream, weir_node *to, uint32_t input) {
    stream->used = true;
    for (size_t i = 0; i < stream->outlet_count; i++) {
        weir_edge *edge = weir_job_alloc(stream->job, sizeof *edge);
        if (edge == NULL) return;
        weir_node *from = stream->outlets[i].node;
        *edge = (weir_edge){stream->outlets[i], to, input, stream->type, stream->route, stream->key, -1, NULL, to->ins};
        to->ins = edge;
        to->sources |= from->sources;
        if (stream->route != WEIR_ROUTE_BROADCAST) to->record_sources |= from->record_sources;
        weir_edge **last = &from->outs;
        while (*last != NULL) last = &(*last)->next_out;
        *last = edge;
    }
}

static weir_stream *rerouted(weir_stream *stream, weir_route route, const weir_key_selector *key, weir_site site) {
    weir_stream contents = *stream;
    contents.route = route;
    contents.key = key;
    contents.site = site;
    stream->used = true;
    return add_stream(stream->job, contents);
}

/* "input", or "input:orders". */
static void name_endpoint(weir_job *job, weir_node *node, const char *role, const char *name) {
    node->endpoint = name != NULL ? name : role;
    node->options.uid = name != NULL ? weir_arena_printf(&job->arena, "%s:%s", role, name) : role;
    if (node->options.uid == NULL) weir_job_fail(job, node->options.site, "out of memory");
}

/* Sources */

uint64_t weir_job_broadcast_sources(const weir_job *job) {
    uint64_t sources = 0;
    for (uint32_t i = 0; i < job->node_count; i++) sources |= job->nodes[i]->sources & ~job->nodes[i]->record_sources;
    return sources;
}

void weir_node_bind_source(weir_node *node, const weir_source *source) {
    weir_event_time event_time = node->source.event_time;
    node->source = *source;
    node->source.event_time = event_time;
    node->options.open = source->open;
    node->options.close = source->close;
    node->options.instance = source->instance;
    node->options.config = source->config;
    memcpy(node->options.state, source->state, sizeof source->state);
}

static weir_node *add_source(weir_job *job, const weir_type *type, weir_event_time event_time, weir_site site) {
    if (job->source_count == WEIR_SOURCES_MAX)
        weir_job_fail(job, site, "a job can have %d sources at most", WEIR_SOURCES_MAX);
    weir_node *node = add_node(job, WEIR_NODE_SOURCE, type, site);
    if (node == NULL) return NULL;
    node->source.event_time = event_time;
    node->sources = node->record_sources = UINT64_C(1) << job->source_count;
    job->sources[job->source_count++] = node;
    return node;
}

weir_stream *weir_job_input(weir_job *job, const weir_type *type, const weir_input_options *options) {
    weir_node *node = add_source(job, type, options->event_time, options->site);
    if (node == NULL) return NULL;
    name_endpoint(job, node, "input", options->name);
    return stream_from(job, node, NULL, options->site);
}

weir_stream *weir_job_source(weir_job *job, const weir_source *source) {
    bool chunked = source->type != NULL && source->cut != NULL && source->decode != NULL;
    if (source->reader != NULL ? source->reader->shape != WEIR_SHAPE_READER : !chunked) {
        weir_job_fail(job, source->site, "a source needs a WEIR_READER, or else a type, `cut` and `decode`");
        return NULL;
    }
    weir_node *node =
        add_source(job, source->reader != NULL ? source->reader->out : source->type, source->event_time, source->site);
    if (node == NULL) return NULL;
    weir_node_bind_source(node, source);
    node->options.uid = source->uid == NULL && source->state[0] == NULL ? "source" : source->uid;
    node->options.formerly = source->formerly;
    return stream_from(job, node, NULL, source->site);
}

/* Sinks */

void weir_node_bind_sink(weir_node *node, const weir_sink *sink) {
    node->sink = *sink;
    node->options.open = sink->open;
    node->options.close = sink->close;
    node->options.instance = sink->instance;
    node->options.config = sink->config;
    memcpy(node->options.state, sink->state, sizeof sink->state);
}

static weir_node *end_stream(weir_stream *stream, weir_node_kind kind, weir_site site) {
    weir_node *node = stream != NULL ? add_node(stream->job, kind, stream->type, site) : NULL;
    if (node != NULL) connect_stream(stream, node, 0);
    return node;
}

void weir_stream_output(weir_stream *stream, const weir_output_options *options) {
    weir_node *node = end_stream(stream, WEIR_NODE_SINK, options->site);
    if (node != NULL) name_endpoint(stream->job, node, "output", options->name);
}

void weir_stream_discard(weir_stream *stream, weir_site site) {
    end_stream(stream, WEIR_NODE_DISCARD, site);
}

void weir_stream_sink(weir_stream *stream, const weir_sink *sink) {
    weir_node *node = end_stream(stream, WEIR_NODE_SINK, sink->site);
    if (node == NULL) return;
    bool encoding = sink->type != NULL && sink->encode != NULL && sink->write != NULL;
    if (sink->writer != NULL ? sink->writer->shape != WEIR_SHAPE_WRITER : !encoding) {
        weir_job_fail(stream->job, sink->site, "a sink needs a WEIR_WRITER, or else a type, `encode` and `write`");
        return;
    }
    weir_node_bind_sink(node, sink);
    node->type = sink->writer != NULL ? sink->writer->in : sink->type;
    node->options.uid = sink->uid;
    node->options.formerly = sink->formerly;
}

weir_node *weir_job_add_rejects(weir_job *job) {
    job->rejects = add_node(job, WEIR_NODE_SINK, WEIR_TYPE(weir_rejected), job->definition->site);
    if (job->rejects != NULL) name_endpoint(job, job->rejects, "rejects", NULL);
    return job->rejects;
}

/* Operators */

static const char *macro_of(weir_shape shape) {
    static const char *const macros[] = {
        [WEIR_SHAPE_PROCESS] = "WEIR_PROCESS",  [WEIR_SHAPE_MAP] = "WEIR_MAP",
        [WEIR_SHAPE_FILTER] = "WEIR_FILTER",    [WEIR_SHAPE_TIMER] = "WEIR_ON_TIMER",
        [WEIR_SHAPE_KEY] = "WEIR_KEY",          [WEIR_SHAPE_REDUCE] = "WEIR_REDUCE",
        [WEIR_SHAPE_FOLD] = "WEIR_FOLD",        [WEIR_SHAPE_READER] = "WEIR_READER",
        [WEIR_SHAPE_WRITER] = "WEIR_WRITER",    [WEIR_SHAPE_GENERATOR] = "WEIR_GENERATOR",
        [WEIR_SHAPE_WINDOW] = "WEIR_ON_WINDOW", [WEIR_SHAPE_WHOLE_WINDOW] = "WEIR_ON_WHOLE_WINDOW",
        [WEIR_SHAPE_PAIR] = "WEIR_ON_PAIR"};
    return (size_t)shape < WEIR_LENGTH(macros) && macros[shape] != NULL ? macros[shape] : "function of another kind";
}

bool weir_job_check_shape(weir_job *job, const weir_function *function, weir_shape shape, weir_site site) {
    if (function == NULL)
        weir_job_fail(job, site, "a %s is missing here", macro_of(shape));
    else if (function->shape != shape)
        weir_job_fail(job, site, "'%s' is a %s, but a %s is needed here", function->name, macro_of(function->shape),
                      macro_of(shape));
    return job->error.status == WEIR_OK;
}

bool weir_job_check_function(weir_job *job, const weir_function *function, weir_shape shape, const weir_type *type,
                             weir_site site) {
    if (weir_job_check_shape(job, function, shape, site) && !weir_same_stream_type(function->in, type))
        weir_job_fail(job, site, "'%s' takes a %s, but would be given a %s", function->name, function->in->name,
                      type->name);
    return job->error.status == WEIR_OK;
}

static weir_node *add_operator(weir_stream *stream, const weir_function *function, weir_shape shape,
                               const weir_operator_options *options) {
    weir_job *job = stream->job;
    if (!weir_job_check_shape(job, function, shape, options->site)) return NULL;
    weir_node *node = add_node(job, WEIR_NODE_OPERATOR, function->out, options->site);
    if (node == NULL) return NULL;
    node->options = *options;
    node->functions[0] = function;
    node->key = stream->key;
    connect_stream(stream, node, 0);
    return node;
}

weir_stream *weir_stream_apply(weir_stream *stream, weir_shape shape, const weir_operator_options *options) {
    weir_node *node = stream != NULL ? add_operator(stream, options->function, shape, options) : NULL;
    return node != NULL ? stream_from(stream->job, node, NULL, options->site) : NULL;
}

weir_stream *weir_stream_connect(weir_stream *first, const weir_function *on_first, weir_stream *second,
                                 const weir_operator_options *options) {
    if (first == NULL || second == NULL) return NULL;
    weir_node *node = add_operator(first, on_first, WEIR_SHAPE_PROCESS, options);
    if (node == NULL || !weir_job_check_shape(first->job, options->function, WEIR_SHAPE_PROCESS, options->site))
        return NULL;
    node->functions[1] = options->function;
    connect_stream(second, node, 1);
    return stream_from(first->job, node, NULL, options->site);
}

weir_stream *weir_stream_side_output(weir_stream *stream, const weir_tag *tag, weir_site site) {
    if (stream == NULL) return NULL;
    weir_node *node = stream->outlets[0].node;
    if (stream->outlet_count != 1 || node->kind != WEIR_NODE_OPERATOR || stream->route != WEIR_ROUTE_FORWARD)
        weir_job_fail(stream->job, site,
                      "pass weir_side_output the stream that came from the operator which emits to '%s'", tag->name);
    return stream_from(stream->job, node, tag, site);
}

/* Routes */

weir_keyed *weir_stream_key_by(weir_stream *stream, const weir_key_options *options) {
    const weir_key_selector *key = stream != NULL ? weir_key_selector_new(stream->job, stream->type, options) : NULL;
    return key != NULL ? rerouted(stream, WEIR_ROUTE_HASH, key, options->site) : NULL;
}

weir_stream *weir_stream_rebalance(weir_stream *stream, weir_site site) {
    return stream != NULL ? rerouted(stream, WEIR_ROUTE_REBALANCE, NULL, site) : NULL;
}

weir_stream *weir_stream_broadcast(weir_stream *stream, weir_site site) {
    return stream != NULL ? rerouted(stream, WEIR_ROUTE_BROADCAST, NULL, site) : NULL;
}

weir_stream *weir_stream_union(weir_stream *const *streams, size_t count, weir_site site) {
    size_t outlet_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (streams[i] == NULL) return NULL;
        outlet_count += streams[i]->outlet_count;
    }
    if (count == 0) return NULL;
    weir_job *job = streams[0]->job;
    weir_outlet *outlets = weir_job_alloc(job, outlet_count * sizeof *outlets), *next = outlets;
    for (size_t i = 0; outlets != NULL && i < count; i++) {
        weir_stream *stream = streams[i];
        if (!weir_same_stream_type(stream->type, streams[0]->type))
            weir_job_fail(
                job, site,
                "a union needs streams of one type, and has %s and %s; map one to the other, or use weir_connect",
                streams[0]->type->name, stream->type->name);
        if (stream->route != WEIR_ROUTE_FORWARD)
            weir_job_fail(job, site,
                          "a union forgets how its streams were routed; put weir_key_by, weir_broadcast or "
                          "weir_rebalance after it");
        next = mempcpy(next, stream->outlets, stream->outlet_count * sizeof *outlets);
        stream->used = true;
    }
    return add_stream(
        job, (weir_stream){.type = streams[0]->type, .outlets = outlets, .outlet_count = outlet_count, .site = site});
}
