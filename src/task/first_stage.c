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
        for (; next <= last; next++) {
            stage->position = next;
            weir_status status = run_record(stage, timestamp, err);
            if (status != WEIR_OK) return status;
        }
        weir_stage_end_run(stage);
    }
    return WEIR_OK;
}
