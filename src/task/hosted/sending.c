/* A hosted subtask's rounds, and the messages that they leave. Stage 0 gets them from its feed. */
#include "base/error.h"
#include "task/hosted/inside.h"
#include "task/operator.h"

static weir_status send_exchange(weir_hosted_subtask *subtask, uint32_t exchange, weir_time start, weir_error *err) {
    const weir_round *round = &subtask->round;
    const weir_edge *edge = subtask->plan->exchanges[exchange].edge;
    int timeline = subtask->plan->stages[edge->to->stage].timeline;
    const weir_time *marks =
        subtask->stage == 0 && timeline >= 0 ? weir_round_watermarks(round, (uint32_t)timeline) : NULL;
    weir_message_head head = {.from = subtask->index,
                              .parallelism = subtask->plan->parallelism,
                              .exchange = exchange,
                              .watermark = WEIR_TIME_MIN,
                              .origin = round->origin};
    if (timeline >= 0) {
        head.watermark = marks != NULL ? marks[round->count] : subtask->watermark;
        head.idle = marks != NULL ? weir_watermarks_idle(subtask->watermarks, (uint32_t)timeline) : subtask->idle;
    }
    for (; head.to < (edge->route == WEIR_ROUTE_GATHER ? 1 : head.parallelism); head.to++) {
        weir_channel *told = weir_channel_of(subtask, exchange, head.to);
        bool has_records = weir_round_batches(round, head.from, exchange)[head.to].count != 0;
        if (!has_records && told->watermark == head.watermark && told->idle == head.idle) continue;
        *told = (weir_channel){head.watermark, head.idle};
        subtask->outgoing.size = 0;
        weir_message_encode(&head, round, marks, start, &subtask->outgoing);
        if (subtask->outgoing.failed) return weir_out_of_memory(err);
        weir_status status =
            subtask->courier.send(subtask->courier.context, edge->to->stage, weir_buf_bytes(&subtask->outgoing), err);
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

weir_status weir_subtask_run(weir_hosted_subtask *subtask, weir_time start, weir_error *err) {
    weir_round *round = &subtask->round;
    uint32_t failed_at;
    bool has_work = subtask->stage != 0 || round->chunk != NULL;
    weir_status status = has_work ? weir_task_run(subtask->task, subtask->stage, round, &failed_at, err) : WEIR_OK;
    if (status == WEIR_OK) status = weir_reject_rate_add(&subtask->rejects, round, subtask->environment, err);
    for (uint32_t exchange = 0; status == WEIR_OK && exchange < subtask->plan->exchange_count; exchange++)
        if (subtask->plan->exchanges[exchange].from_stage == subtask->stage)
            status = send_exchange(subtask, exchange, start, err);
    weir_round_reset(round);
    return status;
}

/* Later stages are in other processes, and can name a record only by its distance from this one. */
static void note_origin(weir_hosted_subtask *subtask, const weir_chunk *chunk) {
    weir_buf *origin = &subtask->origin;
    origin->size = subtask->outgoing.size = 0;
    weir_task_locate(subtask->task, chunk, 0, origin, &subtask->outgoing);
    subtask->round.origin = weir_bytes_string(weir_buf_bytes(origin));
}

static weir_status pass_on(weir_hosted_subtask *subtask, weir_chunk *chunk, weir_error *err) {
    weir_time no_storms[WEIR_NODES_MAX]; /* Each later stage slices its own. */
    for (uint32_t i = 0; i < subtask->plan->timeline_count; i++) no_storms[i] = WEIR_TIME_MAX;
    chunk->users = 1;
    weir_status status = weir_task_decode(subtask->task, chunk, err);
    if (status == WEIR_OK) status = weir_watermarks_admit(subtask->watermarks, chunk, no_storms, &subtask->round, err);
    if (status == WEIR_OK && chunk->count != 0 && subtask->plan->stages[0].sends) note_origin(subtask, chunk);
    return status == WEIR_OK ? weir_subtask_run(subtask, WEIR_TIME_MIN, err) : status;
}

weir_status weir_subtask_read(weir_hosted_subtask *subtask, weir_poll *poll, weir_rest *rest, weir_error *err) {
    weir_status status;
    *poll = WEIR_IDLE;
    do { /* A barrier may follow, so no news of splits can stay behind. */
        weir_time leads[WEIR_SOURCES_MAX];
        for (uint32_t i = 0; i < subtask->plan->job->source_count; i++)
            leads[i] = weir_watermarks_lead(subtask->watermarks, i);
        weir_chunk *chunk = weir_chunk_take(&subtask->pool);
        if (chunk == NULL) return weir_out_of_memory(err);
        status = weir_feed_read(subtask->feed, leads, chunk, err);
        if (status == WEIR_OK && (chunk->bytes.size != 0 || chunk->events.count != 0)) {
            *poll = WEIR_MORE;
            status = pass_on(subtask, chunk, err);
        }
        weir_chunk_return(&subtask->pool, chunk);
    } while (status == WEIR_OK && weir_feed_has_news(subtask->feed));
    *rest = (weir_rest){.until_us = INT64_MAX};
    weir_feed_rest(subtask->feed, rest);
    if (status != WEIR_OK || !weir_feed_has_ended(subtask->feed)) return status;
    *poll = WEIR_END;
    return weir_reject_rate_end(&subtask->rejects, subtask->environment, err);
}

/* Flink deletes the checkpoints of a job that ends by itself. Any other is being stopped, into a savepoint. */
static bool ends_for_good(const weir_hosted_subtask *subtask) {
    const weir_job *job = subtask->plan->job;
    for (uint32_t i = 0; i < job->source_count; i++)
        if (job->sources[i]->source.endless) return false;
    return !subtask->environment->keep_open;
}

static weir_status drain_timers(weir_hosted_subtask *subtask, weir_error *err) {
    bool is_final = ends_for_good(subtask);
    weir_status status;
    do {
        subtask->round.is_final = is_final;
        status = weir_subtask_run_empty(subtask, (weir_slice){0}, err);
    } while (status == WEIR_OK && weir_task_stage_status(subtask->task, subtask->stage).timers_left);
    const weir_node *head = subtask->plan->stages[subtask->stage].head;
    if (status == WEIR_OK && is_final && weir_node_has_keyed_state(head))
        weir_tell_of_waiting(&subtask->environment->logger, head,
                             weir_operator_count_waiting(weir_task_operator(subtask->task, head)),
                             "with --keep-open and flink stop, a savepoint would keep that");
    return status;
}

weir_status weir_subtask_drain(weir_hosted_subtask *subtask, weir_error *err) {
    if (subtask->stage != 0) return drain_timers(subtask, err);
    weir_poll poll;
    weir_rest rest;
    weir_status status = weir_feed_drain(subtask->feed, err);
    return status == WEIR_OK ? weir_subtask_read(subtask, &poll, &rest, err) : status;
}
