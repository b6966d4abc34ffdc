#include "task/feed.h"

#include <weir/arithmetic.h>

#include "base/error.h"
#include "task/source.h"

enum { SILENT_WAIT_US = 2000000 };

struct weir_feed {
    weir_workspace workspace;
    const weir_job *job;
    weir_source_instance *instances;
    size_t count;
    size_t turn;
    uint64_t broadcast_only; /* Sources of rules and the like, which are read before the records that they apply to. */
    int64_t started_us;
    bool has_told_of_wait;
    uint32_t running[WEIR_SOURCES_MAX]; /* Instances that have not ended. */
    weir_split_news news[WEIR_SOURCES_MAX];
};

static uint32_t instances_of(const weir_environment *environment, uint32_t source) {
    return environment->plan->job->sources[source]->source.parallel ? environment->plan->parallelism : 1;
}

/* A hosted subtask has its own instance of each source, or none: sources with only one are all on subtask 0. */
static weir_status add_instances(weir_feed *feed, uint32_t source, weir_error *err) {
    const weir_hosted_part *hosted = feed->workspace.environment->hosted;
    uint32_t count = instances_of(feed->workspace.environment, source);
    weir_status status = weir_vector_push(&feed->news[source].before, (weir_split_event){WEIR_SOURCE_OPENED, count, 0})
                             ? WEIR_OK
                             : weir_out_of_memory(err);
    for (uint32_t subtask = 0; status == WEIR_OK && subtask < count; subtask++) {
        if (hosted != NULL && hosted->subtask != subtask) continue;
        feed->running[source]++;
        status = weir_source_instance_init(&feed->instances[feed->count++], source, subtask, count, &feed->workspace,
                                           &feed->news[source], err);
    }
    if (feed->running[source] == 0 &&
        !weir_vector_push(&feed->news[source].before, (weir_split_event){WEIR_SOURCE_DRAINED, 0, 0}))
        return weir_out_of_memory(err);
    return status;
}

weir_status weir_feed_new(const weir_environment *environment, weir_deferrals *deferrals, weir_feed **out,
                          weir_error *err) {
    const weir_job *job = environment->plan->job;
    weir_feed *feed = *out = calloc(1, sizeof *feed);
    if (feed == NULL) return weir_out_of_memory(err);
    feed->workspace.environment = environment;
    feed->workspace.deferrals = deferrals;
    feed->job = job;
    feed->started_us = weir_clock_steady_us(&environment->clock);
    feed->broadcast_only = weir_job_broadcast_sources(job);
    feed->instances = calloc((size_t)job->source_count * environment->plan->parallelism, sizeof *feed->instances);
    weir_status status = feed->instances != NULL ? WEIR_OK : weir_out_of_memory(err);
    for (uint32_t source = 0; status == WEIR_OK && source < job->source_count; source++)
        status = add_instances(feed, source, err);
    if (status != WEIR_OK) {
        weir_feed_free(feed);
        *out = NULL;
    }
    return status;
}

weir_status weir_feed_open(weir_feed *feed, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < feed->count; i++)
        status = weir_operator_open(&feed->instances[i].op, err);
    return status;
}

weir_status weir_feed_close(weir_feed *feed, weir_error *err) {
    const weir_executor *executor = &feed->workspace.deferrals->executor;
    executor->drain(executor->context);
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < feed->count; i++) {
        weir_error later;
        weir_status closed = weir_operator_close(&feed->instances[i].op, status == WEIR_OK ? err : &later);
        if (status == WEIR_OK) status = closed;
    }
    return status;
}

void weir_feed_free(weir_feed *feed) {
    if (feed == NULL) return;
    for (size_t i = 0; i < feed->count; i++) weir_source_instance_destroy(&feed->instances[i]);
    for (uint32_t source = 0; source < feed->job->source_count; source++) {
        free(feed->news[source].before.items);
        free(feed->news[source].after.items);
    }
    weir_arena_destroy(&feed->workspace.scratch);
    weir_buf_destroy(&feed->workspace.bytes);
    free(feed->instances);
    free(feed);
}

/* Reading */

static bool is_live(const weir_source_instance *instance) {
    return !instance->ended && instance->reads_allowed > 0;
}

static bool is_due(const weir_source_instance *instance, int64_t now_us) {
    return is_live(instance) && now_us - instance->read_at_us >= instance->pause_us;
}

/* Rules come first: all of them if they end, and what an input holds at the start if they do not. */
static bool goes_first(const weir_feed *feed, const weir_source_instance *instance) {
    const weir_node *node = instance->op.node;
    return (feed->broadcast_only >> instance->source & 1) != 0 && is_live(instance) &&
           (!node->source.endless || (node->endpoint != NULL && !instance->has_run_dry));
}

static weir_source_instance *awaited(const weir_feed *feed) {
    for (size_t i = 0; feed->broadcast_only != 0 && i < feed->count; i++)
        if (goes_first(feed, &feed->instances[i])) return &feed->instances[i];
    return NULL;
}

static void tell_of_wait(weir_feed *feed, const weir_source_instance *instance, int64_t now_us) {
    if (feed->job->source_count == 1 || feed->has_told_of_wait || now_us - feed->started_us < SILENT_WAIT_US) return;
    feed->has_told_of_wait = true;
    weir_say(&feed->workspace.environment->logger,
             "'%s' is broadcast, so the other inputs wait for its end; if it has none, %s",
             weir_node_name(instance->op.node),
             instance->op.node->endpoint != NULL ? "pass --follow" : "declare it .endless");
}

static weir_source_instance *choose(weir_feed *feed, const weir_time *leads, int64_t now_us) {
    weir_source_instance *first = awaited(feed);
    if (first != NULL && first->has_run_dry) tell_of_wait(feed, first, now_us);
    if (first != NULL) return is_due(first, now_us) ? first : NULL;
    weir_time hindmost = WEIR_TIME_MAX;
    for (size_t i = 0; i < feed->count; i++) {
        weir_source_instance *instance = &feed->instances[i];
        if (is_due(instance, now_us) && instance->op.node->timestamp != NULL)
            hindmost = weir_int64_min(hindmost, leads[instance->source]);
    }
    for (size_t i = 0; i < feed->count; i++) {
        weir_source_instance *instance = &feed->instances[feed->turn++ % feed->count];
        if (is_due(instance, now_us) && (instance->op.node->timestamp == NULL || leads[instance->source] <= hindmost))
            return instance;
    }
    return NULL;
}

static void hand_over(weir_split_events *events, weir_chunk *chunk) {
    weir_split_events empty = chunk->events;
    chunk->events = *events;
    *events = empty;
}

static int source_with_news(const weir_feed *feed) {
    for (uint32_t source = 0; source < feed->job->source_count; source++)
        if (feed->news[source].before.count != 0 || feed->news[source].after.count != 0) return (int)source;
    return -1;
}

weir_status weir_feed_read(weir_feed *feed, const weir_time *leads, weir_chunk *chunk, weir_error *err) {
    int64_t now_us = weir_clock_steady_us(&feed->workspace.environment->clock);
    int64_t charged_us = now_us;
    /* A source that has just gone idle is not due, so this ends. One that keeps saying WEIR_MORE gets one try. */
    for (size_t tries = 0; tries <= feed->count; tries++) {
        int source = source_with_news(feed);
        if (source >= 0) {
            weir_split_news *news = &feed->news[source];
            chunk->source = (uint32_t)source;
            hand_over(news->before.count != 0 ? &news->before : &news->after, chunk);
            break;
        }
        weir_source_instance *instance = tries < feed->count ? choose(feed, leads, now_us) : NULL;
        if (instance == NULL) break;
        const weir_clock *clock = &feed->workspace.environment->clock;
        weir_status status = weir_source_instance_read(instance, chunk, now_us, err);
        chunk->read_at_us = WEIR_MEASURES ? weir_clock_steady_us(clock) : now_us;
        instance->op.busy_us += (uint64_t)(chunk->read_at_us - charged_us);
        charged_us = chunk->read_at_us;
        if (status != WEIR_OK) return status;
        if (instance->ended && --feed->running[instance->source] == 0 &&
            !weir_vector_push(&instance->news->after, (weir_split_event){WEIR_SOURCE_ENDED, 0, 0}))
            return weir_out_of_memory(err);
        if (chunk->bytes.size == 0) continue;
        hand_over(&instance->news->before, chunk);
        break;
    }
    return WEIR_OK;
}

bool weir_feed_has_news(const weir_feed *feed) {
    return source_with_news(feed) >= 0;
}

bool weir_feed_has_ended(const weir_feed *feed) {
    for (uint32_t source = 0; source < feed->job->source_count; source++)
        if (feed->running[source] != 0) return false;
    return !weir_feed_has_news(feed);
}

weir_status weir_feed_drain(weir_feed *feed, weir_error *err) {
    for (size_t i = 0; i < feed->count; i++) feed->instances[i].ended = true;
    for (uint32_t source = 0; source < feed->job->source_count; source++) {
        feed->running[source] = 0;
        if (!weir_vector_push(&feed->news[source].after, (weir_split_event){WEIR_SOURCE_DRAINED, 0, 0}))
            return weir_out_of_memory(err);
    }
    return WEIR_OK;
}

void weir_rest_until(weir_rest *rest, const weir_clock *clock, weir_time time) {
    enum { LONGEST_REST_MS = 1000 }; /* In case the wall clock is set meanwhile. */
    if (time == WEIR_TIME_MAX) return;
    weir_time now = weir_clock_now(clock);
    weir_duration left = time <= now ? 0 : weir_int64_min(time - now, LONGEST_REST_MS);
    rest->until_us = weir_int64_min(rest->until_us, weir_clock_steady_us(clock) + left * 1000);
}

void weir_feed_rest(const weir_feed *feed, weir_rest *rest) {
    const weir_source_instance *first = awaited(feed);
    for (size_t i = 0; i < feed->count; i++) {
        const weir_source_instance *instance = &feed->instances[i];
        if (!is_live(instance) || (first != NULL && instance != first)) continue;
        rest->until_us = weir_int64_min(rest->until_us, instance->read_at_us + instance->pause_us);
        if (instance->fd >= 0 && rest->fd_count < WEIR_WAKE_FDS_MAX) rest->fds[rest->fd_count++] = instance->fd;
    }
}

void weir_feed_nudge(weir_feed *feed) {
    for (size_t i = 0; i < feed->count; i++) feed->instances[i].pause_us = 0;
}

void weir_feed_allow(weir_feed *feed, uint32_t source, uint64_t reads) {
    for (size_t i = 0; i < feed->count; i++)
        if (feed->instances[i].source == source) feed->instances[i].reads_allowed = reads;
}

void weir_feed_add_readings(weir_feed *feed, weir_reading *readings) {
    for (size_t i = 0; i < feed->count; i++) {
        weir_operator *op = &feed->instances[i].op;
        weir_reading own;
        weir_operator_read(op, 0, &own);
        own.records_in = own.records_out = 0; /* Stage 0 counts them. */
        weir_reading_add(&readings[op->node->index], &own);
    }
}

weir_context *weir_feed_context(weir_feed *feed, const weir_node *source, uint32_t subtask) {
    weir_source_instance *instance = feed->instances;
    while (instance->op.node != source) instance++;
    return &instance[subtask].op.call.context;
}

/* Snapshots */

weir_status weir_feed_snapshot(weir_feed *feed, uint64_t id, bool repeats, weir_manifest *share, weir_error *err) {
    for (size_t i = 0; i < feed->count; i++) {
        weir_operator *op = &feed->instances[i].op;
        weir_status status = repeats ? WEIR_OK : weir_operator_notify(op, op->node->source.snapshot, id, err);
        if (status != WEIR_OK) return status;
        if (weir_operator_save(op, share, err) == NULL) return err->status;
    }
    return WEIR_OK;
}

weir_status weir_feed_confirm(weir_feed *feed, uint64_t id, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < feed->count; i++) {
        weir_operator *op = &feed->instances[i].op;
        status = weir_operator_notify(op, op->node->source.confirm, id, err);
    }
    return status;
}
