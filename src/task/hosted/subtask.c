/* A hosted subtask's start, upkeep, snapshots and end. */
#include <weir/arithmetic.h>

#include "base/error.h"
#include "task/hosted/inside.h"
#include "task/progress.h"

static weir_status refuse_storm(weir_error *err) {
    return weir_fail(err, WEIR_REFUSED,
                     "the checkpoint was taken while timers were firing, which only a local run can take up; start the "
                     "cluster job from a savepoint");
}

static weir_status open_sources(weir_hosted_subtask *subtask, weir_error *err) {
    const weir_environment *environment = subtask->environment;
    weir_chunk *held = NULL;
    weir_status status = weir_watermarks_new(environment, &subtask->watermarks, err);
    if (status == WEIR_OK) status = weir_progress_load(environment, subtask->watermarks, &subtask->pool, &held, err);
    if (status == WEIR_OK && held != NULL) status = refuse_storm(err);
    for (weir_chunk *next; held != NULL; held = next) {
        next = held->next;
        weir_chunk_return(&subtask->pool, held);
    }
    if (status == WEIR_OK) status = weir_feed_new(environment, &subtask->deferrals, &subtask->feed, err);
    return status == WEIR_OK ? weir_feed_open(subtask->feed, err) : status;
}

/* Subtasks that read nothing would say so, but timers must not depend on when that arrives. */
static void discount_silent_senders(weir_hosted_subtask *subtask) {
    const weir_plan *plan = subtask->plan;
    const weir_stage_plan *stage = &plan->stages[subtask->stage];
    if (stage->timeline < 0) return;
    for (uint32_t i = 0; i < plan->job->source_count; i++)
        if ((plan->timelines[stage->timeline] >> i & 1) != 0 && plan->job->sources[i]->source.parallel) return;
    for (uint32_t exchange = stage->first_exchange; exchange < stage->first_exchange + stage->exchange_count;
         exchange++)
        for (uint32_t sender = 1; plan->exchanges[exchange].from_stage == 0 && sender < WEIR_PARALLELISM_MAX; sender++)
            weir_channel_of(subtask, exchange, sender)->watermark = WEIR_TIME_MAX;
}

static weir_status resume_time(weir_hosted_subtask *subtask, weir_error *err) {
    discount_silent_senders(subtask);
    weir_stage_status restored = weir_task_stage_status(subtask->task, subtask->stage);
    subtask->watermark = restored.watermark;
    subtask->time_had_ended = restored.watermark == WEIR_TIME_MAX;
    return restored.advancing ? refuse_storm(err) : WEIR_OK;
}

weir_status weir_subtask_open(const weir_environment *environment, weir_store_options store, weir_executor connectors,
                              weir_courier courier, weir_hosted_subtask **out, weir_error *err) {
    weir_hosted_subtask *subtask = *out = calloc(1, sizeof *subtask);
    if (subtask == NULL) return weir_out_of_memory(err);
    subtask->environment = environment;
    subtask->plan = environment->plan;
    subtask->stage = environment->hosted->stage;
    subtask->index = environment->hosted->subtask;
    subtask->courier = courier;
    subtask->deferrals.executor = connectors;
    size_t channels = ((size_t)subtask->plan->exchange_count + 1) * WEIR_PARALLELISM_MAX;
    subtask->channels = calloc(channels, sizeof *subtask->channels);
    if (subtask->channels == NULL) return weir_out_of_memory(err);
    for (size_t i = 0; i < channels; i++) subtask->channels[i].watermark = WEIR_TIME_MIN;
    weir_status status = weir_round_init(&subtask->round, subtask->plan, err);
    if (status == WEIR_OK)
        status = weir_task_new(environment, subtask->index, store, &subtask->deferrals, &subtask->task, err);
    if (status == WEIR_OK) status = subtask->stage == 0 ? open_sources(subtask, err) : resume_time(subtask, err);
    return status == WEIR_OK ? weir_task_open(subtask->task, err) : status;
}

weir_status weir_subtask_close(weir_hosted_subtask *subtask, weir_error *err) {
    weir_error later;
    weir_status status = subtask->feed != NULL ? weir_feed_close(subtask->feed, err) : WEIR_OK;
    weir_status closed =
        subtask->task != NULL ? weir_task_close(subtask->task, status == WEIR_OK ? err : &later) : WEIR_OK;
    return status == WEIR_OK ? closed : status;
}

void weir_subtask_free(weir_hosted_subtask *subtask) {
    if (subtask == NULL) return;
    weir_task_free(subtask->task);
    weir_feed_free(subtask->feed);
    weir_watermarks_free(subtask->watermarks);
    weir_chunk_pool_destroy(&subtask->pool);
    weir_round_destroy(&subtask->round);
    weir_message_destroy(&subtask->message);
    weir_manifest_free(subtask->sources);
    weir_buf_destroy(&subtask->outgoing);
    weir_buf_destroy(&subtask->origin);
    free(subtask->channels);
    free(subtask);
}

weir_status weir_subtask_tick(weir_hosted_subtask *subtask, weir_time *again_at, weir_error *err) {
    weir_status status = weir_deferrals_check(&subtask->deferrals, err);
    if (status == WEIR_OK && weir_task_next_timer(subtask->task) <= weir_clock_now(&subtask->environment->clock))
        status = weir_subtask_run_empty(subtask, (weir_slice){0}, err);
    if (status == WEIR_OK) status = weir_task_tidy(subtask->task, again_at, err);
    if (status == WEIR_OK) *again_at = weir_min(*again_at, weir_task_next_timer(subtask->task));
    return status;
}

/* Snapshots */

static weir_status join_shares(const weir_hosted_subtask *subtask, const weir_manifest *task_share, weir_manifest **out,
                               weir_error *err) {
    weir_status status = weir_barrier_manifest(subtask->environment, &subtask->barrier, out, err);
    if (status == WEIR_OK) status = weir_manifest_merge(*out, subtask->sources, err);
    if (status == WEIR_OK) status = weir_manifest_merge(*out, task_share, err);
    if (status == WEIR_OK) (*out)->time_ended = subtask->watermark == WEIR_TIME_MAX;
    return status;
}

weir_status weir_subtask_barrier(weir_hosted_subtask *subtask, const weir_barrier *barrier, weir_manifest **head,
                                 weir_error *err) {
    *head = NULL;
    subtask->barrier = *barrier;
    weir_manifest_free(subtask->sources);
    weir_status status = weir_manifest_new(&subtask->sources, err);
    if (status == WEIR_OK && subtask->feed != NULL)
        status = weir_feed_snapshot(subtask->feed, barrier->request.id, false, subtask->sources, err);
    if (status == WEIR_OK && subtask->feed != NULL)
        status = weir_progress_save(subtask->plan, subtask->watermarks, NULL, subtask->sources, err);
    if (status == WEIR_OK) status = weir_task_barrier(subtask->task, barrier, err);
    return status == WEIR_OK ? join_shares(subtask, weir_task_share(subtask->task), head, err) : status;
}

weir_status weir_subtask_snapshot_step(weir_hosted_subtask *subtask, weir_progress *progress, weir_manifest **whole,
                                       weir_error *err) {
    const weir_manifest *share;
    *whole = NULL;
    weir_status status = weir_task_snapshot_step(subtask->task, progress, &share, err);
    if (*progress != WEIR_PROGRESS_DONE) return status;
    if (status == WEIR_OK) status = join_shares(subtask, share, whole, err);
    weir_task_conclude(subtask->task, status == WEIR_OK);
    return status;
}

weir_status weir_subtask_commit(weir_hosted_subtask *subtask, uint64_t id, weir_error *err) {
    weir_status status = weir_task_commit(subtask->task, id, err);
    return status == WEIR_OK && subtask->feed != NULL ? weir_feed_confirm(subtask->feed, id, err) : status;
}

weir_task_stats weir_subtask_measure(const weir_hosted_subtask *subtask, uint64_t *rejected) {
    *rejected = subtask->rejects.total;
    return weir_task_measure(subtask->task);
}
