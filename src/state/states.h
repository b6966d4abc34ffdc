/* states.h: all the state of one operator instance, as its task drives it: keyed state of every kind with TTL, timers,
 * and operator state. Jobs reach the same state through <weir/state.h> and <weir/timers.h>. Reads no clock. */
#ifndef WEIR_STATE_STATES_H
#define WEIR_STATE_STATES_H

#include "base/measuring.h"
#include "state/call.h"
#include "state/table.h"

typedef struct weir_states weir_states;

/* The start of a weir_states, for the inline calls below. */
typedef struct weir_states_head {
    weir_table *table;
    weir_time next_timer[2]; /* By domain. */
} weir_states_head;

typedef struct weir_states_spec {
    const weir_operator_info *info;  /* Uid, key type (NULL if not keyed) and timers. Borrowed. */
    const weir_state *const *states; /* In the order of `info->states`. Borrowed. NULL for tools: see items.h. */
    bool undoable;
} weir_states_spec;

/* Sets `call->states` and the call's direct slots. `store` may be NULL if the operator is not keyed. */
weir_status weir_states_new(weir_store *store, const weir_states_spec *spec, weir_call *call, weir_states **out,
                            weir_error *err);
void weir_states_free(weir_states *states); /* Accepts NULL. Before its store is freed. */

typedef struct weir_states_restore {
    const weir_snapshot *snapshot;
    const weir_operator_info *saved;
    bool resumed;
    uint32_t subtask;
    uint32_t parallelism; /* Of this operator. */
} weir_states_restore;

/* Loads this instance's share of keyed and operator state, evolved to what the job declares. Uses the call's times. */
weir_status weir_states_load(weir_states *states, const weir_states_restore *restore, weir_error *err);
/* Follows weir_states_load. Calls `migrate` wherever a retired state holds anything, and then empties those. */
weir_status weir_states_migrate(weir_states *states, const weir_operator_info *saved, weir_hook *migrate,
                                weir_error *err);
/* The bytes of a weir_instance_info. Appends nothing if the operator has no operator state. */
weir_status weir_states_save_instance(weir_states *states, weir_buf *out, weir_error *err);

/* Keyed calls: pin a batch's rows; for each record enter, call the function and leave; then release the store. */
weir_status weir_states_pin(weir_states *states, const weir_hashed_key *keys, size_t stride, size_t count,
                            weir_row **rows, weir_error *err);

static inline void weir_states_enter(weir_call *call, const weir_hashed_key *key, weir_row *row) {
    call->key = key;
    call->context.row = (uint8_t *)row;
    if (WEIR_MEASURES && row != NULL) call->slots_before = row->present;
}

void weir_states_count_slots(weir_states *states, uint32_t before, uint32_t after); /* For weir_states_leave. */

/* Reports the row's change to its table, if `context.changed` says there was one, and clears that flag. */
static inline void weir_states_leave(weir_call *call) {
    if (!call->context.changed) return;
    call->context.changed = false;
    weir_row *row = (weir_row *)call->context.row;
    weir_table_changed(((weir_states_head *)call->states)->table, row);
    if (!WEIR_MEASURES || WEIR_LIKELY(row->present == call->slots_before)) return;
    weir_states_count_slots(call->states, call->slots_before, row->present);
    call->slots_before = row->present;
}

/* Direct slots lead to the row, so they are switched off around calls that have no key, such as `open`. */
void weir_states_set_keyed(weir_states *states, bool keyed);

/* Only if undoable: `begin` follows `enter`, and one of the others comes before `leave`. `undo` takes back all that the
 * record did to rows, pages, stamps, timers and operator state. */
void weir_states_begin(weir_states *states);
void weir_states_keep(weir_states *states);
void weir_states_undo(weir_states *states);

/* Timers fire by time and then by their key's hash, so their order is the same on any number of workers. */
typedef struct weir_timer_rank {
    weir_time time;
    uint64_t hash;
} weir_timer_rank;

typedef struct weir_due_timer {
    weir_hashed_key key; /* Valid until the store is released. */
    weir_row *row;       /* Pinned. NULL if no timer was due. */
    weir_time time;
} weir_due_timer;

/* No timer is due before this time. WEIR_TIME_MAX if there are none. */
static inline weir_time weir_states_next_timer(const weir_states *states, weir_time_domain domain) {
    return ((const weir_states_head *)states)->next_timer[domain];
}

/* Removes the first timer of a rank up to `limit`. It stays removed if its call is undone. */
weir_status weir_states_pop_timer(weir_states *states, weir_time_domain domain, weir_timer_rank limit,
                                  weir_due_timer *out, weir_error *err);
/* A rank up to which there are about `count` event-time timers at most; the highest rank if there are fewer in all.
 * Once those up to it are popped, the next horizon is later. */
weir_timer_rank weir_states_timer_horizon(weir_states *states, size_t count);

/* Nothing expires before this time. WEIR_TIME_MAX if nothing will. Ask also if there are timers but no TTL: in
 * processing time it is WEIR_TIME_MIN while the traces of deleted timers wait to be swept. */
weir_time weir_states_next_expiry(const weir_states *states, weir_time_domain domain);
/* Removes what has expired by the call's times, from about `budget` rows, and releases the store. */
weir_status weir_states_expire(weir_states *states, size_t budget, weir_error *err);
/* Likewise from all rows, and from states with .keep_expired too. */
weir_status weir_states_expire_all(weir_states *states, weir_error *err);
/* For a savepoint: all that, and the list elements that would wait behind a live one. */
weir_status weir_states_purge(weir_states *states, weir_error *err);

uint64_t weir_states_key_count(const weir_states *states);
/* Adds to `*keys` those that have a processing-time timer, or anything in `state`, which may be NULL. */
weir_status weir_states_count_waiting(weir_states *states, const weir_state *state, uint64_t *keys, weir_error *err);

#endif
