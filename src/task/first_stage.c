/* Stage 0: takes a round's source records through the operators before the first exchange. */
#include "task/stage.h"

static weir_status run_record(weir_stage *stage, const weir_field_path *timestamp, weir_error *err) {
    const weir_chunk *chunk = stage->round->chunk;
    size_t number = stage->round->first + stage->position - 1;
    weir_operator *source = stage->head;
    const char *cause = weir_chunk_cause(chunk, number);
    if (stage->undoable) weir_stage_begin(stage);
    if (WEIR_UNLIKELY(cause != NULL)) {
        weir_reject(&source->call.context, "%s", cause);
    } else {
        const uint8_t *record = weir_chunk_record(chunk, number);
        if (timestamp != NULL) source->call.timestamp = *(const weir_time *)(record + timestamp->offset);
        stage->stable_record = record;
        source->out->emit(source->out, record);
    }
    return weir_stage_conclude(stage, err);
}

/* The filter that every record of the source meets first, if it can be called with no more ado. */
static weir_operator *leading_filter(const weir_stage *stage) {
    const weir_edge *edge = stage->head->node->outs;
    bool is_plain =
        !stage->undoable && stage->round->chunk->causes.count == 0 && edge->next_out == NULL && edge->exchange < 0;
    const weir_function *function = edge->to->functions[edge->input];
    return is_plain && function != NULL && function->shape == WEIR_SHAPE_FILTER ? &stage->all[edge->to->index] : NULL;
}

/* Records that a filter drops cost little more than its call. */
static weir_status run_filtered(weir_stage *stage, weir_operator *filter, uint32_t first, uint32_t last,
                                weir_error *err) {
    weir_operator *source = stage->head;
    const weir_field_path *timestamp = source->node->timestamp;
    const weir_chunk *chunk = stage->round->chunk;
    const uint8_t *record = weir_chunk_record(chunk, stage->round->first + first - 1);
    void (*test)(weir_context *, const void *, void *) = filter->node->functions[0]->call;
    size_t stride = chunk->records.record_size;
    filter->call.now = source->call.now;
    filter->records_in += last - first + 1;
    source->records_out += last - first + 1;
    for (stage->position = first; stage->position <= last; stage->position++, record += stride) {
        bool passes;
        filter->call.timestamp = timestamp != NULL ? *(const weir_time *)(record + timestamp->offset) : WEIR_TIME_MIN;
        test(&filter->call.context, record, &passes);
        stage->stable_record = record;
        if (passes) filter->out->emit(filter->out, record);
        if (WEIR_UNLIKELY(filter->call.context.failed)) {
            weir_stage_pass_failure(stage, filter, source);
            return weir_stage_conclude(stage, err);
        }
        weir_arena_rewind(&stage->workspace->scratch);
    }
    return WEIR_OK;
}

static weir_status run_records(weir_stage *stage, uint32_t first, uint32_t last, weir_error *err) {
    weir_operator *filter = leading_filter(stage);
    if (filter != NULL) return run_filtered(stage, filter, first, last, err);
    for (stage->position = first; stage->position <= last; stage->position++) {
        weir_status status = run_record(stage, stage->head->node->timestamp, err);
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

weir_status weir_stage_run_first(weir_stage *stage, weir_error *err) {
    const weir_round *round = stage->round;
    const weir_node *source = round->plan->job->sources[round->chunk->source];
    const weir_field_path *timestamp = source->timestamp;
    stage->head = &stage->all[source->index];
    stage->head->records_in += round->count;
    stage->stable_type = source->type;
    for (uint32_t next = 1; (next = weir_stage_route_plain(stage, next, timestamp)) <= round->count;) {
        uint32_t last = (uint32_t)WEIR_MIN(round->count, next + stage->pace - 1);
        weir_stage_start_run(stage);
        weir_status status = run_records(stage, next, last, err);
        if (status != WEIR_OK) return status;
        next = last + 1;
        weir_stage_end_run(stage);
    }
    return WEIR_OK;
}
