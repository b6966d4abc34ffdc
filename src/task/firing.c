/* Moves a stage's watermark, and fires the timers that fall due. */
#include "base/error.h"
#include "base/units.h"
#include "task/stage.h"

enum { RUNAWAY_FIRINGS = 100000 };

static const weir_timer_rank BEFORE_ALL = {WEIR_TIME_MIN, 0};

/* After the end of input, a timer that always sets another would fire for ever. */
static weir_status check_runaway(weir_stage *stage, weir_time due, weir_error *err) {
    weir_time far_off = weir_time_add(stage->head->call.now, WEIR_DAYS(100 * 365));
    if (due < far_off || due > WEIR_TIME_MAX / 2 || ++stage->fired_at_end < RUNAWAY_FIRINGS) return WEIR_OK;
    const weir_node *node = stage->head->node;
    return weir_fail(err, WEIR_REFUSED,
                     "the input has ended, and '%s' keeps setting timers, now for %s; in '%s', set none once "
                     "weir_watermark(ctx) is WEIR_TIME_MAX",
                     weir_node_name(node), weir_time_text(due).text, node->options.on_event_time->name);
}

/* What a timer sends is ordered by its rank. One that a callback set in the past takes the rank of that callback's
 * timer. */
static bool stand_for(weir_stage *stage, const weir_due_timer *timer, weir_timer_rank *rank, weir_entry *local) {
    weir_timer_rank own = {timer->time, timer->key.hash};
    if (weir_ranks_before(*rank, own)) *rank = own;
    *local = (weir_entry){{timer->key.key, rank->hash},     NULL, rank->time, NULL, stage->position,
                          WEIR_TIMER_ORDINAL + stage->index};
    stage->cause = local;
    stage->stable_record = NULL;
    if (!stage->plan->sends) return true;
    weir_arena *arena = &stage->lane->arena;
    if (weir_key_is_long(&local->key.key)) {
        weir_bytes bytes = weir_key_bytes(&local->key.key);
        if ((local->key.key.data = weir_arena_copy(arena, bytes.data, bytes.size)) == NULL) return false;
    }
    stage->cause = weir_arena_copy(arena, local, sizeof *local);
    return stage->cause != NULL;
}

static weir_status fire_one(weir_stage *stage, weir_time_domain domain, const weir_due_timer *timer,
                            weir_timer_rank *rank, weir_error *err) {
    weir_operator *head = stage->head;
    weir_call *call = &head->call;
    bool event_time = domain == WEIR_EVENT_TIME;
    weir_status status =
        event_time && call->watermark == WEIR_TIME_MAX ? check_runaway(stage, timer->time, err) : WEIR_OK;
    weir_entry local;
    if (status != WEIR_OK) return status;
    if (!stand_for(stage, timer, rank, &local)) return weir_out_of_memory(err);
    /* A processing-time timer has no event time. The earliest that is not late stands in. */
    call->timestamp = event_time ? timer->time : weir_time_add(call->watermark, 1);
    weir_states_enter(call, &timer->key, timer->row);
    if (stage->undoable) weir_stage_begin(stage);
    const weir_function *on_timer =
        event_time ? head->node->options.on_event_time : head->node->options.on_processing_time;
    on_timer->call(&call->context, &timer->time, head->out);
    bool has_failed = call->context.failed;
    status = weir_stage_conclude(stage, err);
    if (has_failed && status == WEIR_OK && head->node->tidies_after_failure) {
        weir_stage_begin(stage);
        on_timer->call(&call->context, &timer->time, NULL);
        status = weir_stage_conclude(stage, err);
    }
    weir_states_leave(call);
    stage->cause = NULL;
    return status;
}

/* Fires up to `*budget` timers of a rank up to `limit`. */
static weir_status fire(weir_stage *stage, weir_time_domain domain, weir_timer_rank limit, size_t *budget,
                        bool *released, weir_error *err) {
    weir_call *call = &stage->head->call;
    bool was_broadcast = call->broadcast_is_writable, was_keyed = stage->in_keyed_run;
    weir_timer_rank rank = BEFORE_ALL;
    weir_status status = WEIR_OK;
    call->broadcast_is_writable = false;
    if (!was_keyed) weir_states_set_keyed(call->states, true);
    for (size_t fired = 1; status == WEIR_OK && *budget > 0; fired++) {
        weir_due_timer timer;
        status = weir_states_pop_timer(call->states, domain, limit, &timer, err);
        if (status != WEIR_OK || timer.row == NULL) break;
        --*budget;
        status = fire_one(stage, domain, &timer, &rank, err);
        if (weir_states_next_timer(call->states, domain) > limit.time) break;
        if (status != WEIR_OK || fired % WEIR_PIN_MAX != 0) continue;
        status = weir_store_release(stage->workspace->store, err);
        *released = true;
        weir_stage_start_run(stage);
    }
    if (!was_keyed) weir_states_set_keyed(call->states, false);
    call->key = NULL;
    call->broadcast_is_writable = was_broadcast;
    return status;
}

static weir_status fire_event_timers(weir_stage *stage, weir_timer_rank limit, bool *released, weir_error *err) {
    size_t budget = SIZE_MAX;
    return fire(stage, WEIR_EVENT_TIME, limit, &budget, released, err);
}

weir_status weir_stage_advance(weir_stage *stage, uint32_t *next, uint32_t end, bool *released, weir_error *err) {
    weir_call *call = &stage->head->call;
    const weir_time *watermarks = weir_round_watermarks(stage->round, (uint32_t)stage->plan->timeline);
    weir_time target = watermarks[end - 1];
    uint32_t step = *next;
    *next = end;
    while (target > call->watermark) {
        weir_time due = stage->head->node->info.event_timers ? weir_states_next_timer(call->states, WEIR_EVENT_TIME)
                                                             : WEIR_TIME_MAX;
        if (due > target || !stage->head->node->info.event_timers) {
            weir_call_set_watermark(call, target);
            break;
        }
        while (watermarks[step] < due || watermarks[step] <= call->watermark) step++;
        weir_call_set_watermark(call, watermarks[step]);
        stage->position = step;
        weir_status status = fire_event_timers(stage, (weir_timer_rank){call->watermark, UINT64_MAX}, released, err);
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

static weir_status run_slice(weir_stage *stage, const weir_slice *slice, bool *released, weir_error *err) {
    weir_call *call = &stage->head->call;
    if (slice->watermark <= call->watermark && !stage->advancing) return WEIR_OK;
    if (slice->watermark > call->watermark) weir_call_set_watermark(call, slice->watermark);
    stage->advancing = !slice->last;
    stage->position = 0;
    if (!stage->head->node->info.event_timers) return WEIR_OK;
    return fire_event_timers(stage, slice->last ? (weir_timer_rank){call->watermark, UINT64_MAX} : slice->limit,
                             released, err);
}

static weir_status fire_processing_timers(weir_stage *stage, bool *released, weir_error *err) {
    weir_call *call = &stage->head->call;
    bool fires_all = stage->round->is_final && stage->head->node->fires_at_end;
    size_t budget = fires_all ? SIZE_MAX : weir_slice_timers(stage);
    weir_time until = fires_all ? WEIR_TIME_MAX : call->now;
    stage->position = stage->round->count + 1;
    weir_status status = WEIR_OK;
    if (weir_states_next_timer(call->states, WEIR_PROCESSING_TIME) <= until)
        status = fire(stage, WEIR_PROCESSING_TIME, (weir_timer_rank){until, UINT64_MAX}, &budget, released, err);
    stage->timers_left = budget == 0;
    return status;
}

weir_status weir_stage_finish_time(weir_stage *stage, uint32_t next, weir_error *err) {
    const weir_round *round = stage->round;
    bool processing_timers = stage->head->node->info.processing_timers, released = false;
    if (stage->plan->timeline < 0 && !processing_timers) return WEIR_OK;
    uint32_t stopped_at = atomic_load(&stage->round->end), end = WEIR_MIN(round->count + 1, stopped_at);
    weir_status status = WEIR_OK;
    weir_stage_start_run(stage);
    if (stage->plan->timeline >= 0 && end > next) status = weir_stage_advance(stage, &next, end, &released, err);
    if (status == WEIR_OK && round->slice.stage == stage->index)
        status = run_slice(stage, &round->slice, &released, err);
    if (status == WEIR_OK && processing_timers && stopped_at == WEIR_ROUND_END)
        status = fire_processing_timers(stage, &released, err);
    return status == WEIR_OK ? weir_store_release(stage->workspace->store, err) : status;
}
