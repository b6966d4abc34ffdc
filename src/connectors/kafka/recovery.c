#include "connectors/kafka/recovery.h"

#include "base/error.h"
#include "base/units.h"

typedef struct recovery {
    const weir_topic *topic;
    const weir_pending *pending;
    const char *elsewhere;
    weir_risk resend;
    weir_risk skip;
    weir_risk repeat;
} recovery;

static weir_short_text records_from(const weir_pending *pending, uint64_t first) {
    return weir_count_text(weir_pending_end(pending).records - first);
}

static weir_status decide_blindly(const recovery *self, const char *why, size_t *sent_blocks, weir_error *err) {
    *sent_blocks = self->skip.accepted ? self->pending->blocks.count : 0;
    if (self->pending->blocks.count == 0 || self->skip.accepted || self->resend.accepted) return WEIR_OK;
    return weir_fail(
        err, WEIR_REFUSED,
        "the checkpoint holds %s records of output, and it cannot be known whether %s has them: %s. To "
        "send them, which may repeat them, run once with %s. To drop them, which may lose them, run once with %s",
        records_from(self->pending, self->pending->start.records).text, self->elsewhere ?: self->topic->identity, why,
        self->resend.flag, self->skip.flag);
}

/* Sets how many of the pending blocks are not to be sent. `marker` is NULL if there is none. */
static weir_status decide(const recovery *self, const weir_position *marker, size_t *sent_blocks, weir_error *err) {
    const weir_pending *pending = self->pending;
    const char *identity = self->topic->identity;
    if (self->elsewhere != NULL && pending->blocks.count != 0)
        return decide_blindly(self, "the job now writes elsewhere. One run with the earlier output would settle it",
                              sent_blocks, err);
    if (marker == NULL)
        return decide_blindly(self, "Kafka no longer has the job's marker, as happens after offsets.retention.minutes",
                              sent_blocks, err);

    for (*sent_blocks = 0; *sent_blocks <= pending->blocks.count; ++*sent_blocks) {
        if (!weir_position_equal(*marker,
                                 *sent_blocks == 0 ? pending->start : pending->blocks.items[*sent_blocks - 1].end))
            continue;
        if (self->skip.accepted) *sent_blocks = pending->blocks.count;
        return WEIR_OK;
    }
    uint64_t end = weir_pending_end(pending).records;
    *sent_blocks = pending->blocks.count;
    if (marker->records > end && (self->topic->endpoint->rewound || self->repeat.accepted)) return WEIR_OK;
    if (marker->records > end)
        return weir_fail(
            err, WEIR_REFUSED,
            "%s already has %s records that this job wrote after the point it would start from, and they would "
            "be written again. Start from the job's latest checkpoint; or, to accept that, run once with %s",
            identity, weir_count_text(marker->records - end).text, self->repeat.flag);
    if (!self->skip.accepted) *sent_blocks = 0;
    if (self->skip.accepted || self->resend.accepted) return WEIR_OK;
    return weir_fail(err, WEIR_REFUSED,
                     "%s has %s records from this job, which are not the %s that its checkpoint counts on: the cluster "
                     "lost data, or the job went on from another snapshot. To go on all the same, run once with %s",
                     identity, weir_count_text(marker->records).text, weir_count_text(pending->start.records).text,
                     self->resend.flag);
}

static weir_status consult(const recovery *self, weir_producer *producer, bool settled, uint64_t *marked,
                           size_t *sent_blocks, weir_error *err) {
    weir_position marker;
    weir_status status = weir_producer_read_marker(producer, settled, &marker, err);
    if (status != WEIR_OK && status != WEIR_NOT_FOUND) return status;
    *marked = status == WEIR_OK ? marker.records : 0;
    /* An unsettled marker may lag, but it is never ahead. */
    if (!settled && *marked <= weir_pending_end(self->pending).records) return WEIR_OK;
    return decide(self, status == WEIR_OK ? &marker : NULL, sent_blocks, err);
}

weir_status weir_settle_topic(weir_context *ctx, weir_producer *producer, weir_pending *pending, const char *elsewhere,
                              weir_error *err) {
    const weir_topic *topic = &producer->writer->topic;
    uint64_t checkpoint = weir_restored_checkpoint(ctx);
    recovery self = {topic,
                     pending,
                     elsewhere,
                     weir_topic_risk(topic, "resend", checkpoint),
                     weir_topic_risk(topic, "skip", checkpoint),
                     weir_topic_risk(topic, "repeat", checkpoint)};
    size_t sent_blocks = 0;
    uint64_t marked = 0;
    /* A start from an old savepoint is refused before it fences the instance that is running. */
    weir_status status = weir_restored(ctx) ? consult(&self, producer, false, &marked, &sent_blocks, err) : WEIR_OK;
    if (status == WEIR_OK) status = weir_producer_take_over(producer, err);
    if (status == WEIR_OK) status = consult(&self, producer, true, &marked, &sent_blocks, err);
    if (status == WEIR_OK) status = weir_pending_take(pending, sent_blocks, NULL, err);
    if (status != WEIR_OK) return status;

    uint64_t end = weir_pending_end(pending).records;
    if (marked > end)
        weir_log(ctx, "%s keeps the %s records written after this point, and gets their results again", topic->identity,
                 weir_count_text(marked - end).text);
    status = weir_producer_commit(producer, pending, err);
    if (status != WEIR_OK && producer->rejected)
        return weir_fail(
            err, WEIR_REFUSED,
            "%s. Change the topic's settings so that it takes the record (its size, its timestamp, or that it has no "
            "key), and run again. To drop the %s records that wait in the checkpoint instead, run once with %s",
            err->message, records_from(pending, pending->start.records).text, self.skip.flag);
    return status == WEIR_OK ? weir_pending_take(pending, pending->blocks.count, NULL, err) : status;
}
