/* queue.h: finding the rows that need attention at some time, for a timer or for expiry.
 *
 * Such a row has an appointment at or before that time, and a transient mark that says when. Moving the time later
 * therefore costs nothing: when the appointment comes up, it is made again for the true time. A store may forget a
 * mark, so marks only prevent needless appointments, and every appointment leads to a look at its row. Queues are never
 * saved. */
#ifndef WEIR_STATE_QUEUE_H
#define WEIR_STATE_QUEUE_H

#include "state/part.h"
#include "state/rank.h"

/* 0 if the row has no appointment, or the store has forgotten the mark. */
static inline uint64_t *weir_queue_mark(const weir_queue *queue, weir_row *row) {
    return (uint64_t *)((uint8_t *)row + queue->mark_offset);
}

static inline uint64_t weir_mark_of(weir_time time) {
    return (uint64_t)WEIR_MAX(time, WEIR_TIME_MIN + 1) ^ WEIR_TIME_BIAS;
}

/* Follows the end of an appointment. */
static inline void weir_queue_unmark(const weir_queue *queue, weir_row *row, weir_time appointed) {
    uint64_t *mark = weir_queue_mark(queue, row);
    if (*mark == weir_mark_of(appointed)) *mark = 0;
}

bool weir_queue_add(weir_states *states, weir_queue *queue, weir_time time);

/* Sees that the current key comes up no later than `time`. */
static inline bool weir_queue_by(weir_states *states, weir_queue *queue, weir_time time) {
    uint64_t mark = *weir_queue_mark(queue, (weir_row *)states->call->context.row);
    return mark - 1 < weir_mark_of(time) || weir_queue_add(states, queue, time);
}

/* Follows the writing of a stamp. */
static inline bool weir_queue_stamp(weir_part *part, weir_time stamp) {
    weir_time expiry;
    if (part->expiry == NULL || __builtin_add_overflow(stamp, part->ttl, &expiry) || expiry == WEIR_TIME_MAX)
        return true;
    return weir_queue_by(part->states, part->expiry, expiry);
}

/* Whether stale appointments outnumber the rows, as when keys come and go long before their time. */
bool weir_queues_are_cluttered(const weir_states *states);
/* Makes all queues afresh from the rows. */
weir_status weir_queues_rebuild(weir_states *states, weir_error *err);

#endif
