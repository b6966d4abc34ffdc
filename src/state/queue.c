#include "state/queue.h"

#include "base/error.h"
#include "base/hash.h"
#include "state/cell.h"
#include "state/list.h"
#include "state/tree.h"

enum { STALE_ALLOWED = 4096 };

bool weir_queue_add(weir_states *states, weir_queue *queue, weir_time time) {
    time = WEIR_MAX(time, WEIR_TIME_MIN + 1);
    *weir_queue_mark(queue, (weir_row *)states->call->context.row) = weir_mark_of(time);
    weir_agenda_add(&queue->agenda, time, states->call->key);
    for (int domain = 0; domain < 2; domain++)
        if (queue == &states->timer_queues[domain] && time < states->head.next_timer[domain])
            states->head.next_timer[domain] = time;
    return !queue->agenda.failed || weir_states_out_of_memory(states);
}

bool weir_queues_are_cluttered(const weir_states *states) {
    uint64_t longest = 0;
    for (int domain = 0; domain < 2; domain++) {
        longest = WEIR_MAX(longest, states->timer_queues[domain].agenda.count);
        longest = WEIR_MAX(longest, states->expiry_queues[domain].agenda.count);
    }
    return longest > STALE_ALLOWED && longest - STALE_ALLOWED > 2 * weir_table_count(states->head.table);
}

/* Removes the stamps up to `cutoff` from about `*budget` pages, and queues the key for the oldest that is left. */
static bool sweep_part(weir_part *part, weir_time cutoff, size_t *budget) {
    weir_time oldest = WEIR_TIME_MAX;
    bool swept = part->form.container == WEIR_CELL   ? weir_cell_expire(part, cutoff, &oldest)
                 : part->form.container == WEIR_LIST ? weir_list_expire(part, cutoff, budget, &oldest)
                                                     : weir_tree_expire(part, cutoff, budget, &oldest);
    return swept && weir_queue_stamp(part, oldest);
}

static weir_time oldest_stamp(const weir_part *part) {
    if (part->form.container == WEIR_CELL) return weir_cell_get(part).stamp;
    return part->form.container == WEIR_LIST ? weir_list_oldest(part) : weir_tree_oldest(part);
}

/* It reads the row alone, since no other may be pinned during weir_table_each. */
static weir_status queue_row(void *context, weir_row *row, weir_error *err) {
    weir_states *states = context;
    weir_hashed_key key = {row->key, weir_hash(weir_key_bytes(&row->key))};
    weir_states_enter(states->call, &key, row);
    bool queued = true;
    for (int domain = 0; domain < 2; domain++) {
        weir_queue *timers = &states->timer_queues[domain], *expiry = &states->expiry_queues[domain];
        if (expiry->mark_offset != 0) *weir_queue_mark(expiry, row) = 0;
        if (timers->mark_offset == 0) continue;
        *weir_queue_mark(timers, row) = 0;
        const weir_part *first = states->timers[domain];
        if (weir_part_present(first))
            queued &= weir_queue_add(states, timers, (weir_time)weir_load_u64(*first->row + first->offset));
    }
    for (weir_part *part = states->parts; part < states->parts + states->info->state_count; part++)
        if (part->expiry != NULL && weir_part_present(part)) queued &= weir_queue_stamp(part, oldest_stamp(part));
    states->call->key = NULL;
    return weir_states_status(states, queued, err);
}

weir_status weir_queues_rebuild(weir_states *states, weir_error *err) {
    bool needed = false;
    for (int domain = 0; domain < 2; domain++) {
        weir_agenda_destroy(&states->timer_queues[domain].agenda);
        weir_agenda_destroy(&states->expiry_queues[domain].agenda);
        states->head.next_timer[domain] = WEIR_TIME_MAX;
        needed |= states->timer_queues[domain].mark_offset != 0 || states->expiry_queues[domain].mark_offset != 0;
    }
    return needed ? weir_table_each(states->head.table, queue_row, states, err) : WEIR_OK;
}

static bool sweep_row(weir_states *states, weir_queue *queue, const weir_appointment *appointment, weir_row *row,
                      size_t *budget) {
    bool is_purge = queue->mark_offset == 0;
    if (!is_purge) weir_queue_unmark(queue, row, appointment->time);
    weir_hashed_key key = {row->key, appointment->key.hash};
    weir_states_enter(states->call, &key, row);
    bool swept = true;
    for (weir_part *part = states->parts; swept && part < states->parts + states->info->state_count; part++)
        if ((is_purge ? part->keep_expired : part->expiry == queue) && weir_part_present(part))
            swept = sweep_part(part, weir_part_cutoff(part), budget);
    weir_states_leave(states->call);
    states->call->key = NULL;
    return swept;
}

/* Takes due appointments while their keys stay valid, which a long one does only until the agenda is asked again. */
static size_t take_due(weir_agenda *agenda, weir_time now, size_t most, weir_appointment *due, weir_arena *keys) {
    size_t count = 0;
    const weir_appointment *first;
    while (count < most && (first = weir_agenda_first(agenda, (weir_timer_rank){now, UINT64_MAX})) != NULL) {
        due[count] = *first;
        weir_packed_key *key = &due[count].key.key;
        if (weir_key_is_long(key)) key->data = weir_arena_copy(keys, key->data, weir_key_bytes(key).size);
        if (weir_key_is_long(key) && key->data == NULL) {
            agenda->failed = true;
            break;
        }
        weir_agenda_pop(agenda, first);
        count++;
    }
    return count;
}

static bool sweep(weir_states *states, weir_queue *queue, weir_time now, size_t *budget) {
    weir_arena keys = {0};
    bool swept = true;
    while (swept && *budget > 0) {
        weir_appointment due[WEIR_QUEUE_BATCH];
        weir_row *rows[WEIR_QUEUE_BATCH];
        weir_arena_reset(&keys);
        size_t count = take_due(&queue->agenda, now, WEIR_MIN(*budget, (size_t)WEIR_QUEUE_BATCH), due, &keys);
        if (queue->agenda.failed) swept = weir_states_out_of_memory(states);
        if (count == 0 || !swept) break;
        swept =
            weir_table_pin_all(states->head.table, &due[0].key, sizeof due[0], count, rows, &states->error) == WEIR_OK;
        for (size_t i = 0; swept && i < count; i++) {
            size_t pages = WEIR_MAX(*budget, (size_t)WEIR_QUEUE_BATCH), allowed = pages;
            swept = sweep_row(states, queue, &due[i], rows[i], &pages);
            *budget -= WEIR_MIN(*budget, allowed - pages + 1);
        }
        swept = swept && weir_store_release(states->store, &states->error) == WEIR_OK;
    }
    weir_arena_destroy(&keys);
    return swept;
}

weir_time weir_states_next_expiry(const weir_states *states, weir_time_domain domain) {
    if (domain == WEIR_PROCESSING_TIME && weir_queues_are_cluttered(states)) return WEIR_TIME_MIN;
    return weir_agenda_next(&states->expiry_queues[domain].agenda);
}

weir_status weir_states_expire(weir_states *states, size_t budget, weir_error *err) {
    if (states->head.table == NULL) return WEIR_OK;
    weir_time clocks[2] = {
        [WEIR_PROCESSING_TIME] = states->call->now, [WEIR_EVENT_TIME] = states->call->expiry_watermark};
    for (int domain = 0; domain < 2; domain++) {
        size_t left = budget;
        if (!sweep(states, &states->expiry_queues[domain], clocks[domain], &left))
            return weir_states_status(states, false, err);
    }
    weir_status status = weir_store_release(states->store, err);
    return status == WEIR_OK && weir_queues_are_cluttered(states) ? weir_queues_rebuild(states, err) : status;
}

/* States with .keep_expired have no queue, so a walk over all rows makes one, which needs no marks. */
typedef struct purge {
    weir_states *states;
    weir_queue queue;
} purge;

static weir_status queue_if_expired(void *context, weir_row *row, weir_error *err) {
    purge *self = context;
    weir_states *states = self->states;
    weir_hashed_key key = {row->key, weir_hash(weir_key_bytes(&row->key))};
    weir_states_enter(states->call, &key, row);
    bool is_due = false;
    for (weir_part *part = states->parts; part < states->parts + states->info->state_count; part++)
        is_due |= part->keep_expired && weir_part_present(part) && oldest_stamp(part) <= weir_part_cutoff(part);
    if (is_due) weir_agenda_add(&self->queue.agenda, 0, &key);
    states->call->key = NULL;
    return self->queue.agenda.failed ? weir_out_of_memory(err) : WEIR_OK;
}

weir_status weir_states_expire_all(weir_states *states, weir_error *err) {
    size_t budget = SIZE_MAX;
    weir_status status = weir_states_expire(states, budget, err);
    bool keeps_some = false;
    for (uint32_t i = 0; i < states->info->state_count; i++) keeps_some |= states->parts[i].keep_expired;
    if (status != WEIR_OK || !keeps_some || states->head.table == NULL) return status;
    purge self = {states, {.agenda.overflow = weir_store_overflow(states->store)}};
    status = weir_table_each(states->head.table, queue_if_expired, &self, err);
    if (status == WEIR_OK) status = weir_states_status(states, sweep(states, &self.queue, 0, &budget), err);
    weir_agenda_destroy(&self.queue.agenda);
    return status;
}
