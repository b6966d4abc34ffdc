/* A key's timers on one clock: the earliest in a fixed slot, and the rest as the keys of a tree. */
#include "record/codec.h"
#include "state/queue.h"
#include "state/tree.h"

static inline weir_time *first_time(const weir_part *first) {
    return (weir_time *)(*first->row + first->offset);
}

static inline void set_first(weir_part *first, weir_time time) {
    *first_time(first) = time;
    weir_part_row(first)->present |= first->bit;
    *first->changed = true;
}

static inline weir_time time_of(weir_bytes key) {
    return weir_integer_of_key(weir_load_u64(key.data));
}

static bool add_to_rest(weir_part *first, weir_time time) {
    uint64_t key = weir_integer_key(time);
    return weir_tree_put(first + 1, &(weir_item){.key = {(const uint8_t *)&key, sizeof key}});
}

static inline bool add_timer(weir_part *first, weir_time due) {
    if (weir_part_present(first)) {
        weir_time earliest = *first_time(first);
        if (due >= earliest) return due == earliest || add_to_rest(first, due);
        if (!add_to_rest(first, earliest)) return false;
    }
    set_first(first, due);
    return true;
}

static bool promote_next(weir_part *first) {
    weir_spot spot;
    if (!weir_tree_seek(first + 1, &(weir_bound){.open = true}, &spot)) return false;
    if (spot.page.row == NULL) return weir_part_damaged(first + 1);
    weir_bytes key = weir_spot_item(first + 1, spot).key;
    set_first(first, time_of(key));
    return weir_tree_remove(first + 1, key);
}

static inline bool remove_first(weir_part *first) {
    if (weir_part_present(first + 1)) return promote_next(first);
    *first_time(first) = 0;
    weir_part_row(first)->present &= ~first->bit;
    *first->changed = true;
    return true;
}

static weir_part *refuse_timers(weir_context *ctx, weir_time_domain domain) {
    const weir_states *states = weir_call_of(ctx)->states;
    if (states == NULL || !weir_states_has_key(states))
        weir_fail_job(ctx, WEIR_USAGE,
                      "timers belong to a key, and this call has none; use them in a function that "
                      "follows weir_key_by, and not in open, close or on a broadcast stream");
    else
        weir_fail_job(ctx, WEIR_USAGE, "operator '%s' uses a timer that would call nothing; give it .%s",
                      states->info->uid, domain == WEIR_EVENT_TIME ? "on_event_time" : "on_processing_time");
    return NULL;
}

static inline weir_part *timers_of(weir_context *ctx, weir_time_domain domain) {
    weir_states *states = weir_call_of(ctx)->states;
    if (WEIR_LIKELY(states != NULL && states->timers[domain] != NULL && weir_states_has_key(states)))
        return states->timers[domain];
    return refuse_timers(ctx, domain);
}

static inline void set_timer(weir_context *ctx, weir_time_domain domain, weir_time due) {
    weir_part *first = timers_of(ctx, domain);
    if (first != NULL && add_timer(first, due))
        weir_queue_by(first->states, &first->states->timer_queues[domain], *first_time(first));
}

static inline void delete_timer(weir_context *ctx, weir_time_domain domain, weir_time due) {
    weir_part *first = timers_of(ctx, domain);
    if (first == NULL || !weir_part_present(first)) return;
    uint64_t key = weir_integer_key(due);
    if (due == *first_time(first))
        remove_first(first);
    else
        weir_tree_remove(first + 1, (weir_bytes){(const uint8_t *)&key, sizeof key});
}

void weir_set_event_timer(weir_context *ctx, weir_time due) {
    set_timer(ctx, WEIR_EVENT_TIME, due);
}

void weir_delete_event_timer(weir_context *ctx, weir_time due) {
    delete_timer(ctx, WEIR_EVENT_TIME, due);
}

void weir_set_processing_timer(weir_context *ctx, weir_time due) {
    set_timer(ctx, WEIR_PROCESSING_TIME, due);
}

void weir_delete_processing_timer(weir_context *ctx, weir_time due) {
    delete_timer(ctx, WEIR_PROCESSING_TIME, due);
}

static inline bool has_timer_by(const weir_part *first, const weir_row *row, weir_time time) {
    return ((row->present & first->bit) != 0) &
           ((weir_time)weir_load_u64((const uint8_t *)row + first->offset) <= time);
}

static inline bool queue_again(weir_part *first, weir_queue *queue) {
    return !weir_part_present(first) || weir_queue_by(first->states, queue, *first_time(first));
}

/* Fetches the rows of the next appointments together, and deals at once with those whose timer has moved or gone. */
static bool look_ahead(weir_part *first, weir_queue *queue, weir_appointment *soon, size_t count) {
    weir_states *states = first->states;
    weir_row *rows[WEIR_QUEUE_BATCH];
    struct {
        weir_row *row;
        weir_time time;
        uint64_t hash;
    } moved[WEIR_QUEUE_BATCH];
    if (weir_table_pin_all(first->table, &soon->key, sizeof *soon, count, rows, &states->error) != WEIR_OK)
        return false;
    /* Whether a timer has moved is a toss-up, so each is written to both lists, and counted in one. */
    size_t kept = 0, cancelled = 0;
    for (size_t i = count; i-- > 0;) {
        bool stands = has_timer_by(first, rows[i], soon[i].time);
        queue->soon[kept] = moved[cancelled].row = rows[i];
        moved[cancelled].time = soon[i].time;
        moved[cancelled].hash = soon[i].key.hash;
        soon[count - 1 - kept] = soon[i];
        kept += stands;
        cancelled += !stands;
    }
    queue->soon_releases = weir_table_releases(first->table);
    weir_agenda_cancel(&queue->agenda, cancelled);
    for (size_t i = 0; i < cancelled; i++) {
        weir_hashed_key key = {moved[i].row->key, moved[i].hash};
        weir_queue_unmark(queue, moved[i].row, moved[i].time);
        weir_states_enter(states->call, &key, moved[i].row);
        bool queued = queue_again(first, queue);
        states->call->key = NULL;
        if (!queued) return false;
    }
    return true;
}

/* Sets `out->row` if the appointment still stands. */
static bool keep_appointment(weir_part *first, weir_queue *queue, const weir_appointment *appointment,
                             weir_due_timer *out) {
    weir_states *states = first->states;
    weir_row *row;
    weir_time time = appointment->time;
    size_t shown = weir_agenda_shown(&queue->agenda, appointment);
    if (shown != 0 && queue->soon_releases == weir_table_releases(first->table))
        row = queue->soon[shown - 1];
    else if (weir_table_pin(first->table, &appointment->key, &row, &states->error) != WEIR_OK)
        return false;
    out->key = (weir_hashed_key){row->key, appointment->key.hash};
    weir_agenda_pop(&queue->agenda, appointment);
    weir_queue_unmark(queue, row, time);

    weir_states_enter(states->call, &out->key, row);
    if (has_timer_by(first, row, time)) {
        out->row = row;
        out->time = *first_time(first);
    }
    bool kept = (out->row == NULL || remove_first(first)) && queue_again(first, queue);
    weir_states_leave(states->call);
    states->call->key = NULL;
    return kept;
}

weir_status weir_states_pop_timer(weir_states *states, weir_time_domain domain, weir_timer_rank limit,
                                  weir_due_timer *out, weir_error *err) {
    weir_queue *queue = &states->timer_queues[domain];
    const weir_appointment *appointment;
    bool going = true;
    out->row = NULL;
    while (going && out->row == NULL && (appointment = weir_agenda_first(&queue->agenda, limit)) != NULL) {
        weir_appointment *soon;
        size_t count = weir_agenda_preview(&queue->agenda, WEIR_QUEUE_BATCH, &soon);
        going = count != 0 ? look_ahead(states->timers[domain], queue, soon, count)
                           : keep_appointment(states->timers[domain], queue, appointment, out);
    }
    if (going && queue->agenda.failed) going = weir_states_out_of_memory(states);
    states->head.next_timer[domain] = weir_agenda_next(&queue->agenda);
    return weir_states_status(states, going, err);
}

weir_timer_rank weir_states_timer_horizon(weir_states *states, size_t count) {
    return weir_agenda_horizon(&states->timer_queues[WEIR_EVENT_TIME].agenda, count);
}

typedef struct time_reading {
    weir_time_visitor *visit;
    void *context;
} time_reading;

static weir_status read_time(void *context, const weir_item *item, weir_error *err) {
    const time_reading *reading = context;
    return reading->visit(reading->context, time_of(item->key), err);
}

weir_status weir_states_read_timers(weir_states *states, weir_time_domain domain, weir_time_visitor *visit,
                                    void *context, weir_error *err) {
    weir_part *first = states->timers[domain];
    if (first == NULL || !weir_part_present(first)) return WEIR_OK;
    weir_status status = visit(context, *first_time(first), err);
    return status != WEIR_OK ? status : weir_part_read(first + 1, read_time, &(time_reading){visit, context}, err);
}

weir_status weir_states_write_timer(weir_states *states, weir_time_domain domain, weir_time time, weir_error *err) {
    weir_part *first = states->timers[domain];
    weir_queue *queue = &states->timer_queues[domain];
    if (first == NULL)
        return weir_fail(err, WEIR_USAGE, "operator '%s' has no timers on that clock", states->info->uid);
    bool added =
        add_timer(first, time) && (queue->mark_offset == 0 || weir_queue_by(states, queue, *first_time(first)));
    return weir_states_status(states, added, err);
}
