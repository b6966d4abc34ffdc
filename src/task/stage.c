/* Stages after the first: merge the round's batches, and hand each entry to the head, with its key's row. */
#include "task/stage.h"

#include "base/error.h"
#include "task/metrics/watch.h"

enum { RECORDS_AHEAD = 16 };

/* How far a stage is in its round. */
typedef struct cursor {
    const weir_entry *next;
    const weir_time *watermarks; /* NULL without event time. */
    uint32_t next_step;
    bool keyed;
    bool refuses_late;
} cursor;

static bool gather(weir_stage *stage, weir_entries *entries) {
    const weir_round *round = stage->round;
    size_t count = 0;
    for (uint32_t i = 0; i < stage->plan->exchange_count; i++) {
        for (uint32_t worker = 0; worker < round->plan->parallelism; worker++) {
            const weir_batch *batch =
                &weir_round_batches(round, worker, stage->plan->first_exchange + i)[stage->subtask];
            stage->runs[count++] = (weir_entries){batch->items, batch->count};
        }
    }
    if (!weir_entries_merge(stage->runs, count, &stage->lane->arena)) return false;
    *entries = stage->runs[0];
    uint32_t end = atomic_load(&stage->round->end);
    while (entries->count > 0 && end != WEIR_ROUND_END && entries->items[entries->count - 1].position >= end)
        entries->count--;
    return true;
}

static inline void take(weir_stage *stage, const weir_entry *entry) {
    stage->cause = entry;
    stage->position = entry->position;
    stage->stable_record = entry->record;
    stage->head->call.timestamp = entry->timestamp;
}

/* The common case has a loop of its own: one keyed process function, with no event time and no rejects. */
static weir_status run_plain(weir_stage *stage, cursor *at, size_t count, weir_row **rows, weir_error *err) {
    weir_operator *head = stage->head;
    void (*process)(weir_context *, const void *, void *) = head->node->functions[0]->call;
    weir_collector *out = head->out;
    const weir_entry *entries = at->next;
    for (size_t i = 0; i < count; i++) {
        /* Records lie in the cache of the core that made them. */
        if (i + RECORDS_AHEAD < count) __builtin_prefetch(entries[i + RECORDS_AHEAD].record);
        take(stage, &entries[i]);
        weir_states_enter(&head->call, &entries[i].key, rows[i]);
        process(&head->call.context, entries[i].record, out);
        weir_status status = weir_stage_conclude(stage, err);
        weir_states_leave(&head->call);
        if (WEIR_UNLIKELY(status != WEIR_OK)) return status;
    }
    head->records_in += count;
    at->next += count;
    return WEIR_OK;
}

static weir_status run_entry(weir_stage *stage, const cursor *at, weir_row *row, weir_error *err) {
    weir_operator *head = stage->head;
    const weir_entry *entry = at->next;
    take(stage, entry);
    head->input = weir_entry_input(entry);
    const weir_function *function = head->node->functions[head->input];
    if (at->keyed) weir_states_enter(&head->call, &entry->key, row);
    if (stage->undoable) weir_stage_begin(stage);
    if (WEIR_UNLIKELY(at->refuses_late && entry->timestamp <= head->call.watermark)) {
        head->records_in++;
        weir_set_aside_late(&head->call.context, entry->record);
    } else if (WEIR_LIKELY(function != NULL && function->shape == WEIR_SHAPE_PROCESS)) {
        head->records_in++;
        function->call(&head->call.context, entry->record, head->out);
    } else {
        weir_operator_receive(head, function, entry->record);
    }
    weir_status status = weir_stage_conclude(stage, err);
    if (row != NULL) weir_states_leave(&head->call);
    return status;
}

/* Moves the watermark to where it was before `position`, unless that would fire a timer. */
static inline bool advance_quietly(weir_operator *head, cursor *at, uint32_t position) {
    weir_time target = at->watermarks[position - 1];
    if (head->node->info.event_timers && weir_states_next_timer(head->call.states, WEIR_EVENT_TIME) <= target)
        return false;
    if (target > head->call.watermark) weir_call_set_watermark(&head->call, target);
    at->next_step = position;
    return true;
}

/* Stops early if timers made the store release `rows`. */
static weir_status run_any(weir_stage *stage, cursor *at, size_t count, weir_row **rows, weir_error *err) {
    for (size_t i = 0; i < count; i++, at->next++) {
        uint32_t position = at->next->position;
        if (at->watermarks != NULL && position > at->next_step && !advance_quietly(stage->head, at, position)) {
            bool released = false;
            weir_status status = weir_stage_advance(stage, &at->next_step, position, &released, err);
            if (status != WEIR_OK || released) return status;
        }
        weir_status status = run_entry(stage, at, rows != NULL ? rows[i] : NULL, err);
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

static const weir_edge *edge_of(const weir_node *node, uint32_t input) {
    const weir_edge *edge = node->ins;
    while (edge != NULL && edge->input != input) edge = edge->next_in;
    return edge;
}

/* How many of the next `limit` entries go the same way: a broadcast record has no key, and so ends a run of keyed ones.
 */
static size_t start_input(weir_stage *stage, cursor *at, size_t limit) {
    weir_operator *head = stage->head;
    const weir_node *node = head->node;
    uint32_t input = weir_entry_input(at->next);
    const weir_edge *edge = edge_of(node, input), *second = node->functions[1] != NULL ? edge_of(node, 1) : NULL;
    bool broadcast = edge != NULL && edge->route == WEIR_ROUTE_BROADCAST;
    at->keyed = node->key != NULL && !broadcast;
    at->refuses_late = at->keyed && stage->refuses_late;
    stage->stable_type = node->functions[1] == NULL && edge != NULL ? edge->type : NULL;
    head->call.broadcast_is_writable = broadcast;
    if (second == NULL || second->route != WEIR_ROUTE_BROADCAST) return limit;
    size_t count = 1;
    while (count < limit && weir_entry_input(&at->next[count]) == input) count++;
    return count;
}

static weir_status run_some(weir_stage *stage, cursor *at, size_t left, weir_error *err) {
    weir_call *call = &stage->head->call;
    const weir_node *node = stage->head->node;
    size_t count = start_input(stage, at, WEIR_MIN(left, stage->pace));
    weir_row *rows[WEIR_PIN_MAX];
    bool pins = at->keyed && stage->has_rows;
    weir_status status =
        pins ? weir_states_pin(call->states, &at->next->key, sizeof *at->next, count, rows, err) : WEIR_OK;
    if (status != WEIR_OK) return status;

    if (WEIR_MEASURES && at->keyed)
        weir_watch_entries(stage->head->watch, call->states, at->next, pins ? rows : NULL, count);
    if (pins) weir_states_set_keyed(call->states, true);
    stage->in_keyed_run = pins;
    weir_stage_start_run(stage);
    if (pins && at->watermarks == NULL && !stage->undoable && node->functions[1] == NULL &&
        node->functions[0]->shape == WEIR_SHAPE_PROCESS)
        status = run_plain(stage, at, count, rows, err);
    else
        status = run_any(stage, at, count, pins ? rows : NULL, err);
    weir_stage_end_run(stage);
    call->key = NULL;
    stage->in_keyed_run = false;
    if (pins) weir_states_set_keyed(call->states, false);

    weir_error later;
    weir_status released = weir_store_release(stage->workspace->store, status == WEIR_OK ? err : &later);
    return status == WEIR_OK ? released : status;
}

weir_status weir_stage_run(weir_stage *stage, weir_error *err) {
    weir_entries entries;
    if (!gather(stage, &entries)) return weir_out_of_memory(err);
    int timeline = stage->plan->timeline;
    cursor at = {.next = entries.items,
                 .watermarks = timeline >= 0 ? weir_round_watermarks(stage->round, (uint32_t)timeline) : NULL};
    for (size_t left = entries.count; left > 0; left = entries.count - (size_t)(at.next - entries.items)) {
        weir_status status = run_some(stage, &at, left, err);
        if (status != WEIR_OK) return status;
    }
    return weir_stage_finish_time(stage, at.next_step, err);
}
