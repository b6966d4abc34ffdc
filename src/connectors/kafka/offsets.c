/* offsets.c: where a source starts in each partition, and what a checkpoint keeps of that. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "connectors/kafka/input.h"

enum { GAPS_NAMED_MAX = 8, RETRY_PAUSE_MS = 100 };

WEIR_RECORD(kafka_offset, (string, cluster), (string, topic), (int32, partition), (int64, next));
WEIR_UNION_LIST_STATE(saved_offsets, "kafka-offsets", kafka_offset);

const weir_state *weir_offsets_state(void) {
    return saved_offsets;
}

rd_kafka_topic_partition_list_t *weir_partitions_list(const weir_partitions *partitions, const weir_topic *topic,
                                                      size_t index) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)(partitions->own.count - index));
    for (; index < partitions->own.count; index++)
        rd_kafka_topic_partition_list_add(list, topic->name, weir_partition_id(partitions, index))->offset =
            partitions->own.items[index].next;
    return list;
}

weir_status weir_partitions_grow(weir_partitions *partitions, int32_t count, weir_error *err) {
    while (weir_partition_id(partitions, partitions->own.count) < count)
        if (!weir_vector_push(&partitions->own, (weir_partition){RD_KAFKA_OFFSET_BEGINNING, INT64_MAX}))
            return weir_out_of_memory(err);
    return WEIR_OK;
}

void weir_offsets_save(weir_context *ctx, const weir_partitions *partitions) {
    const weir_topic_input *input = weir_config(ctx);
    weir_clear(ctx, saved_offsets);
    for (size_t i = 0; i < partitions->own.count; i++)
        weir_list_add(ctx, saved_offsets,
                      (kafka_offset){weir_text(partitions->cluster.id), weir_text(input->reader.topic.name),
                                     weir_partition_id(partitions, i), partitions->own.items[i].next});
}

/* `wanted` is a time, or RD_KAFKA_OFFSET_BEGINNING, _END or _STORED. Gives a negative offset where there is none. */
static weir_status look_up(weir_kafka_client *client, const weir_partitions *partitions, int64_t wanted,
                           int64_t *offsets, weir_error *err) {
    if (partitions->own.count == 0) return WEIR_OK;
    int64_t deadline_ns = weir_monotonic_ns() + (int64_t)WEIR_KAFKA_REQUEST_MS * 1000000;
    for (;; usleep(RETRY_PAUSE_MS * 1000)) {
        rd_kafka_topic_partition_list_t *list = weir_partitions_list(partitions, client->topic, 0);
        for (int i = 0; i < list->cnt; i++) list->elems[i].offset = wanted;
        rd_kafka_resp_err_t code = wanted == RD_KAFKA_OFFSET_STORED
                                       ? rd_kafka_committed(client->handle, list, WEIR_KAFKA_REQUEST_MS)
                                       : rd_kafka_offsets_for_times(client->handle, list, WEIR_KAFKA_REQUEST_MS);
        code = weir_kafka_list_error(code, list);
        for (int i = 0; i < list->cnt; i++)
            offsets[list->elems[i].partition / partitions->step] = list->elems[i].offset;
        rd_kafka_topic_partition_list_destroy(list);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return WEIR_OK;
        if (weir_kafka_fail(client, code, "look up its offsets", err) != WEIR_IO || weir_monotonic_ns() > deadline_ns)
            return err->status;
    }
}

/* Sets `*found` if the state is of this topic, so that a partition which it lacks is new. */
static weir_status load(weir_context *ctx, const weir_topic *topic, weir_partitions *partitions, bool *found,
                        weir_error *err) {
    weir_risk risk = weir_topic_risk(topic, "new-topic", weir_restored_checkpoint(ctx));
    const char *difference = NULL;
    weir_list_each(ctx, saved_offsets, saved) {
        if (!weir_string_is(saved.topic, topic->name)) continue;
        /* Offsets that were imported from Flink name no cluster. */
        if (saved.cluster.size != 0 && !weir_string_is(saved.cluster, partitions->cluster.id))
            difference = weir_format(ctx, "it is in cluster %s, and that was in cluster %.*s%c", partitions->cluster.id,
                                     WEIR_STRING_ARGS(saved.cluster), 0)
                             .data;
        else if (saved.partition >= partitions->cluster.partitions)
            difference = "it has fewer partitions, so it was deleted and created again";
        else if (saved.partition % partitions->step == partitions->first)
            partitions->own.items[saved.partition / partitions->step].next = saved.next;
        *found = difference == NULL;
    }
    if (difference == NULL || risk.accepted) return WEIR_OK;
    return weir_fail(err, WEIR_REFUSED,
                     "%s at %s is not the topic that the job has read so far: %s. Check the address. To keep "
                     "the state, and read this topic as a new input, run once with %s",
                     topic->identity, topic->servers, difference, risk.flag);
}

static weir_status choose_start(const weir_topic_input *input, weir_kafka_client *client, weir_partitions *partitions,
                                int64_t *offsets, weir_error *err) {
    const int64_t wanted[] = {[WEIR_FROM_LATEST] = RD_KAFKA_OFFSET_END,
                              [WEIR_FROM_COMMITTED] = RD_KAFKA_OFFSET_STORED,
                              [WEIR_FROM_TIME] = input->start_time};
    weir_partition *own = partitions->own.items;
    /* The ends come first, or a record that arrives between the two calls would be passed over. */
    weir_status status =
        input->start == WEIR_FROM_TIME ? look_up(client, partitions, RD_KAFKA_OFFSET_END, offsets, err) : WEIR_OK;
    for (size_t i = 0; i < partitions->own.count; i++)
        own[i].next = input->start == WEIR_FROM_TIME ? offsets[i] : RD_KAFKA_OFFSET_BEGINNING;
    if (input->start == WEIR_FROM_EARLIEST) return WEIR_OK;
    if (status == WEIR_OK) status = look_up(client, partitions, wanted[input->start], offsets, err);
    for (size_t i = 0; i < partitions->own.count; i++)
        if (offsets[i] >= 0) own[i].next = offsets[i];
    return status;
}

static void describe_gap(weir_buf *out, int32_t partition, int64_t next, int64_t low, int64_t high) {
    weir_buf_printf(out, "%spartition %" PRId32, out->size != 0 ? "; " : "", partition);
    if (next < low)
        weir_buf_printf(out, " lost offsets %" PRId64 " to %" PRId64 " to retention or deletion before they were read",
                        next, low - 1);
    else
        weir_buf_printf(out,
                        " ends at offset %" PRId64 " though it was read up to %" PRId64
                        ", so it was cut back or created again",
                        high, next);
}

static weir_status fit_to_topic(weir_context *ctx, weir_partitions *partitions, const int64_t *lows,
                                const int64_t *highs, weir_error *err) {
    const weir_topic_input *input = weir_config(ctx);
    const weir_topic *topic = &input->reader.topic;
    weir_buf gaps = {0};
    size_t gap_count = 0;
    for (size_t i = 0; i < partitions->own.count; i++) {
        weir_partition *partition = &partitions->own.items[i];
        bool fits = partition->next >= lows[i] && partition->next <= highs[i];
        if (!fits && partition->next >= 0 && gap_count++ < GAPS_NAMED_MAX)
            describe_gap(&gaps, weir_partition_id(partitions, i), partition->next, lows[i], highs[i]);
        if (!fits) partition->next = lows[i];
        if (input->stops_at_end) partition->end = highs[i];
    }
    if (gap_count > GAPS_NAMED_MAX) weir_buf_printf(&gaps, "; and %zu more", gap_count - GAPS_NAMED_MAX);
    weir_risk risk = weir_topic_risk(topic, "gap", weir_restored_checkpoint(ctx));
    weir_status status = gaps.failed ? weir_out_of_memory(err) : WEIR_OK;
    if (status == WEIR_OK && gap_count != 0 && risk.accepted)
        weir_log(ctx, "%s: %s. Going on from the earliest records there, as accepted", topic->identity,
                 (const char *)gaps.data);
    else if (status == WEIR_OK && gap_count != 0)
        status = weir_fail(err, WEIR_REFUSED,
                           "%s: %s. To accept that, and go on from the earliest records there, run once with %s",
                           topic->identity, (const char *)gaps.data, risk.flag);
    weir_buf_destroy(&gaps);
    return status;
}

weir_status weir_offsets_restore(weir_context *ctx, weir_kafka_client *client, weir_partitions *partitions,
                                 weir_error *err) {
    weir_status status = weir_partitions_grow(partitions, partitions->cluster.partitions, err);
    size_t count = partitions->own.count;
    int64_t *lows = calloc(2 * count + 1, sizeof *lows);
    if (lows == NULL) return weir_out_of_memory(err);
    int64_t *highs = lows + count;
    bool found = false;
    if (status == WEIR_OK) status = load(ctx, client->topic, partitions, &found, err);
    const weir_topic_input *input = weir_config(ctx);
    if (status == WEIR_OK && !found) status = choose_start(input, client, partitions, lows, err);
    if (status == WEIR_OK) status = look_up(client, partitions, RD_KAFKA_OFFSET_BEGINNING, lows, err);
    if (status == WEIR_OK) status = look_up(client, partitions, RD_KAFKA_OFFSET_END, highs, err);
    if (status == WEIR_OK) status = fit_to_topic(ctx, partitions, lows, highs, err);
    free(lows);
    return status;
}
