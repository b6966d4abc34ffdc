/* Turns a message into rounds of a later stage. Its watermark is the least that its channels have reached. */
#include <weir/arithmetic.h>

#include "base/error.h"
#include "task/hosted/inside.h"

/* The least watermark of the other channels that count. Sets whether all are idle. */
static weir_time watermark_of_others(weir_hosted_subtask *subtask, const weir_channel *own, uint32_t senders) {
    const weir_stage_plan *stage = &subtask->plan->stages[subtask->stage];
    weir_time least = WEIR_TIME_MAX, most = own->watermark;
    bool any_counts = !own->idle && own->watermark != WEIR_TIME_MAX, any_idle = own->idle;
    for (uint32_t exchange = stage->first_exchange; exchange < stage->first_exchange + stage->exchange_count;
         exchange++) {
        uint32_t from = subtask->plan->exchanges[exchange].from_stage;
        for (uint32_t sender = 0; (from == 0 || subtask->plan->stages[from].timeline >= 0) && sender < senders;
             sender++) {
            const weir_channel *other = weir_channel_of(subtask, exchange, sender);
            if (other == own || other->watermark == WEIR_TIME_MAX) continue;
            if (other->idle)
                most = most == WEIR_TIME_MAX ? other->watermark : weir_max(most, other->watermark);
            else
                least = weir_min(least, other->watermark);
            any_counts |= !other->idle;
            any_idle |= other->idle;
        }
    }
    subtask->idle = any_idle && !any_counts;
    return subtask->idle ? most : least;
}

static weir_status fill_round(weir_hosted_subtask *subtask, size_t first, size_t count, weir_error *err) {
    const weir_message *message = &subtask->message;
    weir_round *round = &subtask->round;
    weir_batch *batch =
        &weir_round_batches(round, 0, subtask->plan->stages[subtask->stage].first_exchange)[subtask->index];
    if (!weir_round_reserve(round, count) || !weir_vector_reserve(batch, count)) return weir_out_of_memory(err);
    for (size_t i = 0; i < count; i++) {
        batch->items[i] = message->entries.items[first + i];
        batch->items[i].position = (uint32_t)i + 1;
    }
    batch->count = round->count = (uint32_t)count;
    round->origin = count != 0 ? message->head.origin : (weir_string){0};
    for (uint32_t timeline = 0; timeline < subtask->plan->timeline_count; timeline++) {
        weir_time *steps = weir_round_watermarks(round, timeline);
        if (count != 0) memcpy(steps, message->marks.items + first, count * sizeof *steps);
        steps[count] = subtask->watermark;
    }
    return WEIR_OK;
}

weir_status weir_subtask_run_empty(weir_hosted_subtask *subtask, weir_slice slice, weir_error *err) {
    weir_time start = subtask->watermark;
    weir_status status = fill_round(subtask, 0, 0, err);
    subtask->round.slice = slice;
    if (slice.last) subtask->watermark = slice.watermark;
    return status == WEIR_OK ? weir_subtask_run(subtask, start, err) : status;
}

/* In slices, so that what the timers emit leaves as it comes. */
static weir_status weather_storm(weir_hosted_subtask *subtask, weir_time target, weir_error *err) {
    weir_status status = WEIR_OK;
    for (bool last = false; status == WEIR_OK && !last;) {
        weir_timer_rank horizon = weir_task_stage_status(subtask->task, subtask->stage).horizon;
        last = !weir_ranks_before(horizon, (weir_timer_rank){target, UINT64_MAX});
        status = weir_subtask_run_empty(subtask, (weir_slice){subtask->stage, target, horizon, last}, err);
    }
    return status;
}

/* Replaces the sender's marks by the stage's own watermark, and adds one for after the last record. */
static weir_status settle_marks(weir_hosted_subtask *subtask, weir_error *err) {
    weir_message *message = &subtask->message;
    const weir_message_head *head = &message->head;
    if (!weir_vector_push(&message->marks, head->watermark)) return weir_out_of_memory(err);
    weir_channel *own = weir_channel_of(subtask, head->exchange, head->from);
    uint32_t from = subtask->plan->exchanges[head->exchange].from_stage;
    bool counts =
        subtask->plan->stages[subtask->stage].timeline >= 0 && (from == 0 || subtask->plan->stages[from].timeline >= 0);
    *own = (weir_channel){weir_max(own->watermark, head->watermark), head->idle};
    weir_time others = counts ? watermark_of_others(subtask, own, head->parallelism) : WEIR_TIME_MIN,
              watermark = subtask->watermark;
    for (size_t i = 0; i < message->marks.count; i++) {
        weir_time reached =
            head->idle && i == message->entries.count ? others : weir_min(message->marks.items[i], others);
        if (reached != WEIR_TIME_MAX || subtask->plan->has_event_timers) watermark = weir_max(watermark, reached);
        message->marks.items[i] = watermark;
    }
    return WEIR_OK;
}

static weir_status check_sender(const weir_hosted_subtask *subtask, weir_error *err) {
    const weir_message *message = &subtask->message;
    const weir_edge *edge = subtask->plan->exchanges[message->head.exchange].edge;
    if (edge->to->stage != subtask->stage || message->head.to != subtask->index ||
        (edge->route != WEIR_ROUTE_GATHER && message->head.parallelism != subtask->plan->parallelism))
        return weir_fail(
            err, WEIR_REFUSED,
            "the job's stages run at different parallelisms, so keys would go astray; give them all the same");
    if (message->entries.count != 0 && subtask->time_had_ended) return weir_refuse_after_end(edge->to, err);
    return WEIR_OK;
}

weir_status weir_subtask_receive(weir_hosted_subtask *subtask, weir_bytes bytes, weir_error *err) {
    const weir_message *message = &subtask->message;
    weir_status status = weir_message_decode(subtask->plan, bytes, &subtask->message, err);
    if (status == WEIR_OK) status = check_sender(subtask, err);
    if (status == WEIR_OK) status = settle_marks(subtask, err);
    const weir_time *marks = message->marks.items;
    for (size_t first = 0, count = message->entries.count; status == WEIR_OK;) {
        weir_time start = subtask->watermark,
                  horizon = weir_task_stage_status(subtask->task, subtask->stage).horizon.time;
        size_t calm = first;
        while (calm <= count && (marks[calm] < horizon || marks[calm] <= start || horizon == WEIR_TIME_MAX)) calm++;
        size_t end = WEIR_MIN(calm, count);
        if (calm > first) subtask->watermark = marks[calm - 1];
        status = fill_round(subtask, first, end - first, err);
        if (status == WEIR_OK) status = weir_subtask_run(subtask, start, err);
        if (status != WEIR_OK || calm > count) break;
        status = weather_storm(subtask, marks[calm], err);
        first = end;
    }
    return status;
}
