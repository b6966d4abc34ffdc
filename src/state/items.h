/* items.h: state as it is stored, expired or not, for tools that have only a snapshot's descriptions.
 * Make a weir_states with no `states` in its spec, on a store for as few key groups as memory asks, and load it. Such a
 * weir_states expires nothing and fires nothing. To write a snapshot, add items and save the store as a task would. */
#ifndef WEIR_STATE_ITEMS_H
#define WEIR_STATE_ITEMS_H

#include "state/states.h"

/* A value, an accumulator, a list's element or a map's entry. */
typedef struct weir_item {
    weir_bytes key;   /* Of a map's entry, in the key codec. */
    weir_bytes value; /* In the value codec. */
    weir_time stamp;  /* If the state has a TTL. */
} weir_item;

typedef weir_status weir_item_visitor(void *context, const weir_item *item, weir_error *err);
typedef weir_status weir_time_visitor(void *context, weir_time time, weir_error *err);

/* The rows of the operator's keys, for weir_table_each. NULL if it is not keyed. */
weir_table *weir_states_table(const weir_states *states);

/* `state` counts within the operator's `states`. Keyed state and timers are those of the key that was entered; leave it
 * and release the store afterwards. Items come in order, and a visitor changes nothing. */
weir_status weir_states_read(weir_states *states, uint32_t state, weir_item_visitor *visit, void *context,
                             weir_error *err);
/* Whether the state has a value, or a map has that key. */
weir_status weir_states_holds(weir_states *states, uint32_t state, weir_bytes key, bool *held, weir_error *err);
/* Sets a value, appends to a list, or puts into a map. */
weir_status weir_states_write(weir_states *states, uint32_t state, const weir_item *item, weir_error *err);
weir_status weir_states_read_timers(weir_states *states, weir_time_domain domain, weir_time_visitor *visit,
                                    void *context, weir_error *err);
weir_status weir_states_write_timer(weir_states *states, weir_time_domain domain, weir_time time, weir_error *err);

/* Replaces the operator state with exactly what one instance saved, given the bytes of its weir_instance_info. */
weir_status weir_states_load_instance(weir_states *states, weir_bytes bytes, weir_error *err);
/* Visits what all instances of a saved operator hold in one of its operator states. */
weir_status weir_saved_items_each(const weir_operator_info *saved, const weir_state_info *state,
                                  weir_item_visitor *visit, void *context, weir_error *err);

#endif
