/* slice.h: a part of one operator's state, in memory. Slices are equal cuts of the keys' hashes, so going through them
 * one at a time reads any snapshot in little memory, and a key is in the same slice of any two snapshots. */
#ifndef WEIR_CLI_STATE_SLICE_H
#define WEIR_CLI_STATE_SLICE_H

#include "state/render.h"

/* It must not move while it is open. */
typedef struct weir_slice {
    weir_store *store;
    weir_states *states;
    weir_call call;
    weir_renderer renderer;
    weir_hashed_key key; /* The one that was entered. */
    weir_arena scratch;
    weir_error error;
} weir_slice;

/* An empty one for `range` of `key_groups`. With no key groups, it holds only operator state. Close it either way. */
weir_status weir_slice_open(weir_slice *slice, const weir_operator_info *info, uint32_t key_groups,
                            weir_group_range range, weir_error *err);
/* Slice `number` of `count`, with the keys that `snapshot` has there. */
weir_status weir_slice_load(weir_slice *slice, const weir_snapshot *snapshot, const weir_operator_info *info,
                            uint32_t number, uint32_t count, weir_error *err);
void weir_slice_close(weir_slice *slice);

/* Into how many slices to cut an operator. */
uint32_t weir_slice_count(const weir_snapshot *snapshot, const weir_operator_info *info);

/* Enters `key`, which has state if `*found`. Leave it with weir_states_leave. */
weir_status weir_slice_enter(weir_slice *slice, const weir_hashed_key *key, bool *found, weir_error *err);

typedef weir_status weir_slice_visitor(void *context, weir_slice *slice, weir_error *err);
/* Enters each key in turn. */
weir_status weir_slice_each(weir_slice *slice, weir_slice_visitor *visit, void *context, weir_error *err);
/* The same, for all slices. */
weir_status weir_each_key(const weir_snapshot *snapshot, const weir_operator_info *info, weir_slice_visitor *visit,
                          void *context, weir_error *err);

/* Opens `slice` with the operator state of one instance. */
weir_status weir_slice_load_instance(weir_slice *slice, const weir_operator_info *info,
                                     const weir_instance_info *instance, weir_error *err);

#endif
