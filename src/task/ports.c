/* Where an emitted record goes: into the next operator, a sink's buffer, or a batch for a later stage. */
#include "base/error.h"
#include "base/hash.h"
#include "record/codec.h"
#include "task/combining.h"

static void fail_for_memory(weir_operator *op) {
    weir_fail_job(&op->call.context, WEIR_NO_MEMORY, "out of memory");
}

/* Into operators */

static void receive_in_sink(weir_operator *op, const void *record) {
    const weir_sink *sink = &op->node->sink;
    if (weir_sink_takes_encoded(op->node)) {
        const weir_bytes *encoded = record;
        weir_buf_append(&op->output, encoded->data, encoded->size);
    } else if (sink->writer == NULL) {
        size_t before = op->output.size;
        sink->encode(&op->call.context, record, &op->output);
        if (op->call.context.failed) op->output.size = before;
    } else if (op->workspace->environment->plan->job->rejects == NULL) {
        sink->writer->call(&op->call.context, record, NULL);
    } else {
        weir_put_u64(&op->output, (uint64_t)op->call.timestamp);
        weir_value_encode(op->node->type, record, &op->output);
    }
}

void weir_operator_receive(weir_operator *op, const weir_function *function, const void *record) {
    weir_context *ctx = &op->call.context;
    op->records_in++;
    if (function == NULL) {
        if (op->node->kind == WEIR_NODE_SINK) receive_in_sink(op, record);
    } else if (function->shape == WEIR_SHAPE_PROCESS) {
        function->call(ctx, record, op->out);
    } else if (function->shape == WEIR_SHAPE_MAP) {
        function->call(ctx, record, op->result);
        op->out->emit(op->out, op->result);
    } else {
        function->call(ctx, record, op->result);
        if (*(const bool *)op->result) op->out->emit(op->out, record);
    }
}

/* False if the record has failed already, so that nothing more comes of it. */
static inline bool enter(const weir_port *port) {
    weir_operator *from = port->from;
    if (WEIR_UNLIKELY(from->call.context.failed)) return false;
    from->records_out++;
    weir_call *call = &port->to->call;
    call->timestamp = from->call.timestamp;
    call->watermark = from->call.watermark;
    call->now = from->call.now;
    return true;
}

static void pass_failure_up(const weir_port *port) {
    weir_stage_pass_failure(port->stage, port->to, port->from);
}

static void emit_to_operator(weir_collector *collector, const void *record) {
    const weir_port *port = (const weir_port *)collector;
    if (!enter(port)) return;
    weir_operator_receive(port->to, port->function, record);
    if (WEIR_UNLIKELY(port->to->call.context.failed)) pass_failure_up(port);
}

/* The next two are emit_to_operator for the ends of most jobs, with its choices made beforehand. */

static void emit_to_writer(weir_collector *collector, const void *record) {
    const weir_port *port = (const weir_port *)collector;
    if (!enter(port)) return;
    weir_operator *sink = port->to;
    sink->records_in++;
    port->function->call(&sink->call.context, record, NULL);
    if (WEIR_UNLIKELY(sink->call.context.failed)) pass_failure_up(port);
}

static void emit_to_encoder(weir_collector *collector, const void *record) {
    const weir_port *port = (const weir_port *)collector;
    if (!enter(port)) return;
    weir_operator *sink = port->to;
    size_t before = sink->output.size;
    sink->records_in++;
    sink->node->sink.encode(&sink->call.context, record, &sink->output);
    if (WEIR_LIKELY(!sink->call.context.failed)) return;
    sink->output.size = before;
    pass_failure_up(port);
}

static void write_buffered(weir_operator *sink) {
    weir_context *ctx = &sink->call.context;
    if (sink->node->sink.writer == NULL) {
        sink->node->sink.write(ctx, weir_buf_bytes(&sink->output));
        return;
    }
    for (weir_reader reader = weir_reader_of(weir_buf_bytes(&sink->output)); reader.left > 0 && !ctx->failed;) {
        sink->call.timestamp = (weir_time)weir_take_u64(&reader);
        weir_value_decode(sink->node->type, &reader, sink->result);
        sink->node->sink.writer->call(ctx, sink->result, NULL);
        weir_arena_rewind(sink->call.scratch);
    }
}

weir_status weir_stage_flush(weir_stage *stage, weir_error *err) {
    for (size_t i = 0; i < stage->sinks.count; i++) {
        weir_operator *sink = stage->sinks.items[i];
        if (sink->output.failed) return weir_out_of_memory(err);
        if (sink->output.size == 0) continue;
        write_buffered(sink);
        sink->output.size = 0;
        weir_status status = weir_operator_outcome(sink, err);
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

/* Into batches */

static inline bool send(weir_stage *stage, const weir_edge *edge, uint32_t worker, weir_hashed_key key,
                        const void *record, weir_time timestamp) {
    weir_batch *batch = &weir_round_batches(stage->round, stage->subtask, (uint32_t)edge->exchange)[worker];
    stage->ordinal += 2;
    if (WEIR_UNLIKELY(stage->ordinal >= WEIR_TIMER_ORDINAL || !weir_vector_reserve(batch, 1))) return false;
    *weir_batch_add(batch) =
        (weir_entry){key, record, timestamp, stage->cause, stage->position, stage->ordinal + edge->input};
    return true;
}

bool weir_stage_send(weir_stage *stage, const weir_edge *edge, uint32_t worker, const weir_hashed_key *key,
                     const void *record, weir_time timestamp) {
    return send(stage, edge, worker, *key, record, timestamp);
}

static const void *keep_for_round(const weir_port *port, const void *record) {
    weir_stage *stage = port->stage;
    if (record == stage->stable_record && port->edge->type == stage->stable_type) return record;
    const weir_type *type = port->edge->type;
    void *copy = weir_arena_copy_words(&stage->lane->arena, record, type->size);
    return copy != NULL && (!port->has_strings || weir_value_own_strings(type, copy, &stage->lane->arena)) ? copy
                                                                                                           : NULL;
}

static bool send_by_key(weir_port *port, const void *record) {
    weir_stage *stage = port->stage;
    weir_call *call = &port->from->call;
    const weir_key_selector *selector = port->edge->key;
    weir_hashed_key key;
    if (selector->is_integer_field) {
        uint64_t bits = weir_integer_key(*(const int64_t *)((const uint8_t *)record + selector->paths[0].offset));
        weir_bytes bytes = {(const uint8_t *)&bits, sizeof bits};
        key = (weir_hashed_key){weir_key_pack(bytes), weir_hash(bytes)};
    } else {
        weir_bytes bytes = weir_key_select(selector, &call->context, record, &stage->workspace->bytes);
        if (call->context.failed) return true;
        if (bytes.size > WEIR_SHORT_KEY_MAX && !selector->is_string_field) {
            bytes.data = weir_arena_copy(&stage->lane->arena, bytes.data, bytes.size);
            if (bytes.data == NULL) return false;
        }
        key = (weir_hashed_key){weir_key_pack(bytes), weir_hash(bytes)};
    }
    if (port->combining != NULL && weir_combine(port, &key, record, call->timestamp)) return true;
    return send(stage, port->edge, stage->owners[weir_key_group(key.hash, stage->key_groups)], key, record,
                call->timestamp);
}

static bool send_routed(weir_port *port, const void *record) {
    weir_stage *stage = port->stage;
    uint32_t workers = stage->round->plan->parallelism, first = 0, count = 1;
    switch (port->edge->route) {
    case WEIR_ROUTE_HASH: return send_by_key(port, record);
    case WEIR_ROUTE_FORWARD: first = stage->subtask; break;
    case WEIR_ROUTE_REBALANCE: first = port->turn++ % workers; break;
    case WEIR_ROUTE_BROADCAST: count = workers; break;
    case WEIR_ROUTE_GATHER: break;
    }
    for (uint32_t worker = first; worker < first + count; worker++)
        if (!weir_stage_send(stage, port->edge, worker, &(weir_hashed_key){0}, record, port->from->call.timestamp))
            return false;
    return true;
}

static void emit_to_exchange(weir_collector *collector, const void *record) {
    weir_port *port = (weir_port *)collector;
    if (WEIR_UNLIKELY(port->from->call.context.failed)) return;
    port->from->records_out++;
    record = keep_for_round(port, record);
    if (record == NULL || !send_routed(port, record)) fail_for_memory(port->from);
}

static void emit_encoded_to_exchange(weir_collector *collector, const void *record) {
    weir_port *port = (weir_port *)collector;
    if (!enter(port)) return;
    weir_buf *bytes = &port->stage->workspace->bytes;
    bytes->size = 0;
    port->to->node->sink.encode(&port->to->call.context, record, bytes);
    if (WEIR_UNLIKELY(port->to->call.context.failed)) {
        pass_failure_up(port);
        return;
    }
    weir_bytes *encoded =
        bytes->failed ? NULL : weir_arena_alloc(&port->stage->lane->arena, sizeof *encoded + bytes->size);
    if (encoded != NULL) *encoded = (weir_bytes){memcpy(encoded + 1, bytes->data, bytes->size), bytes->size};
    if (encoded == NULL || !send_routed(port, encoded)) fail_for_memory(port->from);
}

__attribute__((flatten)) uint32_t weir_stage_route_plain(weir_stage *stage, uint32_t position,
                                                         const weir_field_path *timestamp) {
    const weir_edge *edge = stage->head->node->outs;
    if (edge->next_out != NULL || edge->route != WEIR_ROUTE_HASH || !edge->key->is_string_field) return position;
    weir_port *port = (weir_port *)stage->head->out;
    const weir_round *round = stage->round;
    const weir_chunk *chunk = round->chunk;
    const weir_field_path *path = &edge->key->paths[0];
    weir_batch *batches = weir_round_batches(round, stage->subtask, (uint32_t)edge->exchange);
    const uint8_t *owners = stage->owners, *record = weir_chunk_record(chunk, round->first + position - 1);
    size_t record_size = chunk->records.record_size, key_offset = path->offset;
    uint32_t first = position, count = round->count, ordinal = stage->ordinal + edge->input, groups = stage->key_groups;
    bool wary = path->presence_count != 0 || chunk->causes.count != 0;
    for (; position <= count; position++, record += record_size) {
        if (wary &&
            (weir_chunk_cause(chunk, round->first + position - 1) != NULL || weir_field_at(path, record) == NULL))
            break;
        weir_bytes bytes = weir_string_bytes(*(const weir_string *)(record + key_offset));
        if (WEIR_UNLIKELY(bytes.size - 1 >= WEIR_KEY_SIZE_MAX)) break;
        uint64_t hash = weir_hash(bytes);
        weir_time time = timestamp != NULL ? *(const weir_time *)(record + timestamp->offset) : WEIR_TIME_MIN;
        if (port->combining != NULL) {
            stage->position = position;
            stage->ordinal = ordinal;
            bool is_combined = weir_combine(port, &(weir_hashed_key){weir_key_pack(bytes), hash}, record, time);
            ordinal = stage->ordinal;
            if (is_combined) continue;
        }
        weir_batch *batch = &batches[owners[weir_key_group(hash, groups)]];
        if (WEIR_UNLIKELY(batch->count == batch->capacity) && !weir_vector_reserve(batch, 1)) break;
        *weir_batch_add(batch) = (weir_entry){{weir_key_pack(bytes), hash}, record, time, NULL, position, ordinal += 2};
    }
    stage->ordinal = ordinal - edge->input;
    stage->head->records_out += position - first;
    return position;
}

/* Wiring */

static void emit_to_all(weir_collector *collector, const void *record) {
    weir_port *fan = (weir_port *)collector;
    uint64_t counted = fan->from->records_out;
    for (weir_port *port = fan->next; port != NULL; port = port->next) port->collector.emit(&port->collector, record);
    fan->from->records_out = counted + 1;
}

static void choose_emit(weir_port *port) {
    const weir_node *to = port->edge->to;
    if (port->edge->exchange >= 0) {
        port->collector.emit = weir_sink_takes_encoded(to) ? emit_encoded_to_exchange : emit_to_exchange;
    } else if (to->kind == WEIR_NODE_SINK && to->sink.writer == NULL) {
        port->collector.emit = emit_to_encoder;
    } else if (to->kind == WEIR_NODE_SINK && !port->stage->undoable) {
        port->collector.emit = emit_to_writer;
        port->function = to->sink.writer;
    } else {
        port->collector.emit = emit_to_operator;
    }
}

/* With rejects on, each record has to reach its state alone, so that it can fail alone. */
static bool add_combining(weir_port *port) {
    const weir_combiner *combiner = port->edge->to->combiner;
    /* On a cluster, an idle sender's watermark may be behind the receiver's, so it cannot tell what is late. */
    bool may_be_late = port->stage->workspace->environment->hosted != NULL && port->edge->to->options.late != NULL;
    if (combiner == NULL || port->stage->undoable || may_be_late) return true;
    port->combining = weir_arena_zeroed(&port->stage->memory, 1, sizeof *port->combining + combiner->type->size);
    if (port->combining != NULL) port->combining->has_strings = weir_type_has_strings(combiner->type);
    return port->combining != NULL;
}

/* NULL if there is no memory. */
static weir_collector *wire_outlet(weir_stage *stage, weir_operator *op, const weir_tag *tag) {
    weir_port *fan = weir_arena_zeroed(&stage->memory, 1, sizeof *fan);
    if (fan == NULL) return NULL;
    *fan = (weir_port){.collector = {emit_to_all}, .from = op};
    weir_port *last = fan;
    for (const weir_edge *edge = op->node->outs; edge != NULL; edge = edge->next_out) {
        if (edge->from.tag != tag) continue;
        last = last->next = weir_arena_alloc(&stage->memory, sizeof *last);
        if (last == NULL) return NULL;
        *last = (weir_port){.stage = stage,
                            .edge = edge,
                            .from = op,
                            .to = &stage->all[edge->to->index],
                            .function = edge->to->functions[edge->input],
                            .has_strings = weir_type_has_strings(edge->type),
                            .turn = stage->subtask};
        choose_emit(last);
        if (!add_combining(last)) return NULL;
    }
    return last == fan->next ? &last->collector : &fan->collector;
}

static bool wire_operator(weir_stage *stage, weir_operator *op) {
    op->out = wire_outlet(stage, op, NULL);
    for (const weir_edge *edge = op->node->outs; edge != NULL; edge = edge->next_out) {
        bool wired = edge->from.tag == NULL;
        for (size_t i = 0; i < op->sides.count; i++) wired |= op->sides.items[i].tag == edge->from.tag;
        if (wired) continue;
        weir_side_outlet side = {edge->from.tag, wire_outlet(stage, op, edge->from.tag)};
        if (side.collector == NULL || !weir_vector_push(&op->sides, side)) return false;
    }
    return op->out != NULL;
}

weir_status weir_stage_wire(weir_stage *stage, weir_error *err) {
    for (size_t i = 0; i < stage->members.count; i++)
        if (!wire_operator(stage, stage->members.items[i])) return weir_out_of_memory(err);
    return WEIR_OK;
}
