/* What becomes of a record or timer that failed: it stops the job, or is undone and goes to the rejects. */
#include "base/error.h"
#include "base/units.h"
#include "record/codec.h"
#include "record/text.h"
#include "task/stage.h"

enum { QUOTED_TEXT_MAX = 200 };

void weir_stage_begin(weir_stage *stage) {
    stage->ordinal_mark = stage->ordinal;
    for (size_t i = 0; i < stage->stateful.count; i++) weir_states_begin(stage->stateful.items[i]->call.states);
    for (size_t i = 0; i < stage->sinks.count; i++) {
        weir_operator *sink = stage->sinks.items[i];
        sink->output_mark = sink->output.size;
        sink->records_mark = sink->records_in;
    }
}

static void undo(weir_stage *stage) {
    const weir_plan *plan = stage->round->plan;
    for (size_t i = 0; i < stage->stateful.count; i++) weir_states_undo(stage->stateful.items[i]->call.states);
    for (size_t i = 0; i < stage->sinks.count; i++) {
        weir_operator *sink = stage->sinks.items[i];
        sink->output.size = sink->output_mark;
        sink->records_in = sink->records_mark;
    }
    for (uint32_t exchange = 0; exchange < plan->exchange_count; exchange++) {
        if (plan->exchanges[exchange].from_stage != stage->index) continue;
        weir_batch *batches = weir_round_batches(stage->round, stage->subtask, exchange);
        for (weir_batch *batch = batches; batch < batches + plan->parallelism; batch++)
            while (batch->count > 0 && batch->items[batch->count - 1].ordinal > stage->ordinal_mark + 1) batch->count--;
    }
}

static void locate_timer(const weir_stage *stage, const weir_entry *timer, weir_buf *place) {
    const weir_node *node = stage->round->plan->stages[timer->ordinal - WEIR_TIMER_ORDINAL].head;
    weir_buf_printf(place, "the timer of '%s' at %s", weir_node_name(node), weir_time_text(timer->timestamp).text);
    weir_arena *scratch = &stage->workspace->scratch;
    void *key = weir_arena_zeroed(scratch, 1, node->key->type->size);
    if (key == NULL || !weir_key_decode(node->key->type, weir_key_bytes(&timer->key.key), scratch, key)) return;
    weir_buf_printf(place, " for key ");
    weir_value_print(node->key->type, key, place);
}

static void locate_from_afar(const weir_round *round, const weir_entry *entry, weir_buf *place) {
    uint32_t number = entry->ordinal >> 1;
    if (number == 0) weir_buf_printf(place, "a timer's output");
    if (number > 1) weir_buf_printf(place, "%u records after ", number - 1);
    if (number > 0) weir_buf_printf(place, WEIR_STRING_FORMAT, WEIR_STRING_ARGS(round->origin));
}

void weir_stage_locate(const weir_stage *stage, weir_buf *place, weir_buf *text) {
    const weir_round *round = stage->round;
    const weir_entry *origin = stage->cause;
    while (origin != NULL && origin->cause != NULL) origin = origin->cause;
    if (origin != NULL && (origin->record == NULL || round->chunk == NULL)) {
        if (origin->record == NULL)
            locate_timer(stage, origin, place);
        else
            locate_from_afar(round, origin, place);
        if (stage->cause->record != NULL && stage->head->node->kind == WEIR_NODE_OPERATOR)
            weir_value_print(stage->head->node->functions[weir_entry_input(stage->cause)]->in, stage->cause->record,
                             text);
        return;
    }
    uint32_t position = origin != NULL ? origin->position : stage->position;
    weir_operator *decoder = &stage->all[round->plan->job->sources[round->chunk->source]->index];
    weir_chunk_locate(round->chunk, decoder, round->first + position - 1, place, text);
}

static weir_string text_in(const weir_buf *buf) {
    return buf->size != 0 ? weir_bytes_string(weir_buf_bytes(buf)) : weir_text("");
}

static weir_status set_aside(weir_stage *stage, weir_rejected rejected, weir_error *err) {
    const weir_edge *edge = stage->round->plan->exchanges[stage->plan->rejects_exchange].edge;
    weir_rejected *kept = weir_arena_copy(&stage->lane->arena, &rejected, sizeof rejected);
    if (kept == NULL || !weir_value_own_strings(edge->type, kept, &stage->lane->arena) ||
        !weir_stage_send(stage, edge, 0, &(weir_hashed_key){0}, kept, stage->head->call.timestamp))
        return weir_out_of_memory(err);
    atomic_fetch_add_explicit(&stage->round->rejected, 1, memory_order_relaxed);
    return WEIR_OK;
}

static weir_status stop_at(const weir_stage *stage, weir_rejected rejected, weir_status status, weir_error *err) {
    weir_fail(err, status, "%.*s: %.*s", WEIR_STRING_ARGS(rejected.place), WEIR_STRING_ARGS(rejected.cause));
    if (status != WEIR_BAD_RECORD) return status;
    weir_buf quoted = {0};
    weir_put_printable(&quoted, weir_string_trim(rejected.record), QUOTED_TEXT_MAX);
    if (quoted.size != 0)
        weir_fail(err, status, "%s\n  the record: %.*s", err->message, WEIR_STRING_ARGS(text_in(&quoted)));
    weir_buf_destroy(&quoted);
    if (stage->round->plan->job->rejects != NULL) return status;
    return weir_fail(
        err, status,
        "%s\n  Put that right and run the same command again, or pass --rejects FILE to set such records aside.",
        err->message);
}

static bool is_broadcast(const weir_stage *stage) {
    if (stage->cause == NULL || stage->cause->record == NULL) return false;
    const weir_edge *edge = stage->head->node->ins;
    while (edge != NULL && edge->input != weir_entry_input(stage->cause)) edge = edge->next_in;
    return edge != NULL && edge->route == WEIR_ROUTE_BROADCAST;
}

static weir_status handle_failure(weir_stage *stage, weir_error *err) {
    weir_operator *culprit = stage->failed_in != NULL ? stage->failed_in : stage->head;
    const weir_node *failed = culprit->node;
    culprit->rejected += !is_broadcast(stage) || stage->subtask == 0;
    stage->failed_in = NULL;
    stage->head->call.context.failed = false;
    weir_status status = stage->workspace->error.status;
    weir_buf place = {0}, cause = {0}, text = {0};
    if (failed->kind == WEIR_NODE_OPERATOR) weir_buf_printf(&cause, "in '%s': ", weir_node_name(failed));
    weir_buf_printf(&cause, "%s", stage->workspace->error.message);
    weir_stage_locate(stage, &place, &text);
    weir_rejected rejected = {text_in(&place), text_in(&cause), text_in(&text)};

    if (stage->undoable) undo(stage);
    if (place.failed || cause.failed || text.failed)
        status = weir_out_of_memory(err);
    else if (status != WEIR_BAD_RECORD || !stage->undoable)
        status = stop_at(stage, rejected, status, err);
    else /* Every worker fails a broadcast record alike, and one of them reports it. */
        status = is_broadcast(stage) && stage->subtask != 0 ? WEIR_OK : set_aside(stage, rejected, err);
    weir_buf_destroy(&place);
    weir_buf_destroy(&cause);
    weir_buf_destroy(&text);
    return status;
}

weir_status weir_stage_settle(weir_stage *stage, weir_error *err) {
    if (stage->head->call.context.failed) return handle_failure(stage, err);
    for (size_t i = 0; i < stage->stateful.count; i++) weir_states_keep(stage->stateful.items[i]->call.states);
    return WEIR_OK;
}
