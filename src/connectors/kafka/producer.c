#include "connectors/kafka/producer.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

enum {
    TRANSACTION_BYTES = 32 << 20, /* Little enough to be sent over a slow link before the transaction times out. */
    RUN_MESSAGES = 256,
    QUEUE_WAIT_MS = 100,
    RETRY_PAUSE_MS = 50,
    HASH_DIGITS = 16,
};

static int64_t now_ms(void) {
    return weir_monotonic_ns() / 1000000;
}

weir_status weir_producer_open(weir_producer *producer, const weir_message_writer *writer, const char *lineage,
                               weir_error *err) {
    const weir_topic *topic = &writer->topic;
    *producer = (weir_producer){.writer = writer};
    if (lineage != NULL)
        snprintf(producer->id, sizeof producer->id, "weir-%s-%s-%s", lineage, topic->name, topic->endpoint->name);
    /* librdkafka walks its queue several times, which costs far less while that fits in the cache. */
    static const weir_setting defaults[] = {
        {"queue.buffering.max.messages", "10000"}, {"linger.ms", "2"},         {"partitioner", "murmur2_random"},
        {"queue.buffering.max.kbytes", "32768"},   {"retry.backoff.ms", "20"}, {0}};
    const weir_setting fixed[] = {{"enable.idempotence", "true"},
                                  {"delivery.report.only.error", "false"},

                                  {lineage != NULL ? "transactional.id" : NULL, producer->id},
                                  {0}};
    weir_status status =
        weir_kafka_open(&producer->client, topic, &(weir_kafka_role){RD_KAFKA_PRODUCER, defaults, fixed, false}, err);
    if (status != WEIR_OK) return status;
    char timeout[32] = "";
    size_t size = sizeof timeout;
    (void)rd_kafka_conf_get(rd_kafka_conf(producer->client.handle), "transaction.timeout.ms", timeout, &size);
    producer->timeout_ms = (int)strtol(timeout, NULL, 10);
    return weir_kafka_connect(&producer->client, &producer->cluster, err);
}

void weir_producer_close(weir_producer *producer) {
    weir_kafka_close(&producer->client);
    weir_buf_destroy(&producer->messages);
}

/* Sending */

static bool is_fenced(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
           code == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH;
}

/* A call that follows a failed delivery fails only with "wrong state", so the earliest cause is looked up. */
static rd_kafka_resp_err_t root_cause(weir_producer *producer, rd_kafka_resp_err_t code) {
    rd_kafka_resp_err_t undelivered = weir_kafka_hear(&producer->client).undelivered;
    rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(producer->client.handle, NULL, 0);
    if (is_fenced(fatal) || is_fenced(code)) return RD_KAFKA_RESP_ERR__FENCED;
    return undelivered > RD_KAFKA_RESP_ERR_NO_ERROR ? undelivered : fatal ?: undelivered ?: code;
}

static weir_status outcome(weir_producer *producer, rd_kafka_resp_err_t code, weir_error *err) {
    code = root_cause(producer, code);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return WEIR_OK;
    producer->rejected = code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
                         code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP || code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
    return weir_kafka_fail(&producer->client, code, "write", err);
}

static rd_kafka_headers_t *headers_of(const weir_message *message) {
    if (message->headers.size == 0) return NULL;
    rd_kafka_headers_t *headers = rd_kafka_headers_new(1);
    for (weir_reader rest = weir_reader_of(message->headers); rest.left > 0;) {
        weir_string name = weir_bytes_string(weir_take_sized(&rest));
        weir_bytes value = weir_take_nullable(&rest);
        (void)rd_kafka_header_add(headers, name.data, (ssize_t)name.size, value.data, (ssize_t)value.size);
    }
    return headers;
}

static int32_t partition_for(const weir_producer *producer, const weir_message *message) {
    return message->key.data != NULL || producer->writer->spreads ? RD_KAFKA_PARTITION_UA : 0;
}

static rd_kafka_resp_err_t enqueue(weir_producer *producer, const weir_message *message) {
    rd_kafka_t *handle = producer->client.handle;
    rd_kafka_headers_t *headers = headers_of(message);
    rd_kafka_resp_err_t code;
    while ((code = rd_kafka_producev(handle, RD_KAFKA_V_RKT(producer->client.topic_handle),
                                     RD_KAFKA_V_PARTITION(partition_for(producer, message)),
                                     RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                                     RD_KAFKA_V_KEY(message->key.data, message->key.size),
                                     RD_KAFKA_V_VALUE((void *)message->value.data, message->value.size),
                                     RD_KAFKA_V_TIMESTAMP(WEIR_MAX(message->timestamp, 0)), RD_KAFKA_V_HEADERS(headers),
                                     RD_KAFKA_V_END)) == RD_KAFKA_RESP_ERR__QUEUE_FULL)
        rd_kafka_poll(handle, QUEUE_WAIT_MS);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && headers != NULL) rd_kafka_headers_destroy(headers);
    return code;
}

/* Takes locks and reads clocks once for many. After a full queue it takes none of the rest, so their order holds. */
static rd_kafka_resp_err_t enqueue_run(weir_producer *producer, rd_kafka_message_t *run, int count) {
    while (count > 0) {
        int taken = rd_kafka_produce_batch(producer->client.topic_handle, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                                           run, count);
        for (int i = 0; taken < count && i <= taken; i++)
            if (run[i].err != RD_KAFKA_RESP_ERR_NO_ERROR && run[i].err != RD_KAFKA_RESP_ERR__QUEUE_FULL)
                return run[i].err;
        run += taken;
        count -= taken;
        for (int i = 0; i < count; i++) run[i].err = RD_KAFKA_RESP_ERR_NO_ERROR;
        if (count > 0) rd_kafka_poll(producer->client.handle, QUEUE_WAIT_MS);
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t enqueue_all(weir_producer *producer, weir_bytes messages) {
    rd_kafka_message_t run[RUN_MESSAGES];
    int count = 0;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (weir_reader rest = weir_reader_of(messages); rest.left > 0 && code == RD_KAFKA_RESP_ERR_NO_ERROR;) {
        weir_message message = weir_take_message(&rest);
        bool is_plain = message.timestamp < 0 && message.headers.size == 0 &&
                        partition_for(producer, &message) == RD_KAFKA_PARTITION_UA;
        if (is_plain)
            run[count++] = (rd_kafka_message_t){.payload = (void *)message.value.data,
                                                .len = message.value.size,
                                                .key = (void *)message.key.data,
                                                .key_len = message.key.size};
        if (is_plain && count < RUN_MESSAGES && rest.left > 0) continue;
        code = enqueue_run(producer, run, count);
        count = 0;
        if (!is_plain && code == RD_KAFKA_RESP_ERR_NO_ERROR) code = enqueue(producer, &message);
    }
    return code;
}

weir_status weir_producer_send(weir_producer *producer, weir_bytes messages, weir_error *err) {
    return outcome(producer, enqueue_all(producer, messages), err);
}

/* It cannot wait for ever, as each record is given up on after message.timeout.ms. */
weir_status weir_producer_flush(weir_producer *producer, weir_error *err) {
    rd_kafka_resp_err_t code;
    do {
        code = rd_kafka_flush(producer->client.handle, QUEUE_WAIT_MS);
    } while (code == RD_KAFKA_RESP_ERR__TIMED_OUT &&
             root_cause(producer, RD_KAFKA_RESP_ERR_NO_ERROR) == RD_KAFKA_RESP_ERR_NO_ERROR);
    return outcome(producer, code, err);
}

/* Transactions */

/* Takes `error`. True if the same call should be made again; otherwise `*code` is its outcome. */
static bool try_again(rd_kafka_error_t *error, int64_t deadline_ms, rd_kafka_resp_err_t *code) {
    *code = rd_kafka_error_code(error);
    bool again = error != NULL && rd_kafka_error_is_retriable(error) && now_ms() < deadline_ms;
    rd_kafka_error_destroy(error);
    if (again) usleep(RETRY_PAUSE_MS * 1000);
    return again;
}

weir_status weir_producer_take_over(weir_producer *producer, weir_error *err) {
    int64_t deadline_ms = now_ms() + producer->timeout_ms;
    rd_kafka_resp_err_t code;
    while (try_again(rd_kafka_init_transactions(producer->client.handle, WEIR_KAFKA_REQUEST_MS), deadline_ms, &code))
        continue;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return WEIR_OK;
    return weir_kafka_fail(&producer->client, code,
                           "start transactions (a cluster of fewer than 3 brokers needs a lower "
                           "transaction.state.log.replication.factor)",
                           err);
}

static rd_kafka_topic_partition_list_t *marker_list(const weir_producer *producer) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, producer->writer->topic.name, 0);
    return list;
}

static weir_status fetch_marker(weir_producer *producer, weir_kafka_client *consumer, weir_position *marker,
                                weir_error *err) {
    rd_kafka_topic_partition_list_t *list = marker_list(producer);
    rd_kafka_resp_err_t code =
        weir_kafka_list_error(rd_kafka_committed(consumer->handle, list, WEIR_KAFKA_REQUEST_MS), list);
    const rd_kafka_topic_partition_t *found = &list->elems[0];
    char digits[HASH_DIGITS + 1] = "";
    if (found->metadata_size == HASH_DIGITS) memcpy(digits, found->metadata, HASH_DIGITS);
    *marker = (weir_position){(uint64_t)found->offset, strtoull(digits, NULL, 16)};
    bool absent = found->offset < 0;
    rd_kafka_topic_partition_list_destroy(list);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        return weir_kafka_fail(consumer, code, "learn what it was sent before", err);
    return absent ? weir_fail(err, WEIR_NOT_FOUND, "there is no marker") : WEIR_OK;
}

weir_status weir_producer_read_marker(weir_producer *producer, bool settled, weir_position *marker, weir_error *err) {
    const weir_setting fixed[] = {{"group.id", producer->id},
                                  {"enable.auto.commit", "false"},
                                  {"isolation.level", settled ? "read_committed" : "read_uncommitted"},
                                  {0}};
    weir_kafka_client consumer;
    weir_kafka_cluster cluster;
    weir_status status = weir_kafka_open(&consumer, &producer->writer->topic,
                                         &(weir_kafka_role){RD_KAFKA_CONSUMER, NULL, fixed, true}, err);
    if (status == WEIR_OK) status = weir_kafka_connect(&consumer, &cluster, err);
    int64_t deadline_ms = now_ms() + WEIR_KAFKA_REQUEST_MS;
    if (status == WEIR_OK)
        while ((status = fetch_marker(producer, &consumer, marker, err)) == WEIR_IO && now_ms() < deadline_ms)
            usleep(RETRY_PAUSE_MS * 1000);
    weir_kafka_close(&consumer);
    return status;
}

static rd_kafka_resp_err_t send_marker(weir_producer *producer, weir_position position, int64_t deadline_ms) {
    char digits[HASH_DIGITS + 1];
    snprintf(digits, sizeof digits, "%016" PRIx64, position.hash);
    rd_kafka_topic_partition_list_t *list = marker_list(producer);
    rd_kafka_consumer_group_metadata_t *group = rd_kafka_consumer_group_metadata_new(producer->id);
    rd_kafka_topic_partition_t *marker = &list->elems[0];
    marker->offset = (int64_t)position.records;
    marker->metadata = digits;
    marker->metadata_size = HASH_DIGITS;
    rd_kafka_resp_err_t code;
    while (try_again(rd_kafka_send_offsets_to_transaction(producer->client.handle, list, group, producer->timeout_ms),
                     deadline_ms, &code))
        continue;
    marker->metadata = NULL;
    rd_kafka_consumer_group_metadata_destroy(group);
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

/* Sends the blocks from `*next` on that fit in one transaction. */
static weir_status transact(weir_producer *producer, const weir_pending *pending, size_t *next, int64_t deadline_ms,
                            weir_error *err) {
    rd_kafka_t *handle = producer->client.handle;
    rd_kafka_resp_err_t code;
    while (try_again(rd_kafka_begin_transaction(handle), deadline_ms, &code)) continue;
    weir_position reached = pending->start;
    for (size_t size = 0;
         code == RD_KAFKA_RESP_ERR_NO_ERROR && *next < pending->blocks.count && size < TRANSACTION_BYTES; ++*next) {
        const weir_block *block = &pending->blocks.items[*next];
        if (weir_block_open(block, &producer->messages, err) != WEIR_OK) return err->status;
        code = enqueue_all(producer, weir_buf_bytes(&producer->messages));
        size += block->size;
        reached = block->end;
    }
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return outcome(producer, code, err);
    if (weir_producer_flush(producer, err) != WEIR_OK) return err->status;
    code = send_marker(producer, reached, deadline_ms);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        while (try_again(rd_kafka_commit_transaction(handle, producer->timeout_ms), deadline_ms, &code)) continue;
    return outcome(producer, code, err);
}

weir_status weir_producer_commit(weir_producer *producer, const weir_pending *pending, weir_error *err) {
    size_t next = 0;
    int64_t deadline_ms;
    weir_status status;
    do {
        deadline_ms = now_ms() + producer->timeout_ms;
        status = transact(producer, pending, &next, deadline_ms, err);
    } while (status == WEIR_OK && next < pending->blocks.count);
    if (status == WEIR_OK) return WEIR_OK;
    /* The broker also fences a transaction that took too long, and that calls for a restart. */
    if (is_fenced(root_cause(producer, RD_KAFKA_RESP_ERR_NO_ERROR)) && now_ms() < deadline_ms)
        return weir_fail(err, WEIR_REFUSED,
                         "another instance of this job has taken over writing to %s, so this one is fenced; "
                         "run one instance at a time",
                         producer->writer->topic.identity);
    /* Left open, the transaction would hold up the topic's readers until it timed out. */
    if (producer->rejected)
        rd_kafka_error_destroy(rd_kafka_abort_transaction(producer->client.handle, WEIR_KAFKA_REQUEST_MS));
    return status;
}
