/* source.c: reads a topic. Each partition is a split, and each chunk holds a run of one partition's messages.
 * Partitions are assigned by number, and the group only receives offsets: the checkpoint alone says where to go on. */
#include <inttypes.h>
#include <weir/metrics.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "connectors/hook.h"
#include "connectors/kafka/input.h"
#include "connectors/kafka/watcher.h"
#include "record/text.h"

enum {
    CHUNK_BYTES = 128 << 10,
    PENDING_NS = 250000000,
    BATCH_MESSAGES = 512,
    /* Each is well below what librdkafka fetches ahead. */
    ROUSE_MESSAGES = 8192,
    ROUSE_BYTES = 8 << 20,
    DISCOVERY_MS = 10000,
};

WEIR_INSTANCE(
    reading, struct {
        weir_kafka_client client;
        weir_watcher watcher;
        weir_partitions partitions;
        size_t unfinished;
        rd_kafka_queue_t *messages;
        rd_kafka_queue_t *commits;
        rd_kafka_topic_partition_list_t *snapshot;
        uint64_t snapshot_id;

        rd_kafka_message_t *batch[BATCH_MESSAGES];
        size_t batch_size;
        size_t batch_used;
        weir_buf headers;
        size_t messages_since_rousing;
        size_t bytes_since_rousing;
        int64_t told_pending_ns;

        rd_kafka_resp_err_t commit_error;
        rd_kafka_resp_err_t told_commit_error;
        bool told_unreachable;
    });

static weir_status assign_from(weir_context *ctx, reading_instance *self, size_t index, weir_error *err) {
    const weir_partitions *partitions = &self->partitions;
    if (index == partitions->own.count) return WEIR_OK;
    for (size_t i = index; i < partitions->own.count; i++) {
        uint64_t split = (uint64_t)weir_partition_id(partitions, i);
        weir_split_add(ctx, split);
        if (partitions->own.items[i].next < partitions->own.items[i].end)
            self->unfinished++;
        else
            weir_split_end(ctx, split);
    }
    rd_kafka_topic_partition_list_t *list = weir_partitions_list(partitions, self->client.topic, index);
    rd_kafka_error_t *error = rd_kafka_incremental_assign(self->client.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    rd_kafka_error_destroy(error);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ? WEIR_OK : weir_kafka_fail(&self->client, code, "start reading", err);
}

static void open_source(weir_context *ctx) {
    const weir_topic_input *input = weir_config(ctx);
    reading_instance *self = weir_instance(ctx, reading);
    const weir_setting defaults[] = {
        {"group.id", input->group},
        {"check.crcs", "true"},
        {"fetch.wait.max.ms", "100"},
        {"fetch.max.bytes", "16777216"},
        {"queued.min.messages", "30000"},
        {"session.timeout.ms", "6000"}, /* It bounds the wait for a last commit to a cluster that is down. */
        {0}};
    static const weir_setting fixed[] = {{"enable.auto.commit", "false"},
                                         {"enable.auto.offset.store", "false"},
                                         {"auto.offset.reset", "error"},
                                         {"enable.partition.eof", "true"},
                                         {0}};
    self->partitions = (weir_partitions){.first = (int32_t)weir_subtask(ctx), .step = (int32_t)weir_parallelism(ctx)};
    weir_error err;
    weir_status status = weir_kafka_open(&self->client, &input->reader.topic,
                                         &(weir_kafka_role){RD_KAFKA_CONSUMER, defaults, fixed, false}, &err);
    if (status == WEIR_OK && !weir_convention_restore(input->reader.convention, ctx)) return;
    if (status == WEIR_OK) status = weir_kafka_connect(&self->client, &self->partitions.cluster, &err);
    if (status == WEIR_OK) status = weir_offsets_restore(ctx, &self->client, &self->partitions, &err);
    if (status == WEIR_OK)
        status = weir_watcher_start(&self->watcher, &self->client, self->partitions.cluster.partitions,
                                    input->discovery_interval, &err);
    if (!weir_hook_ok(ctx, status, &err)) return;
    self->messages = rd_kafka_queue_get_consumer(self->client.handle);
    self->commits = rd_kafka_queue_get_main(self->client.handle);
    weir_hook_ok(ctx, assign_from(ctx, self, 0, &err), &err);
}

static void close_source(weir_context *ctx) {
    reading_instance *self = weir_instance(ctx, reading);
    weir_watcher_stop(&self->watcher);
    while (self->batch_used < self->batch_size) rd_kafka_message_destroy(self->batch[self->batch_used++]);
    if (self->snapshot != NULL) rd_kafka_topic_partition_list_destroy(self->snapshot);
    if (self->messages != NULL) {
        (void)rd_kafka_consumer_close(self->client.handle);
        rd_kafka_queue_destroy(self->messages);
        rd_kafka_queue_destroy(self->commits);
    }
    weir_kafka_close(&self->client);
    free(self->partitions.own.items);
    weir_buf_destroy(&self->headers);
}

/* Reading */

static weir_status keep_up_with_cluster(weir_context *ctx, reading_instance *self, weir_error *err) {
    const weir_topic_input *input = weir_config(ctx);
    const weir_topic *topic = self->client.topic;
    weir_kafka_news news = weir_kafka_hear(&self->client);
    if (self->watcher.topic_is_gone)
        return weir_fail(err, WEIR_IO, "%s is gone from %s", topic->identity, topic->servers);
    if (self->told_unreachable == self->watcher.is_reachable) {
        self->told_unreachable = !self->told_unreachable;
        if (self->told_unreachable)
            weir_log(ctx, "waiting for %s, which cannot be reached: %s", topic->identity, news.last_trouble);
        else
            weir_log(ctx, "%s can be reached again", topic->identity);
    }
    if (input->stops_at_end) return WEIR_OK;
    size_t known = self->partitions.own.count;
    weir_status status = weir_partitions_grow(&self->partitions, self->watcher.partitions, err);
    return status == WEIR_OK ? assign_from(ctx, self, known, err) : status;
}

static const rd_kafka_message_t *peek(reading_instance *self) {
    if (self->batch_used == self->batch_size) {
        ssize_t count = rd_kafka_consume_batch_queue(self->messages, 0, self->batch, BATCH_MESSAGES);
        self->batch_size = count > 0 ? (size_t)count : 0;
        self->batch_used = 0;
        self->messages_since_rousing += self->batch_size;
    }
    return self->batch_used < self->batch_size ? self->batch[self->batch_used] : NULL;
}

static weir_bytes headers_of(const rd_kafka_message_t *message, weir_buf *out) {
    rd_kafka_headers_t *headers = NULL;
    const char *name;
    const void *value;
    size_t size;
    out->size = 0;
    if (rd_kafka_message_headers(message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return weir_buf_bytes(out);
    for (size_t i = 0; rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        weir_put_sized(out, weir_string_bytes(weir_text(name)));
        weir_put_nullable(out, (weir_bytes){value, size});
    }
    return weir_buf_bytes(out);
}

static void add_message(const weir_topic_input *input, reading_instance *self, const rd_kafka_message_t *message,
                        weir_buf *chunk) {
    weir_message copy = {rd_kafka_message_timestamp(message, NULL),
                         {message->key, message->key_len},
                         {message->payload, message->len},
                         {NULL, 0}};
    if (input->reader.needs_headers) copy.headers = headers_of(message, &self->headers);
    if (chunk->size == 0) weir_begin_message_chunk(chunk, message->partition);
    weir_add_to_message_chunk(chunk, message->offset, &copy);
    chunk->failed |= self->headers.failed;
}

/* librdkafka tries again after the others. A restart looks at the offsets, and says what is missing. */
static void judge_error(weir_context *ctx, reading_instance *self, const rd_kafka_message_t *message) {
    rd_kafka_resp_err_t code = message->err;
    weir_error err;
    bool stuck = code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || code == RD_KAFKA_RESP_ERR__BAD_MSG ||
                 code == RD_KAFKA_RESP_ERR__FATAL || code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
    if (weir_kafka_fail(&self->client, code, "read", &err) != WEIR_IO || stuck)
        weir_fail_job(ctx, err.status, "%s, in partition %" PRId32 " at offset %" PRId64 ": %s", err.message,
                      message->partition, message->offset, rd_kafka_message_errstr(message));
}

/* Offsets have gaps, as transaction markers and aborted records take some. So the end may show only as an event. */
static void take(weir_context *ctx, const weir_topic_input *input, reading_instance *self,
                 const rd_kafka_message_t *message, weir_buf *chunk) {
    weir_partition *partition = &self->partitions.own.items[message->partition / self->partitions.step];
    if (partition->next >= partition->end) return;
    bool is_record = message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (is_record && message->offset < partition->end) {
        if (chunk->size == 0) weir_split_select(ctx, (uint64_t)message->partition);
        add_message(input, self, message, chunk);
    }
    partition->next = WEIR_MIN(WEIR_MAX(partition->next, message->offset + is_record), partition->end);
    if (!is_record) weir_split_caught_up(ctx, (uint64_t)message->partition);
    if (partition->next < partition->end) return;
    weir_split_end(ctx, (uint64_t)message->partition);
    self->unfinished--;
}

/* By the ends that the last fetches gave, which costs no request. */
static void tell_pending(weir_context *ctx, reading_instance *self) {
    int64_t now_ns = weir_monotonic_ns();
    if (now_ns - self->told_pending_ns < PENDING_NS) return;
    self->told_pending_ns = now_ns;
    uint64_t pending = 0;
    for (size_t i = 0; i < self->partitions.own.count; i++) {
        const weir_partition *partition = &self->partitions.own.items[i];
        int64_t first, end;
        if (rd_kafka_get_watermark_offsets(self->client.handle, self->client.topic->name,
                                           weir_partition_id(&self->partitions, i), &first,
                                           &end) != RD_KAFKA_RESP_ERR_NO_ERROR)
            continue;
        int64_t next = partition->next >= 0 ? partition->next : WEIR_MAX(first, 0);
        if (WEIR_MIN(end, partition->end) > next) pending += (uint64_t)(WEIR_MIN(end, partition->end) - next);
    }
    weir_set_pending(ctx, pending);
}

static weir_poll cut(weir_context *ctx, weir_buf *chunk) {
    const weir_topic_input *input = weir_config(ctx);
    reading_instance *self = weir_instance(ctx, reading);
    weir_error err;
    if (!weir_hook_ok(ctx, keep_up_with_cluster(ctx, self, &err), &err)) return WEIR_IDLE;
    const rd_kafka_message_t *message = NULL;
    for (int32_t current = -1; chunk->size < CHUNK_BYTES && !weir_failed(ctx) && (message = peek(self)) != NULL;) {
        /* The end of a partition is told in a later read, since one that gives data shows that it is not idle. */
        if (chunk->size != 0 && (message->partition != current || message->err != RD_KAFKA_RESP_ERR_NO_ERROR)) break;
        current = message->partition;
        if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR || message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
            take(ctx, input, self, message, chunk);
        else
            judge_error(ctx, self, message);
        rd_kafka_message_destroy(self->batch[self->batch_used++]);
    }
    tell_pending(ctx, self);
    self->bytes_since_rousing += chunk->size;
    if (self->messages_since_rousing >= ROUSE_MESSAGES || self->bytes_since_rousing >= ROUSE_BYTES) {
        self->messages_since_rousing = self->bytes_since_rousing = 0;
        weir_watcher_rouse(&self->watcher, weir_partitions_list(&self->partitions, self->client.topic, 0));
    }
    if (input->stops_at_end && self->unfinished == 0) return WEIR_END;
    return message != NULL ? WEIR_MORE : WEIR_IDLE;
}

/* Checkpoints */

static void snapshot(weir_context *ctx, uint64_t checkpoint_id) {
    const weir_topic_input *input = weir_config(ctx);
    reading_instance *self = weir_instance(ctx, reading);
    weir_offsets_save(ctx, &self->partitions);
    weir_convention_save(input->reader.convention, ctx);
    self->snapshot_id = checkpoint_id;
    if (self->snapshot != NULL) rd_kafka_topic_partition_list_destroy(self->snapshot);
    self->snapshot = weir_partitions_list(&self->partitions, self->client.topic, 0);
}

static void on_commit(WEIR_UNUSED rd_kafka_t *handle, rd_kafka_resp_err_t code,
                      WEIR_UNUSED rd_kafka_topic_partition_list_t *list, void *context) {
    ((reading_instance *)context)->commit_error =
        code == RD_KAFKA_RESP_ERR__NO_OFFSET ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

static void confirm(weir_context *ctx, uint64_t checkpoint_id) {
    reading_instance *self = weir_instance(ctx, reading);
    if (self->commit_error != self->told_commit_error && self->commit_error != RD_KAFKA_RESP_ERR_NO_ERROR)
        weir_log(ctx,
                 "the offsets of %s did not reach its group (%s). Lag tools will be behind; the job is not affected",
                 self->client.topic->identity, rd_kafka_err2str(self->commit_error));
    self->told_commit_error = self->commit_error;
    if (self->snapshot != NULL && self->snapshot->cnt != 0 && self->snapshot_id <= checkpoint_id)
        (void)rd_kafka_commit_queue(self->client.handle, self->snapshot, self->commits, on_commit, self);
}

/* Binding */

static weir_status read_start(weir_topic_input *input, weir_error *err) {
    static const char *const names[] = {[WEIR_FROM_EARLIEST] = "earliest", "latest", "committed"};
    const weir_topic *topic = &input->reader.topic;
    const char *text = weir_settings_find(topic->options, "start") ?: names[WEIR_FROM_EARLIEST];
    for (input->start = WEIR_FROM_EARLIEST; input->start < WEIR_FROM_TIME; input->start++)
        if (strcmp(text, names[input->start]) == 0) return WEIR_OK;
    if (weir_value_parse(WEIR_TYPE(time), weir_text(text), &input->start_time, err) == WEIR_OK &&
        input->start_time >= 0)
        return WEIR_OK;
    return weir_fail(
        err, WEIR_USAGE,
        "option 'start' of %s is '%s'; give earliest, latest, committed, or a time such as 2024-05-01T12:00:00Z",
        topic->identity, text);
}

static weir_status read_discovery_interval(weir_topic_input *input, weir_settings settings, weir_error *err) {
    const char *text = weir_settings_find(settings, WEIR_KAFKA_DISCOVERY);
    input->discovery_interval = DISCOVERY_MS;
    if (text != NULL && weir_parse_duration(text, &input->discovery_interval, err) != WEIR_OK)
        return weir_error_prefix(err, WEIR_KAFKA_DISCOVERY);
    if (input->discovery_interval > 0 && input->discovery_interval <= WEIR_DAYS(1)) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, WEIR_KAFKA_DISCOVERY " must be above 0, and a day at most");
}

weir_status weir_kafka_bind_input(const weir_endpoint *endpoint, weir_arena *arena, weir_source *source,
                                  weir_error *err) {
    weir_topic_input *input = weir_arena_zeroed(arena, 1, sizeof *input);
    if (input == NULL) return weir_out_of_memory(err);
    const weir_topic *topic = &input->reader.topic;
    weir_status status = weir_topic_parse(endpoint, " format start stop group ", arena, &input->reader.topic, err);
    if (status == WEIR_OK) status = read_start(input, err);
    if (status == WEIR_OK) status = weir_topic_choice(topic, "stop", "never", "end", &input->stops_at_end, err);
    if (status == WEIR_OK) status = read_discovery_interval(input, endpoint->options->settings, err);
    if (status != WEIR_OK) return status;
    input->group = weir_settings_find(topic->options, "group") ?: endpoint->job_name;
    *source = (weir_source){.cut = cut,
                            .identity = topic->identity,
                            .state = {weir_offsets_state(), weir_convention_state()},
                            .parallel = true,
                            .endless = !input->stops_at_end,
                            .starts_now = input->start == WEIR_FROM_LATEST,
                            .names_splits = true,
                            .tells_caught_up = true,
                            .open = open_source,
                            .snapshot = snapshot,
                            .confirm = confirm,
                            .close = close_source,
                            .instance = reading,
                            .config = input};
    return weir_message_reader_init(&input->reader, arena, source, err);
}
