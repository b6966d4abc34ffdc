/* walk.h: going through all of an operator's keys, between records. */
#ifndef WEIR_STATE_WALK_H
#define WEIR_STATE_WALK_H

#include "state/part.h"

/* Both work on the current key. The test may read its row, but no page. */
typedef bool weir_key_test(void *context);
typedef weir_status weir_key_change(void *context, weir_error *err);

/* Calls `change` for each key that is `wanted`, and releases the store. */
weir_status weir_walk_keys(weir_states *states, weir_key_test *wanted, weir_key_change *change, void *context,
                           weir_error *err);

#endif
