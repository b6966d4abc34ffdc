#include "connectors/kafka/watcher.h"

#include <errno.h>

#include "base/clock.h"
#include "base/error.h"

enum { ASK_MS = 2000, NS_PER_S = 1000000000 };

static void look_at_topic(weir_watcher *watcher) {
    int32_t count = 0;
    rd_kafka_resp_err_t code = weir_kafka_count_partitions(watcher->client, ASK_MS, &count);
    watcher->topic_is_gone = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    watcher->is_reachable = code >= RD_KAFKA_RESP_ERR_NO_ERROR;
    if (count > watcher->partitions) watcher->partitions = count;
}

static void ask_leaders(weir_watcher *watcher, rd_kafka_topic_partition_list_t *list) {
    for (int i = 0; i < list->cnt; i++) list->elems[i].offset = RD_KAFKA_OFFSET_END;
    (void)rd_kafka_offsets_for_times(watcher->client->handle, list, ASK_MS);
    rd_kafka_topic_partition_list_destroy(list);
}

static void *watch(void *context) {
    weir_watcher *watcher = context;
    int64_t due_ns = weir_monotonic_ns() + watcher->interval * 1000000;
    pthread_mutex_lock(&watcher->mutex);
    while (watcher->running) {
        rd_kafka_topic_partition_list_t *list = watcher->to_rouse;
        bool is_due = weir_monotonic_ns() >= due_ns;
        if (list == NULL && !is_due) {
            pthread_cond_clockwait(&watcher->changed, &watcher->mutex, CLOCK_MONOTONIC,
                                   &(struct timespec){due_ns / NS_PER_S, due_ns % NS_PER_S});
            continue;
        }
        watcher->to_rouse = NULL;
        pthread_mutex_unlock(&watcher->mutex);
        if (list != NULL) ask_leaders(watcher, list);
        if (is_due) {
            look_at_topic(watcher);
            due_ns = weir_monotonic_ns() + watcher->interval * 1000000;
        }
        pthread_mutex_lock(&watcher->mutex);
    }
    pthread_mutex_unlock(&watcher->mutex);
    return NULL;
}

weir_status weir_watcher_start(weir_watcher *watcher, weir_kafka_client *client, int32_t partitions,
                               weir_duration interval, weir_error *err) {
    *watcher = (weir_watcher){.partitions = partitions,
                              .is_reachable = true,
                              .client = client,
                              .interval = interval,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .running = true};
    int failure = pthread_create(&watcher->thread, NULL, watch, watcher);
    if (failure == 0) return WEIR_OK;
    watcher->running = false;
    return weir_fail_errno(err, failure, "cannot start a thread for %s", client->topic->identity);
}

void weir_watcher_stop(weir_watcher *watcher) {
    if (!watcher->running) return;
    pthread_mutex_lock(&watcher->mutex);
    watcher->running = false;
    pthread_cond_signal(&watcher->changed);
    pthread_mutex_unlock(&watcher->mutex);
    pthread_join(watcher->thread, NULL);
    if (watcher->to_rouse != NULL) rd_kafka_topic_partition_list_destroy(watcher->to_rouse);
}

void weir_watcher_rouse(weir_watcher *watcher, rd_kafka_topic_partition_list_t *list) {
    pthread_mutex_lock(&watcher->mutex);
    if (watcher->to_rouse != NULL) rd_kafka_topic_partition_list_destroy(watcher->to_rouse);
    watcher->to_rouse = list;
    pthread_cond_signal(&watcher->changed);
    pthread_mutex_unlock(&watcher->mutex);
}
