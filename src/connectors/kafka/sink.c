/* sink.c: writes a topic, exactly once.
 *
 * librdkafka cannot resume a transaction after a restart, and the broker would time one out anyway. So records wait in
 * the checkpoint itself, and are sent once it is complete. A restore compares the checkpoint with the marker in Kafka,
 * and sends what is missing. There is one instance, so rescaling changes nothing here. */
#include "base/clock.h"
#include "base/error.h"
#include "connectors/hook.h"
#include "connectors/kafka/recovery.h"

enum {
    BLOCK_BYTES = 256 << 10,
    HIGH_BACKLOG_BYTES = 32 << 20,
    FULL_BACKLOG_BYTES = 64 << 20,
    MARKER_REFRESH_MS = 10 * 60 * 1000, /* Kafka forgets a marker, and a transactional id, that it does not hear of. */
};

typedef struct topic_output {
    weir_message_writer writer; /* First. */
    bool at_least_once;
} topic_output;

WEIR_RECORD(kafka_position, (string, cluster), (string, topic), (int64, records), (int64, hash));
WEIR_SPLIT_LIST_STATE(saved_position, "kafka-position", kafka_position);
WEIR_SPLIT_LIST_STATE(saved_blocks, "kafka-pending", bytes);

WEIR_INSTANCE(
    writing, struct {
        weir_producer producer; /* With transactions, deferred work alone uses it after `open`. */
        bool broken;            /* Likewise. After a failed commit, no later one may move the marker. */
        bool is_direct;
        weir_buf unsealed;
        weir_pending pending;
        int64_t marked_at_ms;
    });

typedef struct commit_work {
    writing_instance *sink;
    weir_pending batch;
} commit_work;

/* Sets `*elsewhere` if the state is of another topic or cluster, in which a position means nothing. */
static weir_status load(weir_context *ctx, writing_instance *self, const char **elsewhere, weir_error *err) {
    const weir_producer *producer = &self->producer;
    weir_list_each(ctx, saved_position, saved) {
        if (weir_string_is(saved.topic, producer->writer->topic.name) &&
            weir_string_is(saved.cluster, producer->cluster.id))
            self->pending.start = (weir_position){(uint64_t)saved.records, (uint64_t)saved.hash};
        else
            *elsewhere = weir_format(ctx, "Kafka topic '%.*s' of cluster %.*s%c", WEIR_STRING_ARGS(saved.topic),
                                     WEIR_STRING_ARGS(saved.cluster), 0)
                             .data;
    }
    weir_list_each(ctx, saved_blocks, block) {
        if (weir_pending_restore(&self->pending, block, err) != WEIR_OK) return err->status;
    }
    return WEIR_OK;
}

static void open_sink(weir_context *ctx) {
    const topic_output *output = weir_config(ctx);
    writing_instance *self = weir_instance(ctx, writing);
    /* With no checkpoints there is no restart either, and nothing to wait for. */
    self->is_direct = output->at_least_once || output->writer.topic.endpoint->checkpoint_location == NULL;
    self->marked_at_ms = weir_monotonic_ns() / 1000000;
    /* Even a run with no checkpoints of its own may start from a snapshot that is older than the topic. */
    bool recovers =
        !self->is_direct || !weir_is_empty(ctx, saved_blocks) || (weir_restored(ctx) && !output->at_least_once);
    const char *elsewhere = NULL;
    weir_error err;
    weir_status status =
        weir_producer_open(&self->producer, &output->writer, recovers ? weir_lineage(ctx) : NULL, &err);
    if (status == WEIR_OK) status = load(ctx, self, &elsewhere, &err);
    if (weir_failed(ctx)) return;
    if (status == WEIR_OK && recovers)
        status = weir_settle_topic(ctx, &self->producer, &self->pending, elsewhere, &err);
    if (status == WEIR_OK && recovers && self->is_direct) {
        weir_producer_close(&self->producer);
        status = weir_producer_open(&self->producer, &output->writer, NULL, &err);
    }
    weir_hook_ok(ctx, status, &err);
}

static void close_sink(weir_context *ctx) {
    writing_instance *self = weir_instance(ctx, writing);
    weir_producer_close(&self->producer);
    weir_buf_destroy(&self->unsealed);
    weir_pending_destroy(&self->pending);
}

static weir_status seal(writing_instance *self, weir_error *err) {
    if (self->unsealed.failed) return weir_out_of_memory(err);
    weir_bytes messages = weir_buf_bytes(&self->unsealed);
    self->unsealed.size = 0;
    return messages.size != 0 ? weir_pending_add(&self->pending, messages, err) : WEIR_OK;
}

static void report_backlog(weir_context *ctx, const writing_instance *self) {
    size_t size = self->pending.size;
    weir_set_backlog(ctx, size >= FULL_BACKLOG_BYTES   ? WEIR_BACKLOG_FULL
                          : size >= HIGH_BACKLOG_BYTES ? WEIR_BACKLOG_HIGH
                                                       : WEIR_BACKLOG_LOW);
}

/* Sent directly, a record that the topic does not take would only be met again after a restart. */
static void check_direct(weir_context *ctx, const writing_instance *self, weir_status status, const weir_error *err) {
    weir_hook_ok(ctx, status != WEIR_OK && self->producer.rejected ? WEIR_REFUSED : status, err);
}

static void write_messages(weir_context *ctx, weir_bytes messages) {
    writing_instance *self = weir_instance(ctx, writing);
    weir_error err;
    if (self->is_direct) {
        check_direct(ctx, self, weir_producer_send(&self->producer, messages, &err), &err);
        return;
    }
    weir_buf_append(&self->unsealed, messages.data, messages.size);
    if (self->unsealed.size >= BLOCK_BYTES && weir_hook_ok(ctx, seal(self, &err), &err)) report_backlog(ctx, self);
}

/* Blocks that an earlier `commit` handed on are left out: this checkpoint completes only after that work is done. */
static void prepare(weir_context *ctx, uint64_t checkpoint_id) {
    writing_instance *self = weir_instance(ctx, writing);
    const weir_pending *pending = &self->pending;
    weir_error err;
    if (self->is_direct)
        check_direct(ctx, self, weir_producer_flush(&self->producer, &err), &err);
    else
        weir_hook_ok(ctx, seal(self, &err), &err);
    for (size_t i = pending->blocks.count; i-- > 0 && pending->blocks.items[i].checkpoint == 0;)
        pending->blocks.items[i].checkpoint = checkpoint_id;
    weir_clear(ctx, saved_position);
    weir_list_add(ctx, saved_position,
                  (kafka_position){weir_text(self->producer.cluster.id), weir_text(self->producer.writer->topic.name),
                                   (int64_t)pending->start.records, (int64_t)pending->start.hash});
    weir_clear(ctx, saved_blocks);
    for (size_t i = 0; i < pending->blocks.count; i++)
        weir_list_add(ctx, saved_blocks, weir_buf_bytes(&pending->blocks.items[i].stored));
}

static weir_status send_batch(void *argument, weir_error *err) {
    commit_work *work = argument;
    writing_instance *sink = work->sink;
    weir_status status = sink->broken ? weir_fail(err, WEIR_IO, "an earlier commit to Kafka failed")
                                      : weir_producer_commit(&sink->producer, &work->batch, err);
    sink->broken = status != WEIR_OK;
    weir_pending_destroy(&work->batch);
    free(work);
    return status;
}

static void commit(weir_context *ctx, uint64_t checkpoint_id) {
    writing_instance *self = weir_instance(ctx, writing);
    const weir_block *blocks = self->pending.blocks.items;
    size_t count = 0;
    while (count < self->pending.blocks.count && blocks[count].checkpoint != 0 &&
           blocks[count].checkpoint <= checkpoint_id)
        count++;
    int64_t now_ms = weir_monotonic_ns() / 1000000;
    if (self->is_direct || (count == 0 && now_ms - self->marked_at_ms < MARKER_REFRESH_MS)) return;
    weir_error err;
    commit_work *work = calloc(1, sizeof *work);
    weir_status status =
        work != NULL ? weir_pending_take(&self->pending, count, &work->batch, &err) : weir_out_of_memory(&err);
    if (!weir_hook_ok(ctx, status, &err)) {
        free(work);
        return;
    }
    work->sink = self;
    self->marked_at_ms = now_ms;
    report_backlog(ctx, self);
    weir_defer(ctx, send_batch, work);
}

weir_status weir_kafka_bind_output(const weir_endpoint *endpoint, weir_arena *arena, weir_sink *sink, weir_error *err) {
    topic_output *output = weir_arena_zeroed(arena, 1, sizeof *output);
    if (output == NULL) return weir_out_of_memory(err);
    weir_topic *topic = &output->writer.topic;
    weir_status status =
        weir_topic_parse(endpoint, " format guarantee key value timestamp header. ", arena, topic, err);
    if (status == WEIR_OK)
        status = weir_topic_choice(topic, "guarantee", "exactly-once", "at-least-once", &output->at_least_once, err);
    if (status != WEIR_OK) return status;
    *sink = (weir_sink){.type = endpoint->type,
                        .encode = weir_encode_message,
                        .write = write_messages,
                        .identity = topic->identity,
                        .state = {saved_position, saved_blocks},
                        .single = true,
                        .open = open_sink,
                        .prepare = prepare,
                        .commit = commit,
                        .close = close_sink,
                        .instance = writing,
                        .config = output};
    return weir_message_writer_init(&output->writer, arena, err);
}
